package handlers

import (
	"context"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers/supplystore"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
)

// Backend is the API that owns some of the pools.
type Backend interface {
	// Traits describes the backend. It must always return the same value.
	Traits() BackendTraits
	// Owns reports whether a group is this backend's and in scope. It makes no call.
	Owns(group string) bool
	// Groups lists the groups that a sweep covers even though the ledger has no pool in them.
	Groups(ctx context.Context) ([]string, error)
	// List returns all of a group's sets, excluded ones too, or an error. It never returns only some of them.
	List(ctx context.Context, group string, o ReadOptions) ([]pool.Set, error)
	// Get fails with api.NotFound only if the backend says that the set does not exist.
	Get(ctx context.Context, id pool.ID, o ReadOptions) (pool.Set, error)
	// Instances returns all of a set's instances or an error. It never returns only some of them.
	Instances(ctx context.Context, set pool.Set) (pool.Listing, error)
	// Template builds the set's Node template. It fails only for a temporary fault. If the set cannot have a template, it returns
	// one whose Error field says why.
	Template(ctx context.Context, set pool.Set) (api.Template, error)
	// Resize writes a capacity, and never retries the call. It fails with api.Conflict if the set's ETag has changed.
	Resize(ctx context.Context, set pool.Set, capacity int) (pool.Acceptance, error)
	// Delete asks the backend to delete the instances and to lower the capacity to match. It never retries the call. If the last
	// list did not show one of the instances, only its Name is set.
	Delete(ctx context.Context, set pool.Set, instances []pool.Instance) (token string, err error)
	// Poll asks how far an operation has come.
	Poll(ctx context.Context, token string) (pool.Progress, error)
}

// BackendTraits are the ways in which the handlers treat backends differently. The zero value asks for nothing.
type BackendTraits struct {
	// ThrottleKey is where the ledger keeps the Retry-After of a pace.SharedThrottle, so that one pool's 429 warns the others.
	// It is empty if the backend has no limit that its pools share.
	ThrottleKey string
	// Parents is nil unless the backend scales its sets through parent resources.
	Parents Parents
}

// Parents are the resources through which a backend scales its sets. They have their own events and their own rate limit.
type Parents interface {
	// GroupsOf returns the groups in scope that may have sets under the parent which an event is about. It makes no call.
	GroupsOf(ctx context.Context, t events.Trigger) []string
	// IsParent reports whether an event for which GroupsOf found a group is about this set's own parent.
	IsParent(t events.Trigger, set pool.Set) bool
	// Reserve takes a turn at the rate limit for a background Get of a set, and returns how long that Get must wait.
	Reserve(ctx context.Context, set pool.Set, o ReadOptions) time.Duration
}

// ReadOptions go with a read of sets. All are optional.
type ReadOptions struct {
	// Store is where the backend keeps the rate limits that must outlast this invocation.
	Store ledger.Store
	// Listed is the set as its group's list has just shown it. Get may take the parent from there, to save a call.
	Listed pool.Set
	// Links asks for pool.Set.Links.
	Links bool
}

// Compute is the part of Azure Compute that belongs to no one pool: single VMs, VM sizes and quota. It never answers from a
// cache. A call about a VM that is out of scope fails with api.Disabled.
type Compute interface {
	// Exists reports false only if Azure says that the VM does not exist.
	Exists(ctx context.Context, providerID string) (bool, error)
	Identify(ctx context.Context, providerID string) (nodes.Identity, error)
	Instance(ctx context.Context, providerID string) (pool.Instance, error)

	supplystore.Source
}
