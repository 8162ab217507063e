package handlers

import (
	"context"
	"fmt"
	"slices"
	"time"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers/nodewriter"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/size"
)

// nodesTime is the longest that an increase waits for the API server. It can do without the Nodes, whereas a delete cannot.
const nodesTime = 5 * time.Second

// nodeSnapshot returns the invocation's snapshot of the Nodes, and reads them when first asked. The snapshot has no index if there is
// no cluster, or if the cluster cannot be read.
func (in *invocation) nodeSnapshot(ctx context.Context, live bool) (nodes.Snapshot, error) {
	in.nodesMu.Lock()
	defer in.nodesMu.Unlock()
	if in.deps.Cluster != nil && (!in.nodesRead || (live && !in.seen.Live && in.nodesErr == nil)) {
		in.nodesRead = true
		if in.seen, in.nodesErr = in.readSnapshot(ctx, live); in.nodesErr != nil {
			in.seen, in.nodesErr = nodes.Snapshot{}, fmt.Errorf("reading the Nodes: %w", in.nodesErr)
		}
	}
	return in.seen, in.nodesErr
}

// readSnapshot fails only if there is no snapshot. A failure to keep the stored copy current is postponed.
func (in *invocation) readSnapshot(ctx context.Context, live bool) (snapshot nodes.Snapshot, err error) {
	if in.resync {
		in.resync = false
		snapshot, err = in.deps.Cluster.Resync(ctx, live || in.rereads)
	}
	if snapshot.Index == nil && err == nil {
		snapshot, err = in.deps.Cluster.Nodes(ctx, live)
	}
	if snapshot.Index == nil {
		return snapshot, err
	}
	in.postpone(err)
	return snapshot, nil
}

// failNodes makes the rest of the invocation treat the Nodes as unreadable.
func (in *invocation) failNodes(err error) {
	in.nodesMu.Lock()
	defer in.nodesMu.Unlock()
	in.nodesRead, in.seen, in.nodesErr = true, nodes.Snapshot{}, err
}

// forgetNodes drops the snapshot, so that the Nodes are read again.
func (in *invocation) forgetNodes() {
	in.nodesMu.Lock()
	defer in.nodesMu.Unlock()
	in.nodesRead = false
}

// readNodes returns a snapshot of the Nodes. It is live if the request is a delete, or if one of these instances could become a
// creation error. A failure is not returned, because the record shows it.
func (p *pass) readNodes(ctx context.Context, instances []pool.Instance) nodes.Snapshot {
	if p.why.cause.Scales() && !p.why.request.Deletes {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, nodesTime)
		defer cancel()
	}
	proof := p.why.request.Deletes || size.NeedsProof(&p.doc.Value.State, instances)
	snapshot, _ := p.in.nodeSnapshot(ctx, proof)
	// A record stores whether its snapshot was live. Where live snapshots are rare, each one would flip that flag in every record,
	// and the next sweep would flip it back. So such a snapshot counts as live only if this pass needs the proof.
	snapshot.Live = snapshot.Live && (proof || !snapshot.RarelyLive)
	return snapshot
}

// orphanedPools names the sets that a group no longer has, but that left Nodes behind.
func (in *invocation) orphanedPools(ctx context.Context, group string, sets []pool.Set) map[pool.ID]pool.Key {
	snapshot, _ := in.nodeSnapshot(ctx, false)
	if snapshot.Index == nil {
		return nil
	}
	orphaned := map[pool.ID]pool.Key{}
	for _, node := range snapshot.Index(nodes.Unready) {
		t := events.Change{Kind: events.Node, ProviderID: node.ProviderID}.Trigger()
		ours := t.Pool != "" && t.Group == group && in.inScope(t) && (!in.config.Filtered || node.Pool() == t.Pool)
		if ours && !slices.ContainsFunc(sets, func(set pool.Set) bool { return set.ID == t.Pool }) {
			orphaned[t.Pool] = t.Instance.Parent()
		}
	}
	return orphaned
}

// nodeWriter returns the writer of the pool's Nodes, which shares the invocation's snapshot.
func (p *pass) nodeWriter() nodewriter.Writer {
	return nodewriter.Writer{
		Gate: p.gate, Doc: p.doc, Env: p.env, Workers: p.config.Workers, VMs: p.deps.Compute, NoCalls: p.noCalls, Deleted: &p.in.deleted,
		UpdateRecord: func(ctx context.Context, change func(*record.Record, pool.Env)) error {
			return p.update(ctx, p.doc, change)
		},
		Nodes:       func(ctx context.Context) (nodes.Snapshot, error) { return p.in.nodeSnapshot(ctx, false) },
		ForgetNodes: p.in.forgetNodes,
	}
}
