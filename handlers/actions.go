package handlers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/size"
)

const (
	// maxTendRounds bounds how often a pass goes over the Nodes of a record that keeps changing. Each change has its own pass anyway.
	maxTendRounds = 3
	// maxNodeDeletes bounds the harm that one invocation can do.
	maxNodeDeletes = 20
	// maxLookUps bounds the reads of single machines that one pool's Nodes can cost a pass.
	maxLookUps = 20
)

// tendNodes brings the pool's Nodes in line with the record.
func (p *pass) tendNodes(ctx context.Context) error {
	for range maxTendRounds {
		census, err := p.census(ctx, false)
		if census.Index == nil {
			return err
		}
		env, latest := p.env(), p.doc.Value.Schedule.Latest
		actions := nodes.Plan(env, size.ForNodes(p.doc.Value.Snapshot(env)), census.Index)
		annotates := slices.ContainsFunc(actions, func(a nodes.Action) bool { return a.Verb == nodes.Annotate })
		if err := p.carryOut(ctx, actions); err != nil || !annotates || p.config.DryRun {
			return err
		}
		// A newer pass may have finished first, and then our writes have undone its work.
		if err := p.doc.Reload(ctx); err != nil || p.doc.Value.Schedule.Latest == latest {
			return err
		}
		p.forgetCensus()
	}
	return nil
}

// carryOut writes many Nodes at once, and each Node's actions in order. Deletes come last, one by one.
func (p *pass) carryOut(ctx context.Context, actions []nodes.Action) error {
	var deletes, conditions []nodes.Action
	byNode := map[string][]nodes.Action{}
	for _, action := range actions {
		switch action.Verb {
		case nodes.Delete:
			deletes = append(deletes, action)
		case nodes.Suspend, nodes.Unsuspend:
			conditions = append(conditions, action)
		default:
			byNode[action.Node.Name] = append(byNode[action.Node.Name], action)
		}
	}
	var first atomic.Pointer[error]
	var failures atomic.Int32
	names := slices.Sorted(maps.Keys(byNode))
	err := p.batch(ctx, names, func() {
		_ = each(p.config.Workers, names, func(name string) error {
			if err := each(1, byNode[name], func(action nodes.Action) error { return p.act(ctx, action) }); err != nil {
				first.CompareAndSwap(nil, &err)
				failures.Add(1)
			}
			return nil
		})
	})
	if cause := first.Load(); cause != nil {
		err = errors.Join(fmt.Errorf("%d of %d Node writes failed: %w", failures.Load(), len(byNode), *cause), err)
	}
	return errors.Join(err, p.suspend(ctx, conditions), p.deleteGone(ctx, deletes))
}

// act does one action. A Node that is gone needs none.
func (p *pass) act(ctx context.Context, action nodes.Action) (err error) {
	cluster, node := p.deps.Cluster, action.Node
	change := Change{Action: Action(action.Verb), Node: node.Name, Pool: p.doc.Value.State.ID, Reason: action.Reason}
	switch action.Verb {
	case nodes.Annotate:
		err = p.annotate(ctx, change, node, action.Annotations)
	case nodes.Taint, nodes.Untaint:
		err = p.write(ctx, change, func() error { return cluster.SetShutdown(ctx, node, action.Verb == nodes.Taint) })
	case nodes.Delete:
		// Decide again on the Node as it is now: a cache may lag, and this pass may have just annotated it.
		var current *nodes.Node
		if current, err = cluster.Node(ctx, node.Name); err == nil && current.UID == node.UID && nodes.Deletable(p.env(), current) {
			err = p.write(ctx, change, func() error { return cluster.Delete(ctx, current) })
		}
	case nodes.Suspend, nodes.Unsuspend: // carryOut gives these to suspend
	}
	return fault.Ignore(err, fault.NotFound)
}

func (p *pass) annotate(ctx context.Context, change Change, node *nodes.Node, desired map[string]string) error {
	apply := func(node *nodes.Node) error {
		plan := nodes.PlanAnnotations(node, desired)
		if !plan.Changes() {
			return nil
		}
		change.Set, change.Remove = plan.Set, plan.Remove
		return p.write(ctx, change, func() error { return p.deps.Cluster.Annotate(ctx, node, plan.Apply) })
	}
	err := apply(node)
	if fault.Is(err, fault.Conflict) {
		// Someone has just set one of the keys. Leave that one, and apply the others.
		var current *nodes.Node
		if current, err = p.deps.Cluster.Node(ctx, node.Name); err == nil && current.UID == node.UID {
			err = apply(current)
		}
	}
	return err
}

// deleteGone deletes each Node whose machine the backend, asked afresh, says is gone. The next sweep does what it leaves.
func (p *pass) deleteGone(ctx context.Context, deletes []nodes.Action) error {
	if len(deletes) > maxLookUps {
		// Drawn anew each time, or Nodes whose machines exist would keep the others waiting for good.
		rand.New(rand.NewPCG(uint64(p.env().Now.UnixNano()), 0)).Shuffle(len(deletes), func(a, b int) { deletes[a], deletes[b] = deletes[b], deletes[a] })
		deletes = deletes[:maxLookUps]
	}
	var failures []error
	for _, action := range deletes {
		if p.noCalls || p.doc.Value.Throttle.Lookup.Left(p.env().Now) > 0 || p.deleted.Add(1) > maxNodeDeletes {
			break
		}
		readCtx, cancel := context.WithTimeout(ctx, readTime)
		exists, err := p.deps.Compute.Exists(readCtx, action.Node.ProviderID)
		cancel()
		switch {
		case exists || fault.Is(err, fault.Disabled):
			p.deleted.Add(-1)
		case err != nil:
			// The other Nodes would only get the same answer.
			held := p.update(ctx, p.doc, func(rec *record.Record, env pool.Env) { rec.Throttle.Lookup.Obey(env.Now, err) })
			return errors.Join(append(failures, fmt.Errorf("looking for the machine of Node %s: %w", action.Node.Name, err), held)...)
		default:
			batchErr := p.batch(ctx, []string{action.Node.Name}, func() { err = p.act(ctx, action) })
			failures = append(failures, err, batchErr)
		}
	}
	return errors.Join(failures...)
}
