package handlers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/work"
)

// Refresh is TakeOver followed by Reread. It is for the only process on a store, just after it has started.
func (r *Reconciler) Refresh(ctx context.Context) error {
	_, err := r.TakeOver(ctx)
	return errors.Join(err, r.Reread(ctx))
}

// TakeOver clears the leases and rechecks that a dead process has left in the store. The only process on a store must call it
// before it does anything else. It calls no backend, and reports whether the ledger has a pool to show.
func (r *Reconciler) TakeOver(ctx context.Context) (hasPools bool, err error) {
	return takeOver(ctx, r.base, false)
}

// Join is TakeOver for a store that another live process may be using. A scaling request keeps its lease, because it may be
// about to write. If its process is dead after all, that lease soon runs out.
func (r *Reconciler) Join(ctx context.Context) (hasPools bool, err error) {
	return takeOver(ctx, r.base, true)
}

func takeOver(ctx context.Context, b *base, shared bool) (hasPools bool, err error) {
	b, versions, err := b.listing(ctx)
	if err != nil {
		return false, err
	}
	var visible atomic.Bool
	err = work.Each(b.config.Workers, slices.Sorted(maps.Keys(versions)), func(key string) (err error) {
		switch kind, name := splitKey(key); {
		case kind == poolPrefix && b.backend(pool.ID(name).Group()) != nil:
			var doc *document
			if doc, err = b.openRecord(ctx, pool.ID(name)); err == nil {
				err = doc.Update(ctx, func(rec *record.Record) {
					if schedule := &rec.Schedule; shared && schedule.Scaling(b.env().Now) {
						schedule.Unbook(schedule.Booked)
					} else {
						schedule.Restart()
					}
				})
				visible.CompareAndSwap(false, doc.Value.State.Visible())
			}
		case kind == groupPrefix && b.backend(name) != nil:
			err = restart[groupState](ctx, b.deps.Store, key)
		case kind == jobPrefix && b.job(name) != nil:
			err = restart[jobState](ctx, b.deps.Store, key)
		}
		if ledger.Unreadable(err) {
			return nil // each sweep reports it
		}
		return err
	})
	return visible.Load(), err
}

// Reread is a sweep that reads every pool in full. Events and scaling requests may go on meanwhile.
func (r *Reconciler) Reread(ctx context.Context) error {
	return r.sweep(ctx, passInput{nodesChanged: true, backendChanged: true})
}

func restart[T any, P paced[T]](ctx context.Context, store ledger.Store, key string) error {
	return ledger.Amend(ctx, store, key, func(value *T) { P(value).Pacing().Restart() })
}
