// Package roster implements handlers.Cluster for a process that cannot watch. It keeps a copy of the Nodes in the
// store, and reads from the API server only those that have changed. All other calls go to the Cluster that it wraps.
package roster

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
)

// Lister lists Nodes straight from the API server. Each list begins after the call, and never comes from a cache.
type Lister interface {
	ListNodes(ctx context.Context) (nodes.List, error)
	// ListNode returns an empty list if there is no such Node.
	ListNode(ctx context.Context, name string) (nodes.List, error)
}

// Cluster is a handlers.Cluster whose Nodes come from the store.
type Cluster struct {
	handlers.Cluster
	lister Lister
	store  ledger.Store
	clock  handlers.Clock
	config handlers.Config

	cache *cache
	head  atomic.Pointer[head] // from the last read of the Nodes, or nil if the store failed then
}

// Install wraps deps.Cluster in a roster, which is kept in deps.Store. It does no I/O.
func Install(deps *jobs.Deps, config handlers.Config, lister Lister) {
	store := ledger.Watch(deps.Store, deps.Clock.Now)
	c := &Cluster{
		Cluster: deps.Cluster, lister: lister, store: store, clock: deps.Clock, config: config,
		cache: &cache{store: store, turn: make(chan struct{}, 1), last: &snapshot{}},
	}
	deps.Cluster, deps.Watched, deps.RelayedCalls = c, store, c.calledAt
}

func (c *Cluster) env() pool.Env {
	return pool.Env{Now: c.clock.Now().UTC()}
}

// Nodes implements handlers.Cluster.
func (c *Cluster) Nodes(ctx context.Context, live bool) (nodes.Snapshot, error) {
	return c.read(ctx, live, false)
}

// Resync implements handlers.Cluster. It finishes what a crashed pass left undone, and lists all
// Nodes if the agent may have missed a change or the full refresh is due.
func (c *Cluster) Resync(ctx context.Context, live bool) (nodes.Snapshot, error) {
	return c.read(ctx, live, true)
}

func (c *Cluster) read(ctx context.Context, live, check bool) (nodes.Snapshot, error) {
	var upkeepErr error
	stored, err := c.cache.load(ctx)
	if err == nil && check && len(stored.intents()) > 0 {
		upkeepErr = c.followUpIntents(ctx, stored.intents())
		stored, err = c.cache.load(ctx)
	}
	if err != nil {
		c.head.Store(nil)
		snapshot, readErr := c.Cluster.Nodes(ctx, live)
		snapshot.RarelyLive = true
		return snapshot, errors.Join(readErr, upkeepErr, err)
	}
	c.head.Store(&stored.head)
	env := c.env()
	renew := !stored.usable() || (check && stored.dueRenewal(env, c.config.FullRefresh))
	if live || renew || (check && stored.agentSilent(env)) {
		snapshot, err := c.listAll(ctx, stored, renew)
		return snapshot, errors.Join(err, upkeepErr)
	}
	return stored.snapshot(), upkeepErr
}

// listAll reads all Nodes from the API server, and stores what is new.
func (c *Cluster) listAll(ctx context.Context, stored *snapshot, renew bool) (nodes.Snapshot, error) {
	list, err := c.lister.ListNodes(ctx)
	if err != nil {
		if stored.usable() && ctx.Err() == nil {
			err = errors.Join(err, c.doubt(ctx))
		}
		return nodes.Snapshot{}, err
	}
	snapshot := list.Snapshot()
	snapshot.RarelyLive = true
	return snapshot, c.storeAll(ctx, stored, list, renew)
}

// Heartbeat implements handlers.Cluster.
func (c *Cluster) Heartbeat(ctx context.Context) (handlers.Heartbeat, error) {
	h, err := ledger.ReadOrZero[head](ctx, c.store, headKey)
	return handlers.Heartbeat{At: h.HeardAt, Recent: !h.agentSilent(c.env()), CalledAt: h.CalledAt, AwaitedSince: h.AwaitedSince}, err
}

// calledAt returns Heartbeat's CalledAt from the last read of the roster, so a sweep that has just read the Nodes need not read
// the store again.
func (c *Cluster) calledAt() (at time.Time, known bool) {
	if h := c.head.Load(); h != nil {
		return h.CalledAt, true
	}
	return time.Time{}, false
}
