package ledger

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"headcount.dev/headcount/internal/fault"
)

const (
	// probeKey is the key that Probe writes if the key that failed has no document.
	probeKey = "probe"
	// anyRead is the entry in Watched.failed for a failed read. It counts because every write needs a read first.
	anyRead = "(read)"
	// troubleLife is how long a failure is reported if it does not recur. A Functions instance may never write again, and then
	// no success would clear the failure.
	troubleLife = 5 * time.Minute
)

// Watched is a Store that remembers whether this process's calls are failing. That is kept in memory, because a store that
// cannot be written cannot record it.
type Watched struct {
	store Store
	now   func() time.Time

	mu     sync.Mutex
	failed map[string]bool // by key, so that a successful write to one key does not hide a failure on another
	cause  error           // the first failure, so that the message stays the same throughout an outage
	last   time.Time
}

// Watch wraps a store.
func Watch(store Store, now func() time.Time) *Watched {
	return &Watched{store: store, now: now, failed: map[string]bool{}}
}

// Trouble says why the store cannot be written, or is nil. It makes no call.
func (w *Watched) Trouble() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cause != nil && w.now().Sub(w.last) > troubleLife {
		clear(w.failed)
		w.cause = nil
	}
	return w.cause
}

// Probe finds out whether the failed keys can be written again, by rewriting their present bytes. It makes no call if
// nothing has failed.
func (w *Watched) Probe(ctx context.Context) {
	w.mu.Lock()
	keys := slices.Sorted(maps.Keys(w.failed))
	w.mu.Unlock()
	for _, key := range keys {
		if fault.Ignore(w.rewrite(ctx, key), fault.Conflict) != nil {
			return
		}
	}
}

func (w *Watched) rewrite(ctx context.Context, key string) error {
	value, version, err := w.Get(ctx, key)
	switch {
	case fault.Ignore(err, fault.NotFound) != nil:
	case err == nil || key == probeKey:
		_, err = w.Put(ctx, key, value, version)
	default:
		if err = w.rewrite(ctx, probeKey); err == nil {
			w.note(key, nil)
		}
	}
	return err
}

// Get implements Store.
func (w *Watched) Get(ctx context.Context, key string) ([]byte, string, error) {
	note := w.begin(ctx, anyRead)
	value, version, err := w.store.Get(ctx, key)
	note(fault.Ignore(err, fault.NotFound))
	return value, version, err
}

// GetChanged implements Store.
func (w *Watched) GetChanged(ctx context.Context, key, _ string) ([]byte, string, error) {
	return w.Get(ctx, key)
}

// List implements Store.
func (w *Watched) List(ctx context.Context, prefix string) (map[string]string, error) {
	note := w.begin(ctx, anyRead)
	versions, err := w.store.List(ctx, prefix)
	note(err)
	return versions, err
}

// Put implements Store.
func (w *Watched) Put(ctx context.Context, key string, value []byte, version string) (string, error) {
	note := w.begin(ctx, key)
	version, err := w.store.Put(ctx, key, value, version)
	note(err)
	return version, err
}

// Delete implements Store.
func (w *Watched) Delete(ctx context.Context, key, version string) error {
	note := w.begin(ctx, key)
	err := w.store.Delete(ctx, key, version)
	note(err)
	return err
}

// begin returns a function that records a call's outcome. That function ignores conflicts, canceled calls, and calls whose
// deadline had passed before they began, because none of those shows a fault in the store.
func (w *Watched) begin(ctx context.Context, key string) func(error) {
	late := ctx.Err() != nil
	return func(err error) {
		if err == nil || (!late && !errors.Is(ctx.Err(), context.Canceled) && !fault.Is(err, fault.Conflict)) {
			w.note(key, err)
		}
	}
}

func (w *Watched) note(key string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.failed[key], w.cause, w.last = true, cmp.Or(w.cause, err), w.now()
	} else if delete(w.failed, key); len(w.failed) == 0 {
		w.cause = nil
	}
}
