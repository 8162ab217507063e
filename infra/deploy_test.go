package infra_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"headcount.dev/headcount/internal/testenv"
)

const (
	firstInstall = "resources\ncode\nnew key\nnew key\ncopied key\nsubscriptions\n"
	upgrade      = "resources\ncode\ncopied key\nsubscriptions\n"
)

// azure is the directory in which testdata/az keeps its state.
type azure string

func newAzure(t *testing.T) azure {
	dir := t.TempDir()
	write(t, dir, "az", read(t, "infra/testdata/az"))
	write(t, dir, "sleep", "#!/bin/sh\n")
	write(t, dir, "deploy.sh", read(t, "scripts/deploy.sh"))
	return azure(dir)
}

func (a azure) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(string(a), name))
	return string(data)
}

func (a azure) keys() [3]string {
	return [3]string{a.file("key-Events"), a.file("key-Pools"), a.file("key-Scale")}
}

// deploy runs the script, with fail as testdata/az takes it, and checks its exit code and what it changed.
func (a azure) deploy(t *testing.T, location, fail string, wantCode int, wantChanges string) (output string) {
	t.Helper()
	dir, infra := string(a), filepath.Join(testenv.Root(), "infra")
	write(t, dir, "log", "")
	write(t, dir, "fail", fail+"\n")
	p := testenv.Start(t, []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "AZ=" + dir, "INFRA=" + infra},
		filepath.Join(dir, "deploy.sh"), location, write(t, dir, "my.bicepparam", ""), write(t, dir, "headcount.zip", ""))
	if code := p.Wait(); code != wantCode || a.file("log") != wantChanges {
		t.Fatalf("exit %d after:\n%swant exit %d after:\n%s", code, a.file("log"), wantCode, wantChanges)
	}
	return p.Output()
}

func TestDeploySubscribesLastAndCanBeRepeated(t *testing.T) {
	a := newAzure(t)
	output := a.deploy(t, "westeurope", "", 0, firstInstall)
	keys := a.keys()
	if keys[0] != keys[1] || keys[0] == keys[2] {
		t.Errorf("Events and Pools must share a key, and Scale have its own: %q", keys)
	}
	output += a.deploy(t, "westeurope", "", 0, upgrade)
	if a.keys() != keys {
		t.Errorf("keys went from %q to %q", keys, a.keys())
	}
	if shown := output + a.file("arguments"); strings.Contains(shown, "secret-") {
		t.Errorf("a key is in the output or on a command line:\n%s", shown)
	}
}

func TestDeployKeepsKeysThatItCouldNotRead(t *testing.T) {
	a := newAzure(t)
	a.deploy(t, "westeurope", "", 0, firstInstall)
	a.deploy(t, "westeurope", "3 keys list", 0, upgrade)
}

func TestDeployNeverSubscribesWithoutCode(t *testing.T) {
	a := newAzure(t)
	a.deploy(t, "westeurope", "100 config-zip", 1, "resources\n")
	a.deploy(t, "westeurope", "2 config-zip", 0, firstInstall)
}

func TestDeployNamesWhatIsMissing(t *testing.T) {
	if output := newAzure(t).deploy(t, "", "", 2, ""); !strings.Contains(output, "LOCATION is not set") {
		t.Errorf("output:\n%s", output)
	}
}
