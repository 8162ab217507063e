// Package resend is the remedy that sends a delete again after a later operation has superseded it.
package resend

import (
	"slices"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/remedy"
	"headcount.dev/headcount/internal/size"
)

// Remedy implements remedy.Remedy.
type Remedy struct{}

// Name implements remedy.Remedy.
func (Remedy) Name() string { return "resend" }

// Need implements remedy.Remedy. Each delete has its own request, so one that cannot be sent yet keeps no other waiting.
func (Remedy) Need(env pool.Env, rec *record.Record) (need remedy.Need) {
	s := rec.Snapshot(env)
	for _, d := range s.Deletes {
		if d.Stage != api.Retrying || s.Nodes.ClusterDown() || !size.MayShrink(s) {
			continue
		}
		need.Requests = append(need.Requests, record.Request{Deletes: true, Decide: func(f record.Fresh) (*size.Write, error) { return resend(f, d.ID) }})
		need.Since = pool.Later(need.Since, d.At)
	}
	return need
}

// resend checks the delete again on a fresh reading, and returns its write if it still has one.
func resend(f record.Fresh, id int64) (w *size.Write, err error) {
	s := f.Snapshot()
	superseded := slices.ContainsFunc(s.Deletes, func(d size.Delete) bool { return d.ID == id && d.Stage == api.Retrying })
	if err = f.Record.Throttle.Write.Err(s.Now); err != nil || !superseded || !size.MayShrink(s) {
		return nil, err
	}
	err = f.Record.Change(s.Env, func(size.Snapshot) (facts []size.Fact, _ error) {
		bounds, err := s.Scalable()
		w, facts = f.Retry(id, bounds)
		return facts, err
	})
	return w, err
}
