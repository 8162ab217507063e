// Package handlers holds the use cases. Each follows one path: an event gives a key, the source of
// truth is read, the rules decide, the record is stored, and the effects follow from the record.
// Start with pass.go, which has that path.
//
// Between calls a Reconciler keeps only whether its store works and copies of what it read there, so any number of them may share one.
package handlers

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"headcount.dev/headcount/handlers/historystore"
	"headcount.dev/headcount/handlers/supplystore"
	"headcount.dev/headcount/internal/autoscaler"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/work"
)

// Config holds the settings that the use cases obey.
type Config struct {
	ClusterName     string // only for showing; it may be empty
	Subscription    string
	Filtered        bool              // discovery tags are in use, so a set that was never read may be someone else's
	DefaultTags     map[string]string // min and max, for a scale set that lacks those tags
	Bounds          map[string]pool.Bounds
	SweepInterval   time.Duration
	FullRefresh     time.Duration
	GoneNodeGrace   time.Duration
	ShortageMemory  time.Duration // 0 remembers none
	StartupTaints   []string      // keys, besides the well-known ones
	Scaling         bool
	DeleteGoneNodes bool
	DryRun          bool
	Workers         int // how many pools are handled, and how many of one pool's Nodes are written, at once
}

// Reconciler runs the use cases.
type Reconciler struct {
	config   Config
	deps     Deps
	store    *ledger.Watched // also in deps
	nodeCopy NodeCopy        // the Cluster, if there is one
	calls    autoscaler.Calls

	looksOnce  bool // see LookOnce
	history    *historystore.Store
	snapshots  *supplystore.Snapshots
	eventNoted *atomic.Pointer[time.Time] // as this process last saw it in the store
}

// New returns a Reconciler.
func New(config Config, deps Deps) *Reconciler {
	config.Workers = max(config.Workers, 1)
	now := func() time.Time { return deps.Clock.Now() }
	store, historyStore := cmp.Or(deps.Watched, ledger.Watch(deps.Store, now)), ledger.Watch(deps.Store, now)
	deps.Store = store
	r := &Reconciler{config: config, deps: deps, store: store, snapshots: supplystore.NewSnapshots(store), eventNoted: new(atomic.Pointer[time.Time])}
	r.history = historystore.New(historyStore, r.env, deps.Log)
	r.nodeCopy, r.calls = NoCopy{}, autoscaler.Calls{Local: deps.Calls, SweepInterval: config.SweepInterval}
	if deps.Cluster != nil {
		r.nodeCopy = deps.Cluster
	}
	return r
}

func (r *Reconciler) env() pool.Env {
	return pool.Env{Now: r.deps.Clock.Now().UTC(), Policy: pool.Policy{
		Bounds:          r.config.Bounds,
		DefaultTags:     r.config.DefaultTags,
		Scaling:         r.config.Scaling && !r.config.DryRun,
		Preview:         r.config.Scaling && r.config.DryRun,
		Publish:         r.deps.Topic != nil && !r.config.DryRun,
		DeleteGoneNodes: r.config.DeleteGoneNodes,
		GoneNodeGrace:   r.config.GoneNodeGrace,
		ShortageMemory:  r.config.ShortageMemory,
		StartupTaints:   r.config.StartupTaints,
	}}
}

// backend returns the backend that a group belongs to, or nil if the group is out of scope.
func (r *Reconciler) backend(group string) Backend {
	if n := slices.IndexFunc(r.deps.Backends, func(b Backend) bool { return b.Owns(group) }); n >= 0 {
		return r.deps.Backends[n]
	}
	return nil
}

func each[T any](workers int, items []T, do func(T) error) error {
	return work.Each(workers, items, do)
}

func lasting(ctx context.Context) (context.Context, context.CancelFunc) { return work.Lasting(ctx) }
