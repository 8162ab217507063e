package handlers

import (
	"context"
	"time"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/nodes"
)

// NodeCopy is the part of a Cluster that keeps a stored copy of the Nodes current. A Cluster that has no such copy embeds NoCopy.
type NodeCopy interface {
	// Resync comes first in each sweep. It repairs the copy, and answers as Nodes does. Without a copy it returns nothing.
	Resync(ctx context.Context, live bool) (nodes.Snapshot, error)
	// Notify comes before a batch of events is handled. It fails only if what one of them says would be lost.
	Notify(ctx context.Context, triggers []events.Trigger) (Intake, error)
	// Heartbeat returns what the agent, which reports the changes to the Nodes, said last.
	Heartbeat(ctx context.Context) (Heartbeat, error)
}

// Intake is what a NodeCopy made of a batch of events.
type Intake struct {
	Heartbeats bool  // The NodeCopy uses heartbeats, so they count as handled.
	Unread     error // The Nodes that the events name could not be read, so the copy is behind.
}

// Heartbeat is the agent's last sign of life. Any of its times is zero if it is not known.
type Heartbeat struct {
	At           time.Time
	Recent       bool
	CalledAt     time.Time // The autoscaler last called the agent then.
	AwaitedSince time.Time // The agent has waited for the autoscaler's first call since then.
}

// NoCopy is the NodeCopy of a Cluster that watches the Nodes, or lists them each time.
type NoCopy struct{}

// Resync implements NodeCopy.
func (NoCopy) Resync(context.Context, bool) (nodes.Snapshot, error) { return nodes.Snapshot{}, nil }

// Notify implements NodeCopy.
func (NoCopy) Notify(context.Context, []events.Trigger) (Intake, error) { return Intake{}, nil }

// Batch implements nodewriter.Cluster.
func (NoCopy) Batch(_ context.Context, _ []string, write func()) error {
	write()
	return nil
}

// Heartbeat implements NodeCopy.
func (NoCopy) Heartbeat(context.Context) (Heartbeat, error) { return Heartbeat{}, nil }
