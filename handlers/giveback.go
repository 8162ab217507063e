package handlers

import (
	"context"
	"errors"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/size"
)

// giveBack puts the Nodes back to work whose deletes were acknowledged and will not happen. It returns those that are done.
func (p *pass) giveBack(ctx context.Context) (done []size.Drained, err error) {
	due := size.GiveBacks(p.doc.Value.Snapshot(p.env()))
	if p.doc.Value.State.Nodes.NoCluster {
		return due, nil
	}
	names := make([]string, len(due))
	for n, g := range due {
		names[n] = g.Node
	}
	batchErr := p.batch(ctx, names, func() {
		err = each(1, due, func(g size.Drained) error {
			node, err := p.deps.Cluster.Node(ctx, g.Node)
			if err == nil && node.Cordoned {
				change := Change{Action: GiveBack, Node: g.Node, Pool: p.doc.Value.State.ID, Reason: "it was drained for a delete that will not happen"}
				err = p.write(ctx, change, func() error { return p.deps.Cluster.GiveBack(ctx, node, g.At) })
			}
			if err = fault.Ignore(err, fault.NotFound); err == nil {
				done = append(done, g)
			}
			return err
		})
	})
	return done, errors.Join(err, batchErr)
}
