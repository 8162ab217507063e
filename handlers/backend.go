package handlers

import (
	"context"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers/supplystore"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
)

// Backend is one kind of pool.
type Backend interface {
	// Owns reports whether a group is this backend's and in scope. It makes no call.
	Owns(group string) bool
	// Groups lists the groups that a sweep covers even though the ledger has no pool in them.
	Groups(ctx context.Context) ([]string, error)
	// List returns all of a group's sets, excluded ones too, or an error; never some of them.
	List(ctx context.Context, group string) ([]pool.Set, error)
	// Get fails with api.NotFound only when the set is confirmed absent.
	Get(ctx context.Context, id pool.ID) (pool.Set, error)
	// Instances returns all of a set's instances or an error; never some of them.
	Instances(ctx context.Context, set pool.Set) (pool.Listing, error)
	// Template fails only for a passing fault; a set that has no template gets one with an Error.
	Template(ctx context.Context, set pool.Set) (api.Template, error)
	// Resize writes a capacity, once. It fails with api.Conflict if the set's ETag has changed.
	Resize(ctx context.Context, set pool.Set, capacity int) (pool.Acceptance, error)
	// Delete asks, once, for instances to be deleted and the capacity to follow.
	Delete(ctx context.Context, set pool.Set, names []string) (token string, err error)
	// Poll asks how far an operation has come.
	Poll(ctx context.Context, token string) (pool.Progress, error)
}

// Compute is the part of Azure Compute that belongs to no one pool: single VMs, sizes and quota. It reads afresh.
// A call about a VM fails with api.Disabled if that VM is out of scope.
type Compute interface {
	// Exists reports false only when the VM is confirmed absent.
	Exists(ctx context.Context, providerID string) (bool, error)
	Identify(ctx context.Context, providerID string) (nodes.Identity, error)
	Instance(ctx context.Context, providerID string) (pool.Instance, error)

	supplystore.Source
}
