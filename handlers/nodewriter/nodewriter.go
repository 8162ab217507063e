// Package nodewriter makes a pool's Nodes follow its record. Package nodes plans the actions, and this one carries them out.
package nodewriter

import (
	"context"
	"sync/atomic"
	"time"

	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
)

// Cluster writes to Nodes. A write fails with api.NotFound if the Node is gone or has been
// replaced, and with api.Conflict if it has changed in a way that calls for a new decision.
type Cluster interface {
	// Node reads one Node from the API server.
	Node(ctx context.Context, name string) (*nodes.Node, error)
	// Annotate sets these annotations as headcount's own, and removes any others that headcount has set.
	Annotate(ctx context.Context, node *nodes.Node, annotations map[string]string) error
	// SetShutdown adds or removes the shutdown taint together with our mark.
	SetShutdown(ctx context.Context, node *nodes.Node, shutdown bool) error
	// SetSuspended sets or removes the Suspended condition. The RBAC right for this is optional, and without it the call fails with
	// api.Rejected.
	SetSuspended(ctx context.Context, node *nodes.Node, suspended bool) error
	// Uncordon lets the Node take pods again, if the autoscaler had marked it for deletion by the given time.
	Uncordon(ctx context.Context, node *nodes.Node, markedBy time.Time) error
	// Delete removes the Node only if it is unchanged.
	Delete(ctx context.Context, node *nodes.Node) error
	// Batch calls write, which changes these Nodes and no others. Every write to a Node must be inside a Batch.
	Batch(ctx context.Context, names []string, write func()) error
}

// Writer writes one pool's Nodes during one pass.
type Writer struct {
	Gate
	Doc          *ledger.Document[record.Record]
	UpdateRecord func(context.Context, func(*record.Record, pool.Env)) error
	Env          func() pool.Env
	Workers      int

	Nodes       func(context.Context) (nodes.Snapshot, error) // It returns the same snapshot until ForgetNodes is called.
	ForgetNodes func()

	VMs interface {
		Exists(ctx context.Context, providerID string) (bool, error)
	}
	NoCalls bool          // The pass may not call Azure, so it deletes no Node.
	Deleted *atomic.Int32 // It counts the Nodes that all passes of the invocation have deleted.
}
