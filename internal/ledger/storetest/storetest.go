// Package storetest is the conformance suite that every ledger.Store must pass.
package storetest

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
)

// Run runs the suite. Each call of open must return a new, empty store.
func Run(t *testing.T, open func(*testing.T) ledger.Store) {
	for _, test := range []struct {
		name string
		run  func(suite)
	}{
		{"a new store is empty", suite.empty},
		{"values come back whole", suite.values},
		{"any key works and has one version everywhere", suite.keys},
		{"a write needs the current version", suite.conditions},
		{"a conditional read misses no change", suite.changes},
		{"a version is never used twice", suite.versions},
		{"a list has only its prefix", suite.prefixes},
		{"one of many racing writers wins", suite.race},
		{"concurrent updates are applied once each", suite.updates},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(suite{t, t.Context(), open(t)}) })
	}
}

type suite struct {
	t     *testing.T
	ctx   context.Context
	store ledger.Store
}

func (s suite) empty() {
	s.absent("pools/a")
	s.listed("", nil)
	s.conflicts("pools/a", "1")
	s.absent("pools/a")
}

func (s suite) values() {
	for n, value := range []string{"", `{"a":1}`, "\x00\xff\r\n", "\x1f\x8b not gzip", string(bytes.Repeat([]byte("0123456789"), 300_000))} {
		key := strconv.Itoa(n)
		s.holds(key, value, s.put(key, value, ""))
	}

	buffer := []byte("first")
	version, err := s.store.Put(s.ctx, "reused", buffer, "")
	s.must(err)
	copy(buffer, "later")
	s.holds("reused", "first", version)

	kept, _, err := s.store.Get(s.ctx, "reused")
	s.must(err)
	for range 5 {
		version = s.put("reused", "other", version)
	}
	if string(kept) != "first" {
		s.t.Errorf("later writes turned a value that was already returned into %q", kept)
	}
}

func (s suite) keys() {
	want := map[string]string{}
	for _, key := range []string{
		"pools/mc_shop:aks-gpu-vmss", "pools/rg(prod):set", "pools/grün-資源:ä", "pools/capi:ns:name.v1",
		"pools/a b+c&d=e", "pools/100%25?x#y", "pools/<a>'b'", "pools/Case", "pools/case",
		"corrupt/pools/a:b/0123", "corrupt/pools/a:b",
	} {
		want[key] = s.put(key, key, s.put(key, "old", ""))
	}
	s.listed("", want)
	for key, version := range want {
		s.holds(key, key, version)
		s.must(s.store.Delete(s.ctx, key, version))
	}
	s.listed("", nil)
}

func (s suite) conditions() {
	old := s.put("key", "old", "")
	current := s.put("key", "current", old)
	s.conflicts("key", "")
	s.conflicts("key", old)
	s.holds("key", "current", current)

	s.must(s.store.Delete(s.ctx, "key", current))
	s.conflicts("key", current)
	s.expect(fault.Conflict, s.store.Delete(s.ctx, "key", ""))
	s.absent("key")
}

func (s suite) changes() {
	old := s.put("key", "old", "")
	current := s.put("key", "current", old)
	for _, known := range []string{"", old, current} {
		value, version, err := s.store.GetChanged(s.ctx, "key", known)
		s.must(err)
		if leftOut := known == current && value == nil; version != current || (string(value) != "current" && !leftOut) {
			s.t.Errorf("knowing version %q, got %q at version %q, want version %q", known, value, version, current)
		}
	}
	s.must(s.store.Delete(s.ctx, "key", current))
	_, _, err := s.store.GetChanged(s.ctx, "key", current)
	s.expect(fault.NotFound, err)
}

func (s suite) versions() {
	var used []string
	for range 5 {
		created := s.put("key", "same", "")
		for _, old := range used {
			s.conflicts("key", old)
		}
		rewritten := s.put("key", "same", created)
		s.conflicts("key", created)
		s.must(s.store.Delete(s.ctx, "key", rewritten))
		used = append(used, created, rewritten)
	}
	if slices.Contains(used, "") {
		s.t.Errorf("a stored value had the empty version: %q", used)
	}
}

func (s suite) prefixes() {
	want := map[string]string{"pools/ü(1):a": s.put("pools/ü(1):a", "", ""), "pools/ü(1):b": s.put("pools/ü(1):b", "", "")}
	for _, key := range []string{"groups/a", "pools", "pools0", "corrupt/pools/ü(1):a"} {
		s.put(key, "", "")
	}
	s.listed("pools/", want)
	s.listed("pools/ü(1):", want)
	s.listed("zebras/", nil)
}

const writers = 8

func (s suite) race() {
	version := "" // the first round creates the key
	for range 5 {
		versions, errs := make([]string, writers), make([]error, writers)
		var wg sync.WaitGroup
		for n := range writers {
			wg.Go(func() { versions[n], errs[n] = s.store.Put(s.ctx, "key", []byte(strconv.Itoa(n)), version) })
		}
		wg.Wait()
		winner := slices.Index(errs, nil)
		for n, err := range errs {
			if n != winner {
				s.expect(fault.Conflict, err)
			}
		}
		if winner < 0 {
			s.t.Fatal("every writer lost")
		}
		version = versions[winner]
		s.holds("key", strconv.Itoa(winner), version)
	}
}

func (s suite) updates() {
	const rounds = 6
	var wg sync.WaitGroup
	for writer := range writers {
		wg.Go(func() {
			doc, err := ledger.Open(s.ctx, s.store, "log", func(bool) *[]string { return &[]string{} })
			for round := 0; round < rounds && err == nil; round++ {
				err = doc.Update(s.ctx, func(log *[]string) { *log = append(*log, fmt.Sprint(writer, "/", round)) })
			}
			if err != nil {
				s.t.Error(err)
			}
		})
	}
	wg.Wait()
	log, err := ledger.Read[[]string](s.ctx, s.store, "log")
	s.must(err)
	if distinct := slices.Compact(slices.Sorted(slices.Values(*log))); len(*log) != writers*rounds || len(distinct) != len(*log) {
		s.t.Errorf("want %d distinct entries, got %q", writers*rounds, *log)
	}
}

func (s suite) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s suite) expect(kind fault.Kind, err error) {
	s.t.Helper()
	if !fault.Is(err, kind) {
		s.t.Fatalf("got %v, want %s", err, kind)
	}
}

func (s suite) put(key, value, version string) string {
	s.t.Helper()
	next, err := s.store.Put(s.ctx, key, []byte(value), version)
	s.must(err)
	return next
}

// conflicts checks that neither a write nor a delete gets through with the version.
func (s suite) conflicts(key, version string) {
	s.t.Helper()
	_, err := s.store.Put(s.ctx, key, []byte("must not land"), version)
	s.expect(fault.Conflict, err)
	s.expect(fault.Conflict, s.store.Delete(s.ctx, key, version))
}

func (s suite) absent(key string) {
	s.t.Helper()
	_, _, err := s.store.Get(s.ctx, key)
	s.expect(fault.NotFound, err)
}

func (s suite) holds(key, value, version string) {
	s.t.Helper()
	got, gotVersion, err := s.store.Get(s.ctx, key)
	s.must(err)
	if string(got) != value || gotVersion != version {
		s.t.Fatalf("%s is %.40q at version %q, want %.40q at %q", key, got, gotVersion, value, version)
	}
}

func (s suite) listed(prefix string, want map[string]string) {
	s.t.Helper()
	got, err := s.store.List(s.ctx, prefix)
	s.must(err)
	if !maps.Equal(got, want) {
		s.t.Fatalf("List(%q) = %q, want %q", prefix, got, want)
	}
}
