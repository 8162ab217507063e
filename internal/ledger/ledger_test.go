package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/ledger/storetest"
)

const key = "pools/shop:gpu"

type counter struct {
	N       int  `json:"n"`
	Rebuilt bool `json:"rebuilt,omitempty"`
}

func increment(c *counter) { c.N++ }

// spy counts the writes, and lets a test act just before one or fail it.
type spy struct {
	ledger.Memory
	puts   int
	before func(key string) error
}

func (s *spy) Put(ctx context.Context, key string, value []byte, version string) (string, error) {
	s.puts++
	if s.before != nil {
		if err := s.before(key); err != nil {
			return "", err
		}
	}
	return s.Memory.Put(ctx, key, value, version)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tryOpen(t *testing.T, store ledger.Store) (*ledger.Document[counter], error) {
	return ledger.Open(t.Context(), store, key, func(rebuilt bool) *counter { return &counter{Rebuilt: rebuilt} })
}

func open(t *testing.T, store ledger.Store) *ledger.Document[counter] {
	t.Helper()
	doc, err := tryOpen(t, store)
	must(t, err)
	return doc
}

func overwrite(t *testing.T, store *spy, data string) {
	t.Helper()
	_, version, _ := store.Get(t.Context(), key)
	_, err := store.Memory.Put(t.Context(), key, []byte(data), version)
	must(t, err)
}

func wantStored(t *testing.T, store ledger.Store, want counter) {
	t.Helper()
	got, err := ledger.Read[counter](t.Context(), store, key)
	must(t, err)
	if *got != want {
		t.Errorf("stored %+v, want %+v", *got, want)
	}
}

func wantBytes(t *testing.T, store ledger.Store, key, want string) {
	t.Helper()
	got, _, err := store.Get(t.Context(), key)
	if err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", key, got, err, want)
	}
}

func TestMemoryConforms(t *testing.T) {
	storetest.Run(t, func(*testing.T) ledger.Store { return &ledger.Memory{} })
}

func TestALostRaceRunsTheChangeAgainOnTheWinnersValue(t *testing.T) {
	store := &spy{}
	doc, rival := open(t, store), open(t, &store.Memory)
	store.before = func(string) error {
		if store.puts > 3 {
			return nil
		}
		return rival.Update(t.Context(), func(c *counter) { c.N += 10 })
	}
	must(t, doc.Update(t.Context(), increment))
	wantStored(t, store, counter{N: 31})
}

func TestEndlessConflictsEndAsUnavailable(t *testing.T) {
	store := &spy{before: func(string) error { return fault.New(fault.Conflict, "again") }}
	if err := open(t, store).Update(t.Context(), increment); !fault.Is(err, fault.Unavailable) {
		t.Errorf("got %v", err)
	}
}

func TestAFailedWriteIsNeitherRepeatedNorCarriedIntoTheNext(t *testing.T) {
	store, down := &spy{}, errors.New("no answer")
	doc := open(t, store)
	must(t, doc.Update(t.Context(), increment))
	store.before = func(string) error { return down }
	if err := doc.Update(t.Context(), func(c *counter) { c.N += 10 }); !errors.Is(err, down) || store.puts != 2 {
		t.Fatalf("got %v after %d writes", err, store.puts)
	}
	store.before = nil
	must(t, doc.Update(t.Context(), increment))
	wantStored(t, store, counter{N: 2})
}

func TestNoChangeWritesNothing(t *testing.T) {
	store := &spy{}
	doc := open(t, store)
	must(t, doc.Update(t.Context(), func(*counter) {}))
	if store.puts != 0 || doc.Exists() {
		t.Fatal("an update without a change created the document")
	}
	must(t, doc.Update(t.Context(), increment))
	for _, doc := range []*ledger.Document[counter]{doc, open(t, store)} {
		must(t, doc.Update(t.Context(), func(c *counter) { c.N = 1 }))
	}
	if store.puts != 1 {
		t.Errorf("%d writes for one change", store.puts)
	}
}

func TestDeleteSparesADocumentThatHasChanged(t *testing.T) {
	store := &spy{}
	doc := open(t, store)
	must(t, doc.Update(t.Context(), increment))
	must(t, open(t, store).Update(t.Context(), increment))
	must(t, doc.Delete(t.Context()))
	wantStored(t, store, counter{N: 2})

	must(t, doc.Reload(t.Context()))
	must(t, doc.Delete(t.Context()))
	must(t, doc.Update(t.Context(), increment))
	wantStored(t, store, counter{N: 1})
}

func TestANewerFormatIsRefusedAndKept(t *testing.T) {
	for name, rest := range map[string]string{
		"that fits":          `"key":"` + key + `","value":{"n":7}`,
		"with other types":   `"key":"` + key + `","value":{"n":"seven"}`,
		"with another shape": `"key":{"id":1},"value":[7]`,
		"with other fields":  `"records":[]`,
	} {
		t.Run(name, func(t *testing.T) {
			store, newer := &spy{}, fmt.Sprintf(`{%s,"format":%d}`, rest, ledger.Format+1)
			early := open(t, store)
			must(t, early.Update(t.Context(), increment))
			overwrite(t, store, newer)

			_, readErr := ledger.Read[counter](t.Context(), store, key)
			_, openErr := tryOpen(t, store)
			for _, err := range []error{readErr, openErr, early.Update(t.Context(), increment), early.Update(t.Context(), increment)} {
				if !ledger.Unreadable(err) || !strings.Contains(err.Error(), "upgrade headcount") {
					t.Errorf("got %v", err)
				}
			}
			must(t, early.Delete(t.Context()))
			wantBytes(t, store, key, newer)
			if all, _ := store.List(t.Context(), ""); len(all) != 1 {
				t.Errorf("it was taken for corrupt: %v", all)
			}
		})
	}
}

func TestACorruptRecordIsSetAsideWhole(t *testing.T) {
	for name, corrupt := range map[string]string{
		"empty":         "",
		"binary":        strings.Repeat("\x00\xff", 100_000),
		"cut short":     `{"format":1,"key":"` + key + `","value":{"n":`,
		"wrong types":   `{"format":1,"key":"` + key + `","value":{"n":"seven"}}`,
		"no value":      `{"format":1,"key":"` + key + `"}`,
		"no format":     `{"key":"` + key + `","value":{"n":7}}`,
		"another key's": `{"format":1,"key":"pools/shop:cpu","value":{"n":7}}`,
	} {
		t.Run(name, func(t *testing.T) {
			store := &spy{}
			overwrite(t, store, corrupt)
			if _, err := ledger.Read[counter](t.Context(), store, key); !ledger.Unreadable(err) || store.puts != 0 {
				t.Fatalf("Read gave %v and made %d writes", err, store.puts)
			}
			first, second := open(t, store), open(t, store)
			must(t, first.Update(t.Context(), increment))
			must(t, second.Update(t.Context(), increment))
			wantStored(t, store, counter{N: 2, Rebuilt: true})

			aside, _ := store.List(t.Context(), ledger.CorruptPrefix+key)
			if len(aside) != 1 {
				t.Fatalf("set aside: %v", aside)
			}
			for key := range aside {
				wantBytes(t, store, key, corrupt)
			}
		})
	}
}

func TestACorruptRecordStaysUntilItsCopyIsSafe(t *testing.T) {
	store := &spy{}
	doc := open(t, store)
	overwrite(t, store, "garbage")
	store.before = func(key string) error {
		if strings.HasPrefix(key, ledger.CorruptPrefix) {
			return errors.New("no answer")
		}
		return nil
	}
	if err := doc.Update(t.Context(), increment); err == nil {
		t.Error("the update went through")
	}
	wantBytes(t, store, key, "garbage")
}
