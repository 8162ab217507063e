package functions_test

import (
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"headcount.dev/headcount/internal/testenv"
)

// dist is where the package is built, once for all tests.
var dist string

func TestMain(m *testing.M) {
	var err error
	if dist, err = os.MkdirTemp("", "headcount-package"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(dist)
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unzipPackage returns a new folder with what `make package` ships.
func unzipPackage(t *testing.T) string {
	t.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		testenv.Skip(t, "the package runs only on linux/amd64")
	}
	testenv.Require(t, "make")
	testenv.Require(t, "zip")
	unzip := testenv.Require(t, "unzip")
	archive, err := makePackage()
	must(t, err)
	dir := t.TempDir()
	testenv.Run(t, nil, unzip, "-q", archive, "-d", dir)
	return dir
}

var makePackage = sync.OnceValues(func() (string, error) {
	// Looking at the sources ties go test's cached result to them.
	for _, name := range strings.Fields("Makefile go.mod host.json scripts cmd functions adapters handlers events internal") {
		if err := filepath.Walk(filepath.Join(testenv.Root(), name), func(_ string, _ fs.FileInfo, err error) error { return err }); err != nil {
			return "", err
		}
	}
	if out, err := exec.Command("make", "-C", testenv.Root(), "package", "DIST="+dist).CombinedOutput(); err != nil {
		return "", fmt.Errorf("make package: %w\n%s", err, out)
	}
	return filepath.Join(dist, "headcount.zip"), nil
})

func TestThePackageHoldsAStaticBinaryAndTheBindingsAlone(t *testing.T) {
	dir := unzipPackage(t)
	var got []string
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, name)
		}
		return err
	}))
	var want []string
	for _, name := range functionNames() {
		want = append(want, name+"/function.json")
	}
	if diff := cmp.Diff(append(want, "headcount", "host.json"), got); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}

	binary := filepath.Join(dir, "headcount")
	info, err := os.Stat(binary)
	must(t, err)
	if info.Mode()&0o555 != 0o555 {
		t.Errorf("the binary has mode %v, and the host runs it as another user", info.Mode())
	}
	file, err := elf.Open(binary)
	must(t, err)
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary is linked dynamically")
	}
}

func TestMakeFuncSaysWhatIsMissing(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"make", "bash", "cat", "dirname"} {
		must(t, os.Symlink(testenv.Require(t, name), filepath.Join(bin, name)))
	}
	p := testenv.Start(t, []string{"PATH=" + bin}, filepath.Join(bin, "make"), "-C", testenv.Root(), "func")
	if code := p.Wait(); code == 0 || !strings.Contains(p.Output(), "needs Azure Functions Core Tools") {
		t.Errorf("exit code %d", code)
	}
}
