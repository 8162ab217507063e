// Package capi makes pools of Cluster API's MachineDeployments and of the MachineSets that have none.
package capi

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"

	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
)

// Options configure a Backend.
type Options struct {
	// Cluster is the workload cluster, as name or namespace/name; other clusters' pools are excluded.
	// If it is empty, the client must be the workload cluster's own.
	Cluster string
	// Probe lets Groups ask the API server. It is for a process that does not run Watch.
	Probe bool
	// Tracked, if set, lists the ledger's pools. Without a Watch or a Cluster, Cluster API then counts
	// as unused unless the ledger has one of its pools.
	Tracked func(context.Context) ([]pool.ID, error)
}

// Backend is a handlers.Backend for Cluster API. All of its readings come from the API server.
type Backend struct {
	client    dynamic.Interface
	namespace string // empty for all
	cluster   string // empty for all
	probe     bool
	tracked   func(context.Context) ([]pool.ID, error)

	lastVersion atomic.Pointer[string]  // the one that answered last
	watched     atomic.Pointer[watched] // nil unless Watch knows whether there is a CRD
}

// New returns a Backend. It makes no call.
func New(client dynamic.Interface, o Options) *Backend {
	b := &Backend{client: client, cluster: strings.ToLower(strings.TrimSpace(o.Cluster)), probe: o.Probe, tracked: o.Tracked}
	if namespace, name, found := strings.Cut(b.cluster, "/"); found {
		b.namespace, b.cluster = namespace, name
	}
	return b
}

// Traits asks for nothing special.
func (*Backend) Traits() handlers.BackendTraits { return handlers.BackendTraits{} }

// Owns reports whether the group is a kind of pool and a namespace in scope.
func (b *Backend) Owns(group string) bool {
	k, namespace := splitGroup(group)
	return slices.Contains(poolKinds(), k) && len(validation.IsDNS1123Label(namespace)) == 0 && (b.namespace == "" || b.namespace == namespace)
}

// Groups names the groups that are known to have a pool. Without Options.Probe it makes no call.
func (b *Backend) Groups(ctx context.Context) ([]string, error) {
	var ids []pool.ID
	if w := b.watched.Load(); w != nil {
		ids = w.pools()
	} else if b.probe {
		for _, k := range poolKinds() {
			objects, err := b.listIfInUse(ctx, k)
			if err != nil {
				return nil, err
			}
			ids = append(ids, b.poolsAmong(objects)...)
		}
	}
	var groups []string
	for _, id := range ids {
		groups = append(groups, id.Group())
	}
	slices.Sort(groups)
	return slices.Compact(groups), nil
}

// List returns a namespace's MachineDeployments or MachineSets.
func (b *Backend) List(ctx context.Context, group string, _ handlers.ReadOptions) ([]pool.Set, error) {
	k, namespace := splitGroup(group)
	objects, err := b.list(ctx, query{kind: k, namespace: namespace})
	sets := make([]pool.Set, len(objects))
	for n, o := range objects {
		sets[n] = b.setOf(o)
	}
	return sets, fault.Ignore(err, fault.NotFound)
}

// Get reads one MachineDeployment or MachineSet.
func (b *Backend) Get(ctx context.Context, id pool.ID, _ handlers.ReadOptions) (pool.Set, error) {
	o, err := b.get(ctx, id)
	if err != nil {
		return pool.Set{}, err
	}
	return b.setOf(o), nil
}

// Instances lists the pool's Machines. It takes nothing from Azure's request budget.
func (b *Backend) Instances(ctx context.Context, set pool.Set) (pool.Listing, error) {
	f, err := b.readFamily(ctx, set.ID)
	if err != nil {
		return pool.Listing{}, err
	}
	leaving := f.leaving()
	instances := make([]pool.Instance, len(f.machines))
	for n, m := range f.machines {
		instances[n] = instanceOf(m, slices.Contains(leaving, m))
	}
	listing := pool.Listing{Instances: instances}
	if refusal := f.checkShrink(nil); refusal != nil {
		listing.NoShrink = refusal.Error()
	}
	return listing, nil
}

// Poll is never needed, since no write returns a token.
func (*Backend) Poll(context.Context, string) (pool.Progress, error) {
	return pool.Progress{Status: pool.Forgotten}, nil
}
