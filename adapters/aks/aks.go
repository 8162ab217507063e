// Package aks is the pool backend for the scale sets of an AKS cluster. It reads them as package azure
// does, adds what their agent pools say, and sends every write to the agent pool instead of the set.
package aks

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"headcount.dev/headcount/adapters/azure"
	"headcount.dev/headcount/adapters/internal/armcall"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/azureid"
	"headcount.dev/headcount/internal/pool"
)

// Backend reads and scales the sets of one subscription, and knows which of them are one cluster's.
type Backend struct {
	*azure.Backend
	id       azureid.Cluster
	scale    bool
	now      func() time.Time
	clusters *armcontainerservice.ManagedClustersClient
	pools    *armcontainerservice.AgentPoolsClient

	mu   sync.Mutex
	last cluster // the last read; it gives the notices, and the node resource group, which never changes
}

// New wraps a scale set backend, which must have been made with the same options. It makes no call.
func New(sets *azure.Backend, o azure.Options, id azureid.Cluster) (*Backend, error) {
	credential, config, err := armcall.Connection{Cloud: o.Cloud, Endpoint: o.Endpoint, Credential: o.Credential, HTTP: o.HTTP, OnCall: o.OnCall}.ForSDK()
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(id.Subscription, o.Subscription) {
		return nil, fmt.Errorf("AKS cluster %s is in subscription %s, and must be in %s", id.Name, id.Subscription, o.Subscription)
	}
	config.PerCallPolicies = append(config.PerCallPolicies, rawBody{}, armcall.Pin{Provider: "Microsoft.ContainerService", Version: azureid.AKSVersion})
	b := &Backend{Backend: sets, id: id, scale: o.ScaleAKSPools, now: o.Now}
	if b.now == nil {
		b.now = time.Now
	}
	if b.clusters, err = armcontainerservice.NewManagedClustersClient(o.Subscription, credential, config); err == nil {
		b.pools, err = armcontainerservice.NewAgentPoolsClient(o.Subscription, credential, config)
	}
	if err != nil {
		return nil, fmt.Errorf("creating the AKS clients: %w", err)
	}
	return b, nil
}

// Traits says that the sets have parents, which are their agent pools.
func (b *Backend) Traits() handlers.BackendTraits {
	traits := b.Backend.Traits()
	traits.Parents = b
	return traits
}

// List returns a resource group's scale sets. One list of agent pools serves them all.
func (b *Backend) List(ctx context.Context, group string, o handlers.ReadOptions) ([]pool.Set, error) {
	c := b.clusterFor(ctx, group, o.Store)
	sets, err := b.Backend.List(ctx, group, o)
	for n, set := range sets {
		sets[n] = b.join(set, c, o)
	}
	return sets, err
}

// Get reads one scale set and its agent pool. The agent pool must be read first, but only the set's tags name it,
// so Get lists all agent pools. It skips the call to AKS if the caller has already fetched the agent pool.
func (b *Backend) Get(ctx context.Context, id pool.ID, o handlers.ReadOptions) (pool.Set, error) {
	if agent := o.Listed.AgentPool; agent.Exists() {
		if set, err := b.Backend.Get(ctx, id, o); err != nil || (agentPoolOf(set) == agent.Name && !b.namesAnother(set)) {
			return b.attach(set, agent), err
		}
	}
	c := b.clusterFor(ctx, id.Group(), o.Store)
	set, err := b.Backend.Get(ctx, id, o)
	return b.join(set, c, o), err
}

// Instances lists a set's VMs. AKS deletes by host name, so each needs one.
func (b *Backend) Instances(ctx context.Context, set pool.Set) (pool.Listing, error) {
	listing, err := b.Backend.Instances(ctx, set)
	for n, instance := range listing.Instances {
		if set.AgentPool.Exists() && instance.Hostname == "" {
			listing.Instances[n].Hostname = hostnameOf(set, instance)
		}
	}
	return listing, err
}

// hostnameOf works out the host name of a VM that Azure lists without one. It is the set's prefix, followed by the VM's ID in base 36.
func hostnameOf(set pool.Set, instance pool.Instance) string {
	id, err := strconv.ParseUint(instance.Name, 10, 64)
	if err != nil || set.Shape.HostPrefix == "" {
		return ""
	}
	return fmt.Sprintf("%s%06s", strings.ToLower(set.Shape.HostPrefix), strconv.FormatUint(id, 36))
}

// value is what p points to, or the zero value.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
