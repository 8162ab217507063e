package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
)

// shared is a store that counts its reads, with one process that caches it. Other processes use it directly.
type shared struct {
	ledger.Memory
	t       *testing.T
	now     time.Time
	gets    int
	lists   int
	listErr error
	cache   *ledger.Cache
	process *ledger.Watched
}

func newShared(t *testing.T) *shared {
	s := &shared{t: t}
	s.cache = ledger.NewCache(s)
	s.process = ledger.Watch(s.cache, func() time.Time { return s.now })
	return s
}

func (s *shared) GetChanged(ctx context.Context, key, _ string) ([]byte, string, error) {
	s.gets++
	return s.Get(ctx, key)
}

func (s *shared) List(ctx context.Context, prefix string) (map[string]string, error) {
	s.lists++
	versions, _ := s.Memory.List(ctx, prefix)
	return versions, s.listErr
}

func (s *shared) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *shared) open(store ledger.Store) *ledger.Document[counter] {
	doc, err := ledger.Open(s.t.Context(), store, key, func(bool) *counter { return &counter{} })
	s.must(err)
	return doc
}

func (s *shared) increment(store ledger.Store) {
	s.must(s.open(store).Update(s.t.Context(), increment))
}

func (s *shared) listing() *ledger.Listing {
	listing, err := s.process.Listing(s.t.Context(), s.cache)
	s.must(err)
	return listing
}

func (s *shared) want(what string, store ledger.Store, n, gets int) {
	s.t.Helper()
	s.gets = 0
	if got := s.open(store).Value.N; got != n || s.gets != gets {
		s.t.Errorf("%s: got %d for %d reads, want %d for %d", what, got, s.gets, n, gets)
	}
}

func TestAListingReadsOnlyWhatChanged(t *testing.T) {
	s := newShared(t)
	s.want("missing", s.listing(), 0, 0)
	s.increment(s.process)
	s.want("written by this process", s.listing(), 1, 0)
	s.increment(&s.Memory)
	s.want("written by another", s.listing(), 2, 1)
	s.open(s.listing()).Value.N = 99
	s.want("read before, and changed in memory", s.listing(), 2, 0)
	s.want("without a list", s.process, 2, 1)
	s.must(s.open(&s.Memory).Delete(t.Context()))
	s.want("deleted by another, and so dropped from the cache", s.listing(), 0, 0)
}

func TestAListingHardlyLags(t *testing.T) {
	s := newShared(t)
	listing := s.listing()
	s.increment(s.process)
	s.want("created by this process since", listing, 1, 1)

	listing = s.listing()
	s.increment(&s.Memory)
	s.now = s.now.Add(2 * time.Second)
	s.want("written by another, two seconds on", listing, 2, 1)
	s.now = s.now.Add(2 * time.Second)
	s.want("unchanged, two seconds on", listing, 2, 0)

	s.increment(&s.Memory)
	s.now, s.listErr = s.now.Add(2*time.Second), errors.New("down")
	s.want("when lists fail", listing, 3, 1)
}

func TestADocumentFromAListingLosesNoWrite(t *testing.T) {
	s := newShared(t)
	s.increment(s.process)
	listing := s.listing()
	reloaded, updated := s.open(listing), s.open(listing)
	s.increment(&s.Memory)
	s.must(reloaded.Reload(t.Context()))
	s.must(updated.Update(t.Context(), increment))
	if reloaded.Value.N != 2 || updated.Value.N != 3 {
		t.Errorf("a reload gave %d and an update %d, want 2 and 3", reloaded.Value.N, updated.Value.N)
	}
	listing = s.listing()
	s.must(updated.Delete(t.Context()))
	if _, _, err := listing.Get(t.Context(), key); !fault.Is(err, fault.NotFound) {
		t.Errorf("after a delete: %v", err)
	}
}

func TestASlowListingOfManyKeysDoesNotListEverySecond(t *testing.T) {
	s := newShared(t)
	listing := s.listing()
	for n := range 1000 {
		s.now = s.now.Add(2 * time.Second)
		doc, err := ledger.Open(t.Context(), listing, fmt.Sprint("pools/", n), func(bool) *counter { return &counter{} })
		s.must(errors.Join(err, doc.Update(t.Context(), increment)))
	}
	if s.lists > 40 {
		t.Errorf("creating 1,000 keys took %d lists", s.lists)
	}
	s.increment(&s.Memory)
	s.want("created by another since the last list", listing, 1, 1)
}
