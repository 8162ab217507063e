package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Binary returns the path of the headcount binary, built once per test process.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	must(t, err)
	return path
}

var build = sync.OnceValues(func() (string, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return "", err
	}
	// Reading the sources ties go test's cached result to them.
	if err := statSources(); err != nil {
		return "", err
	}
	// Packages are tested side by side, so each has a file of its own. It is
	// kept, because go build skips linking a binary that is up to date.
	path := filepath.Join(root, ".tools", "test", filepath.Base(cwd), "headcount")
	// The flags are those of `make package`, which so shares the build cache.
	cmd := exec.Command("go", "build", "-trimpath", "-o", path, "./cmd/headcount")
	cmd.Dir = root
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building headcount: %w\n%s", err, out)
	}
	return path, nil
})

func statSources() error {
	for _, dir := range []string{"go.mod", "cmd", "functions", "adapters", "handlers", "events", "internal"} {
		err := filepath.Walk(filepath.Join(root, dir), func(_ string, _ os.FileInfo, err error) error { return err })
		if err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	return nil
}
