package handlers

import (
	"context"
	"fmt"
	"log/slog"

	"headcount.dev/headcount/internal/pool"
)

// Action is a kind of write to the cluster.
type Action string

// The actions.
const (
	Annotate   Action = "annotate"
	Taint      Action = "taint"
	Untaint    Action = "untaint"
	Suspend    Action = "suspend"
	Unsuspend  Action = "unsuspend"
	GiveBack   Action = "give-back"
	Initialize Action = "initialize"
	Delete     Action = "delete"
)

// Change is one write to the cluster that was made or, in a dry run, would be.
type Change struct {
	Action Action            `json:"action"`
	Node   string            `json:"node,omitempty"`
	Object string            `json:"object,omitempty"` // kind/name, where it is not a Node
	Pool   pool.ID           `json:"pool,omitempty"`
	Set    map[string]string `json:"set,omitempty"`
	Remove []string          `json:"remove,omitempty"`
	Reason string            `json:"reason,omitempty"`
}

// write is the one gate for changes to cluster objects, so that a dry run holds for all of them.
func (r *Reconciler) write(ctx context.Context, change Change, do func() error) error {
	if !r.config.DryRun {
		if err := do(); err != nil {
			return fmt.Errorf("%s %s%s: %w", change.Action, change.Node, change.Object, err)
		}
	}
	r.deps.Observer.Changed(change)
	r.deps.Log.LogAttrs(ctx, slog.LevelInfo, "change", slog.Any("change", change), slog.Bool("dryRun", r.config.DryRun))
	return nil
}

// batch lets write change these Nodes.
func (r *Reconciler) batch(ctx context.Context, names []string, write func()) error {
	if r.config.DryRun || len(names) == 0 {
		write()
		return nil
	}
	return r.nodeCopy.Batch(ctx, names, write)
}
