package aks

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"headcount.dev/headcount/adapters/internal/armcall"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
)

// readTime is short, so that there is still time to read the scale set when AKS hangs.
const readTime = 8 * time.Second

type properties = armcontainerservice.ManagedClusterAgentPoolProfileProperties

// cluster is one read of the AKS cluster and its agent pools.
type cluster struct {
	nodeGroup string                // the resource group of its sets; empty until it has been read once
	state     string                // its provisioning state
	stopped   bool                  // it is stopped or stopping
	pools     map[string]properties // by lower-case name; after a failure, the last good ones
	unread    string                // why AKS could not be read, if it could not
}

// elsewhere reports whether a resource group surely holds none of the cluster's sets.
func (c cluster) elsewhere(group string) bool {
	return c.nodeGroup != "" && !strings.EqualFold(c.nodeGroup, group)
}

// clusterFor reads the cluster, unless it is already known that the group holds none of its sets.
func (b *Backend) clusterFor(ctx context.Context, group string, store ledger.Store) cluster {
	c := b.lastRead()
	if c.elsewhere(group) {
		return c
	}
	err := b.unlessThrottled(ctx, store, func() error { return b.read(ctx, group, &c) })
	c.unread = b.whyUnread(err)

	b.mu.Lock()
	defer b.mu.Unlock()
	b.last = c
	return c
}

func (b *Backend) read(ctx context.Context, group string, c *cluster) error {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	reply, err := b.clusters.Get(ctx, b.id.Group, b.id.Name, nil)
	if err != nil {
		return armcall.Classify(err)
	}
	p := value(reply.Properties)
	if value(p.NodeResourceGroup) == "" {
		return armcall.Malformed("no node resource group")
	}
	c.nodeGroup, c.state, c.stopped = *p.NodeResourceGroup, value(p.ProvisioningState), stopped(p.PowerState)
	if c.elsewhere(group) {
		return nil
	}
	pools := map[string]properties{}
	_, _, err = armcall.Collect(ctx, b.pools.NewListPager(b.id.Group, b.id.Name, nil),
		func(page armcontainerservice.AgentPoolsClientListResponse) []*armcontainerservice.AgentPool {
			return page.Value
		},
		func(item *armcontainerservice.AgentPool) (struct{}, error) {
			if item.Name == nil || item.Properties == nil {
				return struct{}{}, armcall.Malformed("an agent pool without a name or properties")
			}
			pools[strings.ToLower(*item.Name)] = *item.Properties
			return struct{}{}, nil
		})
	if err == nil {
		c.pools = pools
	}
	return err
}

// whyUnread leaves out the error's message, which can differ with each call and would make a new Kubernetes Event each time.
func (b *Backend) whyUnread(err error) string {
	if err == nil {
		return ""
	}
	why := "it gives no usable answer"
	switch failure := fault.Of(err); failure.Kind {
	case fault.Throttled:
		why = "it is throttling us"
	case fault.NotFound:
		why = "there is no such cluster; check HEADCOUNT_AKS_CLUSTER"
	case fault.Rejected:
		why = fmt.Sprintf("it answers %s; allow managedClusters/read and managedClusters/agentPools/read of Microsoft.ContainerService on the cluster", failure.Code)
	default:
	}
	return fmt.Sprintf("AKS cluster %s cannot be read: %s", b.id.Name, why)
}

func stopped(power *armcontainerservice.PowerState) bool {
	return is(value(value(power).Code), "Stopped")
}

// is compares a value from Azure with some others. It ignores letter case, because Azure's varies.
func is[Word ~string](word Word, others ...string) bool {
	return slices.ContainsFunc(others, func(other string) bool { return strings.EqualFold(string(word), other) })
}
