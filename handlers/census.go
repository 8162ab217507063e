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

// censusTime is the longest that an increase waits for the API server. It can do without the Nodes, whereas a delete cannot.
const censusTime = 5 * time.Second

// census returns the invocation's snapshot of the Nodes, and reads them when first asked. The snapshot has no index if there is
// no cluster, or if the cluster cannot be read.
func (in *invocation) census(ctx context.Context, live bool) (nodes.Census, error) {
	in.censusMu.Lock()
	defer in.censusMu.Unlock()
	if in.deps.Cluster != nil && (!in.looked || (live && !in.seen.Live && in.censusErr == nil)) {
		in.looked = true
		if in.seen, in.censusErr = in.takeCensus(ctx, live); in.censusErr != nil {
			in.seen, in.censusErr = nodes.Census{}, fmt.Errorf("reading the Nodes: %w", in.censusErr)
		}
	}
	return in.seen, in.censusErr
}

// takeCensus fails only if there is no snapshot. A failure to keep the stored copy current is postponed.
func (in *invocation) takeCensus(ctx context.Context, live bool) (census nodes.Census, err error) {
	if in.resync {
		in.resync = false
		census, err = in.deps.Cluster.Resync(ctx, live || in.rereads)
	}
	if census.Index == nil && err == nil {
		census, err = in.deps.Cluster.Nodes(ctx, live)
	}
	if census.Index == nil {
		return census, err
	}
	in.postpone(err)
	return census, nil
}

// loseCensus makes the rest of the invocation treat the Nodes as unreadable.
func (in *invocation) loseCensus(err error) {
	in.censusMu.Lock()
	defer in.censusMu.Unlock()
	in.looked, in.seen, in.censusErr = true, nodes.Census{}, err
}

// forgetCensus drops the snapshot, so that the Nodes are read again.
func (in *invocation) forgetCensus() {
	in.censusMu.Lock()
	defer in.censusMu.Unlock()
	in.looked = false
}

// readNodes returns a snapshot of the Nodes. It is live if the request is a delete, or if one of these instances could become a
// creation error. A failure is not returned, because the record shows it.
func (p *pass) readNodes(ctx context.Context, instances []pool.Instance) nodes.Census {
	if p.why.cause.Scales() && !p.why.request.Deletes {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, censusTime)
		defer cancel()
	}
	proof := p.why.request.Deletes || size.NeedsProof(&p.doc.Value.State, instances)
	census, _ := p.in.census(ctx, proof)
	// A record stores whether its snapshot was live. If a snapshot counted as live whenever it happened to be, each full list and
	// the sweep after it would rewrite every record.
	census.Live = census.Live && (proof || !census.RarelyLive)
	return census
}

// orphanedPools names the sets that a group no longer has, but that left Nodes behind.
func (in *invocation) orphanedPools(ctx context.Context, group string, sets []pool.Set) map[pool.ID]pool.Key {
	census, _ := in.census(ctx, false)
	if census.Index == nil {
		return nil
	}
	orphaned := map[pool.ID]pool.Key{}
	for _, node := range census.Index(nodes.Unready) {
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
		Nodes:       func(ctx context.Context) (nodes.Census, error) { return p.in.census(ctx, false) },
		ForgetNodes: p.in.forgetCensus,
	}
}
