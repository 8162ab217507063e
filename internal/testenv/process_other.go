//go:build !linux

package testenv

import "os/exec"

// dieWithParent needs a signal that only Linux offers.
func dieWithParent(*exec.Cmd) {}
