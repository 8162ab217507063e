package handlers

import (
	"context"
	"log/slog"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/autoscaler"
	"headcount.dev/headcount/internal/kubelet"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
)

// Deps are the outside systems. Their errors have the kinds of package api.
type Deps struct {
	Store    ledger.Store
	Queue    Queue
	Backends []Backend
	Compute  Compute // nil if all pools are Cluster API's
	Cluster  Cluster // nil if there is none
	Topic    Topic   // nil if there is none
	Observer Observer
	Clock    Clock
	Log      *slog.Logger

	KubeletConfigs KubeletConfigs // nil if there is no cluster
	AKS            AKS            // nil unless one of the Backends is for an AKS cluster
	// Lister is for a process that cannot watch. With it the Nodes are kept in the store, and only those that change are read.
	Lister Lister
	// Calls is for a process that serves the autoscaler. It says when that last called or, if it has not, when the serving began.
	Calls func() (since time.Time, called bool)
}

// Cluster is the Kubernetes API. A write fails with api.NotFound if the Node is gone or has been
// replaced, and with api.Conflict if it has changed in a way that calls for a new decision.
type Cluster interface {
	// Nodes may answer from a cache, which reflects our own writes, unless live is set.
	Nodes(ctx context.Context, live bool) (nodes.Census, error)
	// Node reads one Node from the API server.
	Node(ctx context.Context, name string) (*nodes.Node, error)
	// Annotate makes these, and no others, the annotations that are ours.
	Annotate(ctx context.Context, node *nodes.Node, annotations map[string]string) error
	// SetShutdown adds or removes the shutdown taint together with our mark.
	SetShutdown(ctx context.Context, node *nodes.Node, shutdown bool) error
	// SetSuspended sets or removes the Suspended condition. The right to is optional, and without it this fails with api.Rejected.
	SetSuspended(ctx context.Context, node *nodes.Node, suspended bool) error
	// GiveBack lets the Node take pods again, if the autoscaler had marked it for deletion by the given time.
	GiveBack(ctx context.Context, node *nodes.Node, markedBy time.Time) error
	// Initialize sets providerID, labels and addresses, and removes the uninitialized taint last.
	Initialize(ctx context.Context, node *nodes.Node, identity nodes.Identity) error
	// Delete removes the Node only if it is unchanged.
	Delete(ctx context.Context, node *nodes.Node) error
	// Report creates a Kubernetes Event; a repeat creates no second one.
	Report(ctx context.Context, notice api.Notice) error
	// AutoscalerStatus reads the status ConfigMap of an autoscaler that scales the sets by itself.
	AutoscalerStatus(ctx context.Context, namespace, name string) (autoscaler.Status, error)
}

// Lister lists the Cluster's Nodes straight from the API server, in a list that begins after the call.
type Lister interface {
	ListNodes(ctx context.Context) (nodes.List, error)
	// ListNode returns an empty list if there is no such Node.
	ListNode(ctx context.Context, name string) (nodes.List, error)
}

// KubeletConfigs is OpenShift's machine configuration API. Its lists are by name, and empty without the CRD.
type KubeletConfigs interface {
	Configs(ctx context.Context) ([]kubelet.Config, error)
	Pools(ctx context.Context) ([]kubelet.Pool, error)
	// SetEmptySuffix fails with api.Conflict if the config has changed since it was listed.
	SetEmptySuffix(ctx context.Context, config kubelet.Config) error
}

// Queue brings a task back to Recheck after a delay, at least once.
type Queue interface {
	Send(ctx context.Context, task Task, delay time.Duration) error
}

// Topic takes outgoing events, all of them or none.
type Topic interface {
	Publish(ctx context.Context, cluster string, id pool.ID, events []api.Event) error
}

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
