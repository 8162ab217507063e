package ledger_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/ledger/storetest"
)

// remote is a store that leaves an unchanged value out, as Blob Storage does, and counts its transfers.
type remote struct {
	ledger.Memory
	downloads, uploads atomic.Int64
	beforePut          func(key string)
	afterGet           func()
}

func (r *remote) GetChanged(ctx context.Context, key, known string) ([]byte, string, error) {
	value, version, err := r.Get(ctx, key)
	if r.afterGet != nil {
		r.afterGet()
	}
	if err != nil || version == known {
		return nil, version, err
	}
	r.downloads.Add(1)
	return value, version, nil
}

func (r *remote) Put(ctx context.Context, key string, value []byte, version string) (string, error) {
	if r.uploads.Add(1); r.beforePut != nil {
		r.beforePut(key)
	}
	return r.Memory.Put(ctx, key, value, version)
}

func TestCacheIsAStore(t *testing.T) {
	storetest.Run(t, func(*testing.T) ledger.Store { return ledger.NewCache(&remote{}) })
}

func TestACacheDownloadsOnlyWhatItLacks(t *testing.T) {
	s, far := newShared(t), &remote{}
	cache := ledger.NewCache(far)
	want := func(what string, n int, downloads int64) {
		t.Helper()
		if got, made := s.open(cache).Value.N, far.downloads.Swap(0); got != n || made != downloads {
			t.Errorf("%s: got %d for %d downloads, want %d for %d", what, got, made, n, downloads)
		}
	}
	s.increment(cache)
	want("written by this process", 1, 0)
	s.increment(&far.Memory)
	want("written by another", 2, 1)
	want("read before", 2, 0)
	s.must(s.open(&far.Memory).Delete(t.Context()))
	want("deleted by another", 0, 0)
}

func TestWritersInOneProcessUploadEachChangeOnce(t *testing.T) {
	synctest.Test(t, writeAtOnce)
}

// Each upload takes virtual time, so no writer can fall far behind the others because of how it is scheduled.
func writeAtOnce(t *testing.T) {
	const writers, rounds = 4, 25
	s, far := newShared(t), &remote{beforePut: func(string) { time.Sleep(time.Millisecond) }}
	cache := ledger.NewCache(far)
	s.increment(cache)
	var running sync.WaitGroup
	for range writers {
		doc := s.open(cache)
		running.Go(func() {
			for range rounds {
				if err := doc.Update(t.Context(), increment); err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	const want = 1 + writers*rounds
	if got := s.open(cache).Value.N; got != want || far.uploads.Load() != want || far.downloads.Load() != 0 {
		t.Errorf("got %d for %d uploads and %d downloads, want %d for as many uploads", got, far.uploads.Load(), far.downloads.Load(), want)
	}
}

func TestACacheRefusesNoWriteThatTheStoreWouldTake(t *testing.T) {
	far := &remote{}
	cache := ledger.NewCache(far)
	ours, _ := cache.Put(t.Context(), key, nil, "")
	theirs, _ := far.Put(t.Context(), key, nil, ours)
	if _, err := cache.Put(t.Context(), key, nil, ours); !fault.Is(err, fault.Conflict) {
		t.Errorf("a write over another process's change: %v", err)
	}
	if _, err := cache.Put(t.Context(), key, nil, theirs); err != nil {
		t.Errorf("a write on a version that the cache has never seen: %v", err)
	}
}

func TestAWriteThatHangsDelaysOnlyItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		cache := ledger.NewCache(&remote{beforePut: func(key string) {
			if key == "hangs" {
				<-release
			}
		}})
		go func() { _, _ = cache.Put(t.Context(), "hangs", nil, "") }()
		synctest.Wait()
		if _, err := cache.Put(t.Context(), "other", nil, ""); err != nil {
			t.Error(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 1)
		defer cancel()
		if _, _, err := cache.Get(ctx, "hangs"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a read behind the write: %v", err)
		}
	})
}

func TestAReadThatHangsDelaysNoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		store := &remote{afterGet: func() { <-release }}
		cache := ledger.NewCache(store)
		first, _ := cache.Put(t.Context(), "key", []byte("old"), "")
		go func() { _, _, _ = cache.Get(t.Context(), "key") }()
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), 1)
		defer cancel()
		if _, err := cache.Put(ctx, "key", []byte("new"), first); err != nil {
			t.Errorf("a write beside the read: %v", err)
		}
		close(release)
		synctest.Wait()
		if value, _, _ := cache.Get(t.Context(), "key"); string(value) != "new" || store.downloads.Load() > 0 {
			t.Errorf("after the late answer the cache has %q, and downloaded %d times", value, store.downloads.Load())
		}
	})
}

func TestACacheKeepsAtMost32MiB(t *testing.T) {
	far, value := &remote{}, make([]byte, 1<<20)
	cache := ledger.NewCache(far)
	for n := range 40 {
		if _, err := cache.Put(t.Context(), strconv.Itoa(n), value, ""); err != nil {
			t.Fatal(err)
		}
	}
	for n := range 40 {
		if got, _, err := cache.Get(t.Context(), strconv.Itoa(n)); err != nil || len(got) != len(value) {
			t.Fatalf("got %d bytes and %v", len(got), err)
		}
	}
	if got := far.downloads.Load(); got < 8 || got == 40 {
		t.Errorf("%d of 40 values of 1 MiB were downloaded again, want 8 or more, but not all", got)
	}
}
