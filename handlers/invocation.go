package handlers

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"headcount.dev/headcount/handlers/supplystore"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/supply"
)

// invocation is what the passes of one call share: a snapshot of the Nodes, the supply, the limit on deleting Nodes, and their
// failures.
type invocation struct {
	*base
	sweeping bool
	deleted  atomic.Int32

	mu        sync.Mutex
	postponed []error // failures that are stored and will be retried, so the caller need not retry

	nodesMu   sync.Mutex
	nodesRead bool
	resync    bool // This is a sweep, and it has not read the Nodes yet.
	rereads   bool // The sweep reads every pool in full, so a stored copy of the Nodes must be read anew too.
	seen      nodes.Snapshot
	nodesErr  error

	supply *supplystore.Shared
}

func (b *base) invoke() *invocation {
	return &invocation{base: b, supply: supplystore.New(b.deps.Store, b.baselines, b.env), seen: nodes.Snapshot{NoCluster: b.deps.Cluster == nil}}
}

func (in *invocation) postpone(err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if err != nil {
		in.postponed = append(in.postponed, err)
	}
}

func (in *invocation) logPostponed(ctx context.Context) {
	for _, err := range in.postponed {
		in.deps.Log.LogAttrs(ctx, slog.LevelWarn, "postponed", slog.String("error", err.Error()), slog.String("kind", string(fault.Of(err).Kind)))
	}
}

// enterUsage enters a pool's usage in the supply, and returns its headroom.
func (in *invocation) enterUsage(ctx context.Context, rec *record.Record) supply.Headroom {
	headroom, err := in.supply.Enter(ctx, rec, in.sweeping)
	in.postpone(err)
	return headroom
}
