package handlers

import (
	"context"
	"log/slog"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers/nodewriter"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
)

// Deps are the outside systems. Their errors have the kinds of package api.
type Deps struct {
	Store    ledger.Store
	Cache    *ledger.Cache // the one that Store reads through, or nil
	Queue    Queue
	Backends []Backend
	Compute  Compute // nil if no pool's VMs can be read from Azure
	Cluster  Cluster // nil if there is none
	Topic    Topic   // nil if there is none
	Observer Observer
	Clock    Clock
	Log      *slog.Logger

	// Watched is the Store as an adapter that writes there sees it, so that its failures count as the store's trouble. It may be nil.
	Watched *ledger.Watched
	Jobs    []Job
	// AfterOnlySweep, if set, adds to the overview of SweepOnce what no sweep stores.
	AfterOnlySweep func(context.Context, *JobRun, *api.Overview) error
	// Calls is for a process that serves the autoscaler. It says when that last called or, if it has not, when the serving began.
	Calls func() (since time.Time, called bool)
}

// Cluster is the Kubernetes API.
type Cluster interface {
	nodewriter.Cluster
	NodeCopy
	// Nodes may answer from a cache, which reflects our own writes, unless live is set.
	// If it returns a snapshot and an error, the snapshot is good, and only the upkeep of the NodeCopy has failed.
	Nodes(ctx context.Context, live bool) (nodes.Snapshot, error)
	// Initialize sets providerID, labels and addresses, and removes the uninitialized taint last.
	Initialize(ctx context.Context, node *nodes.Node, identity nodes.Identity) error
	// Report creates a Kubernetes Event; a repeat creates no second one.
	Report(ctx context.Context, notice api.Notice) error
}

// Queue brings a task back to Recheck after a delay, at least once.
type Queue interface {
	Send(ctx context.Context, task Task, delay time.Duration) error
}

// Topic takes outgoing events, all of them or none.
type Topic interface {
	Publish(ctx context.Context, cluster string, id pool.ID, events []api.Event) error
}

// Change is one write to the cluster.
type Change = nodewriter.Change

// Observer hears what the use cases do, for metrics and reports. It is called concurrently.
type Observer interface {
	Received(outcome Outcome, lag time.Duration) // lag is 0 for an event without a time
	Changed(change Change)
}

// Clock tells the time and lets it pass.
type Clock interface {
	Now() time.Time
	Sleep(d time.Duration)
}
