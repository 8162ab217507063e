package owner

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"headcount.dev/headcount/internal/ledger"
)

// retryTime is how soon the owner is checked again if the cluster's UID could not be read.
const retryTime = 15 * time.Second

// Identify says which cluster this is. If it cannot read the UID, it returns the other fields along with the error.
type Identify func(ctx context.Context) (Claim, error)

// Guard is a ledger.Store that checks the ledger's owner before the first read, and claims the ledger before the first
// write. Each call fails with a *Refusal if the cluster may not use the ledger.
type Guard struct {
	store    ledger.Store
	identify Identify
	now      func() time.Time

	turn     chan struct{} // a lock that lets one check of the owner run at a time
	admitted atomic.Pointer[admission]
}

type admission struct {
	version string    // of the owner's record that was checked
	claimed bool      // that record names this cluster, so the ledger may be written
	retryAt time.Time // zero once the cluster's UID is known
}

type purpose bool

const reading, writing purpose = false, true

// NewGuard wraps a store. It makes no call.
func NewGuard(store ledger.Store, identify Identify, now func() time.Time) *Guard {
	return &Guard{store: store, identify: identify, now: now, turn: make(chan struct{}, 1)}
}

// Claim claims the ledger at once, for a process that should not start on another cluster's or a moved ledger.
func (g *Guard) Claim(ctx context.Context) error { return g.admit(ctx, writing) }

func (g *Guard) admit(ctx context.Context, use purpose) error {
	last := g.admitted.Load()
	switch {
	case !last.allows(use):
	case last.retryAt.IsZero() || g.now().Before(last.retryAt):
		return nil
	default:
		// Only one caller tries to read the UID again, so the others need not wait for a cluster that may not answer.
		postponed := &admission{last.version, last.claimed, g.now().Add(retryTime)}
		if !g.admitted.CompareAndSwap(last, postponed) {
			return nil
		}
		last = postponed
	}
	return g.renew(ctx, last, use)
}

func (a *admission) allows(use purpose) bool {
	return a != nil && (use == reading || a.claimed)
}

// renew checks the owner's record again, unless another caller has already replaced the stale admission.
func (g *Guard) renew(ctx context.Context, stale *admission, use purpose) error {
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if current := g.admitted.Load(); current != stale && current.allows(use) {
		return nil
	}
	admitted, err := g.ask(ctx, use)
	// Only a success or a refusal replaces the admission. Other failures say nothing about the owner, and reads should go on
	// while the store cannot be written.
	if _, refused := errors.AsType[*Refusal](err); refused || err == nil {
		g.admitted.Store(admitted)
	}
	return err
}

func (g *Guard) ask(ctx context.Context, use purpose) (*admission, error) {
	doc, err := open(ctx, g.store)
	if err != nil {
		return nil, err
	}
	claim, unidentified := g.identify(ctx)
	if use == writing {
		err = doc.Update(ctx, func(r *record) {
			if r.check(claim) == nil {
				r.Cluster = r.taken(claim)
			}
		})
	}
	if err = cmp.Or(err, doc.Value.check(claim)); err != nil {
		return nil, err
	}
	admitted := &admission{version: doc.Version(), claimed: doc.Value.Cluster == doc.Value.taken(claim)}
	if unidentified != nil {
		admitted.retryAt = g.now().Add(retryTime)
	}
	return admitted, nil
}

// List implements ledger.Store. A list of the whole store includes the version of the owner's record. So each sweep
// notices, without another call, if the ledger has moved or has a new owner.
func (g *Guard) List(ctx context.Context, prefix string) (map[string]string, error) {
	if err := g.admit(ctx, reading); err != nil {
		return nil, err
	}
	last := g.admitted.Load()
	versions, err := g.store.List(ctx, prefix)
	if err == nil && prefix == "" && (last == nil || versions[key] != last.version) {
		err = g.renew(ctx, last, reading)
	}
	if err != nil {
		return nil, err
	}
	return versions, nil
}

// Get implements ledger.Store.
func (g *Guard) Get(ctx context.Context, key string) ([]byte, string, error) {
	if err := g.admit(ctx, reading); err != nil {
		return nil, "", err
	}
	return g.store.Get(ctx, key)
}

// GetChanged implements ledger.Store.
func (g *Guard) GetChanged(ctx context.Context, key, known string) ([]byte, string, error) {
	if err := g.admit(ctx, reading); err != nil {
		return nil, "", err
	}
	return g.store.GetChanged(ctx, key, known)
}

// Put implements ledger.Store.
func (g *Guard) Put(ctx context.Context, key string, value []byte, version string) (string, error) {
	if err := g.admit(ctx, writing); err != nil {
		return "", err
	}
	return g.store.Put(ctx, key, value, version)
}

// Delete implements ledger.Store.
func (g *Guard) Delete(ctx context.Context, key, version string) error {
	if err := g.admit(ctx, writing); err != nil {
		return err
	}
	return g.store.Delete(ctx, key, version)
}
