package nodewriter

import (
	"context"
	"errors"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/size"
	"headcount.dev/headcount/internal/work"
)

// Uncordon lets a drained Node take pods again if its delete was acknowledged and will not happen. It returns the Nodes that
// need no further try.
func (w Writer) Uncordon(ctx context.Context) (done []size.Drained, err error) {
	due := size.ToUncordon(w.Doc.Value.Snapshot(w.Env()))
	if w.Doc.Value.State.Nodes.NoCluster {
		return due, nil
	}
	names := seq.Map(due, func(g size.Drained) string { return g.Node })
	batchErr := w.Batch(ctx, names, func() {
		err = work.Each(1, due, func(g size.Drained) error {
			node, err := w.Cluster.Node(ctx, g.Node)
			if err == nil && node.Cordoned {
				change := Change{Action: GiveBack, Node: g.Node, Pool: w.Doc.Value.State.ID, Reason: "it was drained for a delete that will not happen"}
				err = w.Write(ctx, change, func() error { return w.Cluster.Uncordon(ctx, node, g.At) })
			}
			if err = fault.Ignore(err, fault.NotFound); err == nil {
				done = append(done, g)
			}
			return err
		})
	})
	return done, errors.Join(err, batchErr)
}
