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

// Need implements remedy.Remedy.
func (Remedy) Need(env pool.Env, rec *record.Record) remedy.Need {
	s := rec.Snapshot(env)
	superseded := next(s)
	if superseded == nil || s.Nodes.ClusterDown() {
		return remedy.Need{}
	}
	return remedy.Need{
		Requests: []record.Request{{Deletes: true, Decide: resend}},
		Since:    superseded.At,
	}
}

// next returns the delete to send again, or nil if there is none or the pool takes no delete now.
func next(s size.Snapshot) *size.Delete {
	n := slices.IndexFunc(s.Deletes, func(d size.Delete) bool { return d.Stage == api.Retrying })
	if n < 0 {
		return nil
	}
	if _, err := s.Scalable(); err != nil || s.PausedDown() != nil || s.MayWrite() != nil {
		return nil
	}
	return &s.Deletes[n]
}

func resend(f record.Fresh) (w *size.Write, err error) {
	s := f.Snapshot()
	superseded := next(s)
	if err = f.Record.Throttle.Write.Err(s.Now); err != nil || superseded == nil {
		return nil, err
	}
	err = f.Record.Change(s.Env, func(size.Snapshot) (facts []size.Fact, _ error) {
		bounds, err := s.Scalable()
		w, facts = f.Retry(superseded.ID, bounds)
		return facts, err
	})
	return w, err
}
