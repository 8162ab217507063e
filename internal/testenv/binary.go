package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Binary returns the path of the headcount binary. `make test` builds one for all packages, and names it
// in HEADCOUNT_TEST_BINARY. Without that, each test process builds its own, once.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("HEADCOUNT_TEST_BINARY"); path != "" {
		return path
	}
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
	if out, err := goCommand(root, "build", "-o", path, "./cmd/headcount").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building headcount: %w\n%s", err, out)
	}
	return path, nil
})

// Go runs a verb of the go command in dir, and returns what it prints.
func Go(t testing.TB, dir, verb string, args ...string) string {
	t.Helper()
	must(t, statSources())
	var stderr strings.Builder
	cmd := goCommand(dir, verb, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", verb, err, &stderr)
	}
	return string(out)
}

// goCommand has the flags of `make package`, and so shares its build cache.
func goCommand(dir, verb string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", append([]string{verb, "-trimpath"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	return cmd
}

func statSources() error {
	for _, dir := range []string{"go.mod", "api", "cmd", "simulator", "functions", "adapters", "handlers", "events", "internal"} {
		err := filepath.Walk(filepath.Join(root, dir), func(_ string, _ os.FileInfo, err error) error { return err })
		if err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	return nil
}
