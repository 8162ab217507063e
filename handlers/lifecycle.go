package handlers

import (
	"context"
	"errors"
	"fmt"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
)

// maxNodeDeletes bounds the harm that one pass can do, and the direct reads that it can cost.
const maxNodeDeletes = 20

// runLifecycle taints the Nodes of stopped machines, and deletes those whose machines are gone.
func (r *Reconciler) runLifecycle(ctx context.Context, p *pass, doc *record, members []pool.Member) error {
	var failures []error
	for _, member := range members {
		var err error
		switch {
		case member.WantsShutdownTaint():
			err = r.setShutdown(ctx, doc.Value.ID, member.Node, Taint, "its machine is stopped")
		case member.Returned():
			err = r.setShutdown(ctx, doc.Value.ID, member.Node, Untaint, "it is Ready again")
		case r.config.DeleteGoneNodes && doc.Value.MayBeGone(r.env(), member, r.config.GoneNodeGrace):
			err = r.deleteIfGone(ctx, p, doc, member.Node)
		}
		failures = append(failures, fault.Ignore(err, fault.NotFound))
	}
	return errors.Join(failures...)
}

func (r *Reconciler) setShutdown(ctx context.Context, id pool.ID, node *pool.Node, action Action, reason string) error {
	change := Change{Action: action, Node: node.Name, Pool: id, Reason: reason}
	return r.write(ctx, change, func() error { return r.deps.Cluster.SetShutdown(ctx, node, action == Taint) })
}

// deleteIfGone takes nobody's word but the backend's, and asks for it afresh.
func (r *Reconciler) deleteIfGone(ctx context.Context, p *pass, doc *record, node *pool.Node) error {
	if doc.Value.Schedule.Hold.Left(r.env().Now) > 0 || p.deleted.Add(1) > maxNodeDeletes {
		return nil // the next sweep goes on
	}
	exists, err := r.deps.VMs.Exists(ctx, node.ProviderID)
	if exists || fault.Is(err, fault.Disabled) {
		p.deleted.Add(-1)
		return nil
	}
	if err != nil {
		held := r.update(ctx, doc, func(rec *pool.Record, env pool.Env) { rec.Schedule.Throttle(env.Now, err) })
		return errors.Join(fmt.Errorf("looking for the machine of Node %s: %w", node.Name, err), held)
	}
	change := Change{Action: Delete, Node: node.Name, Pool: doc.Value.ID, Reason: "it is not Ready, and its machine does not exist"}
	return r.write(ctx, change, func() error { return r.deps.Cluster.Delete(ctx, node) })
}
