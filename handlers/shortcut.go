package handlers

import (
	"context"
	"sync/atomic"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/size"
	"headcount.dev/headcount/internal/work"
)

// A large set takes many calls to list. This file lets a request do without that; package size says when.

// maySkipList reports whether the set that was just read lets the pass's request do without the list of instances.
func (p *pass) maySkipList(ctx context.Context, set pool.Set) bool {
	rec, req, env := p.doc.Value, p.why.request, p.env()
	if req.Victims == nil {
		return req.Grows && size.MayGrowUnlisted(rec.Snapshot(env), set, req.Async)
	}
	// Where the list has many pages, a delete reads only its victims.
	victims := req.Victims(rec)
	return rec.Schedule.Cost > 1 && rec.Throttle.Lookup.Left(env.Now) == 0 &&
		size.MayShrinkUnlisted(rec.Snapshot(env), set, victims) && p.scaler().unchanged(ctx, rec.State.ID, victims)
}

// unchanged reads each instance directly, and reports whether all are as stored. After any error it reports false, so the set is
// listed.
func (s scaler) unchanged(ctx context.Context, id pool.ID, instances []pool.Instance) bool {
	if s.deps.Compute == nil {
		return false
	}
	var doubt atomic.Bool
	err := work.Each(s.config.Workers, instances, func(stored pool.Instance) error {
		if doubt.Load() {
			return nil
		}
		read, err := s.deps.Compute.Instance(ctx, stored.ProviderID)
		if err != nil || !size.Unchanged(stored, read) {
			doubt.Store(true)
		}
		return err
	})
	if fault.Is(err, fault.Throttled) {
		if doc, openErr := s.openRecord(ctx, id); openErr == nil {
			_ = s.update(ctx, doc, func(rec *record.Record, env pool.Env) { rec.Throttle.Lookup.Obey(env.Now, err) }) // at worst it is throttled again
		}
	}
	return !doubt.Load()
}
