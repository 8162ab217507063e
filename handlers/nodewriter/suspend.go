package nodewriter

import (
	"context"
	"errors"
	"sync/atomic"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/work"
)

// suspend sets and removes the Suspended condition. The RBAC right for this is optional, so the first Node is written alone to
// test it. A refusal is not an error, and only postpones the next try.
func (w Writer) suspend(ctx context.Context, actions []nodes.Action) error {
	if w.Cluster == nil || !w.Doc.Value.TriesSuspending(w.Env(), len(actions) > 0) {
		return nil
	}
	var refused atomic.Bool
	write := func(actions []nodes.Action) (err error) {
		names := seq.Map(actions, func(action nodes.Action) string { return action.Node.Name })
		batchErr := w.Batch(ctx, names, func() {
			err = work.Each(w.Workers, actions, func(action nodes.Action) error {
				if refused.Load() {
					return nil
				}
				change := Change{Action: Action(action.Verb), Node: action.Node.Name, Pool: w.Doc.Value.State.ID, Reason: action.Reason}
				err := w.Write(ctx, change, func() error { return w.Cluster.SetSuspended(ctx, action.Node, action.Verb == nodes.Suspend) })
				if fault.Is(err, fault.Rejected) {
					refused.Store(true)
					return nil
				}
				return fault.Ignore(err, fault.NotFound)
			})
		})
		return errors.Join(err, batchErr)
	}
	first := min(1, len(actions))
	err := write(actions[:first])
	if err == nil && !refused.Load() {
		err = write(actions[first:])
	}
	return errors.Join(err, w.UpdateRecord(ctx, func(rec *record.Record, env pool.Env) { rec.TriedSuspending(env, refused.Load()) }))
}
