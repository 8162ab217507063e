package reason_test

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// find returns the first group of each match in the text, sorted.
func find(text, pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return found
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEachReasonHasOneHeadingInTheManual(t *testing.T) {
	reasons := find(read(t, "internal/reason/reason.go"), `= "(\w+)"`)
	if diff := cmp.Diff(reasons, find(read(t, "docs/troubleshooting.md"), `(?m)^### (.*)`)); diff != "" || len(reasons) == 0 {
		t.Errorf("reasons (-code +troubleshooting.md):\n%s", diff)
	}
}

// A reason that is written as a literal would escape the test above, and one that nothing uses would keep its heading for ever.
func TestTheProductTakesItsReasonsFromThisPackage(t *testing.T) {
	var source strings.Builder
	for _, dir := range []string{"adapters", "handlers", "internal"} {
		err := fs.WalkDir(os.DirFS("../.."), dir, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				source.WriteString(read(t, path))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	declared := find(read(t, "internal/reason/reason.go"), `(\w+) += "`)
	if diff := cmp.Diff(declared, slices.Compact(find(source.String(), `\breason\.([A-Z]\w+)`))); diff != "" {
		t.Errorf("reasons (-declared +used):\n%s", diff)
	}
	if literals := find(source.String(), `(?:Name: .*, Reason: |\b(?:l\.add|add|refuse)\()"((?:[A-Z]+[a-z]+){2,})"`); len(literals) > 0 {
		t.Errorf("these reasons are not declared in package reason: %q", literals)
	}
}
