// Package layout_test holds the rules of the layout that the linter cannot.
package layout_test

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	module     = "headcount.dev/headcount/"
	maxMethods = 50
)

type listed struct {
	ImportPath, Dir, Export string
	GoFiles                 []string
}

// A type with more methods than this has several jobs, however short its files are.
func TestNoTypeHasTooManyMethods(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-deps", "-json=ImportPath,Dir,Export,GoFiles", module+"cmd/headcount").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string]listed{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p listed
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages[p.ImportPath] = p
	}
	fset, most := token.NewFileSet(), 0
	config := types.Config{IgnoreFuncBodies: true, Importer: importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(packages[path].Export)
	})}
	for path, p := range packages {
		if !strings.HasPrefix(path, module) || strings.HasPrefix(path, module+"simulator/") {
			continue
		}
		files := make([]*ast.File, len(p.GoFiles))
		for n, name := range p.GoFiles {
			if files[n], err = parser.ParseFile(fset, filepath.Join(p.Dir, name), nil, 0); err != nil {
				t.Fatal(err)
			}
		}
		checked, err := config.Check(path, fset, files, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range checked.Scope().Names() {
			if named, ok := checked.Scope().Lookup(name).(*types.TypeName); ok {
				methods := types.NewMethodSet(types.NewPointer(named.Type())).Len()
				if most = max(most, methods); methods > maxMethods {
					t.Errorf("%s.%s has %d methods, counting what it embeds", path, name, methods)
				}
			}
		}
	}
	if most == 0 {
		t.Error("no type was checked")
	}
}
