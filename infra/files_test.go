package infra_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"headcount.dev/headcount/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns a file of the repository.
func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testenv.Root(), name))
	check(t, err)
	return string(data)
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

// files returns the text of the shipped files below dir whose paths match, and fails if there is none.
func files(t *testing.T, dir, pattern string) map[string]string {
	t.Helper()
	found, wanted := map[string]string{}, regexp.MustCompile(pattern)
	check(t, fs.WalkDir(os.DirFS(testenv.Root()), dir, func(name string, _ fs.DirEntry, err error) error {
		usersOwn := strings.Contains(name, "/local/") || strings.Contains(name, ".local.")
		if err == nil && wanted.MatchString(name) && !usersOwn {
			found[name] = read(t, name)
		}
		return err
	}))
	if len(found) == 0 {
		t.Fatalf("no file in %s matches %s", dir, pattern)
	}
	return found
}

// matches returns the first group of each match.
func matches(pattern, text string) []string {
	var groups []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}
