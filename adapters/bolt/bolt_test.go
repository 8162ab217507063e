package bolt_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"headcount.dev/headcount/adapters/bolt"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/ledger/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *bolt.Store {
	t.Helper()
	store, err := bolt.Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

func wantRefusal(t *testing.T, path, cause string) {
	t.Helper()
	if _, err := bolt.Open(path); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want the path and %q", err, cause)
	}
}

func TestConforms(t *testing.T) {
	storetest.Run(t, func(t *testing.T) ledger.Store { return open(t, filepath.Join(t.TempDir(), "ledger.db")) })
}

func TestANewFileAndItsFoldersArePrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a", "b", "ledger.db")
	open(t, path)
	for name, want := range map[string]os.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		info, err := os.Stat(name)
		must(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestValuesAndSpentVersionsOutliveTheProcess(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "ledger.db")
	store := open(t, path)
	kept, err := store.Put(ctx, "kept", []byte("value"), "")
	must(t, err)
	spent, err := store.Put(ctx, "deleted", nil, "")
	must(t, err)
	must(t, store.Delete(ctx, "deleted", spent))
	must(t, store.Close())

	store = open(t, path)
	if value, version, err := store.Get(ctx, "kept"); err != nil || string(value) != "value" || version != kept {
		t.Errorf("got %q at %q, %v", value, version, err)
	}
	if version, err := store.Put(ctx, "deleted", nil, ""); err != nil || version == spent {
		t.Errorf("got version %q again, or %v", version, err)
	}
}

// The lock belongs to the open file, so a second Open meets it as another process would.
func TestAFileInUseIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	open(t, path)
	wantRefusal(t, path, "in use by another process")
}

func TestAFolderIsRefused(t *testing.T) {
	wantRefusal(t, t.TempDir(), "is a directory")
}

func TestAnotherKindOfFileIsRefusedAndLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	store := open(t, path)
	for n := range 20 {
		_, err := store.Put(t.Context(), strconv.Itoa(n), make([]byte, 20_000), "")
		must(t, err)
	}
	must(t, store.Close())
	whole, err := os.ReadFile(path)
	must(t, err)
	pages := 4 * os.Getpagesize()

	for name, content := range map[string][]byte{
		"short text": []byte("pools: []\n"),
		"long text":  bytes.Repeat([]byte("pools: []\n"), 20_000),
		"cut short":  whole[:pages],
		"zeroed":     append(bytes.Clone(whole[:pages/2]), make([]byte, len(whole)-pages/2)...),
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "ledger.db")
			must(t, os.WriteFile(path, content, 0o600))
			wantRefusal(t, path, "not a usable bbolt file")
			if after, _ := os.ReadFile(path); !bytes.Equal(after, content) {
				t.Error("the file was changed")
			}
		})
	}
}
