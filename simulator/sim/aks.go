package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/internal/seq"
)

const (
	clusterType   = "Microsoft.ContainerService/managedClusters"
	agentPoolType = clusterType + "/agentPools"
	poolNameTag   = "aks-managed-poolName"
)

// Provisioning states of clusters and agent pools, beside those of sets.
const (
	Scaling          = "Scaling"
	Upgrading        = "Upgrading"
	DeletingMachines = "DeletingMachines"
	Stopping         = "Stopping"
	Starting         = "Starting"
)

// managed is what a cluster and an agent pool have in common.
type managed struct {
	name       string
	properties object
	state      string // while no operation runs
	stopped    bool
	etag       int
	running    []*operation // oldest first
}

type cluster struct {
	managed
	subscription, group, location string
	switches                      []Switch
	scaleLag, settleTime          time.Duration
	pools                         []*agentPool
}

type agentPool struct {
	managed
	cluster *cluster
	set     *scaleSet // nil for a VirtualMachines pool
	stored  int       // This is the count that AKS resets the pool to. A reply may show another.
	surge   int       // the extra VMs of an upgrade that has not succeeded yet
	failure *armError // why it is Failed
}

// provisioningState is that of the oldest running operation, or else the outcome of the last.
func (m *managed) provisioningState() string {
	if len(m.running) > 0 {
		return m.running[0].shows
	}
	return m.state
}

func (m *managed) text(property string) string {
	text, _ := m.properties[property].(string)
	return text
}

func (c *cluster) resourceID() string {
	return groupID(c.subscription, c.group) + "/providers/" + clusterType + "/" + c.name
}

func (c *cluster) owns(s *scaleSet) bool {
	return keyOf(c.subscription, c.text("nodeResourceGroup")) == keyOf(s.Subscription, s.Group)
}

func (c *cluster) pool(name string) *agentPool {
	return first(c.pools, func(p *agentPool) bool { return strings.EqualFold(p.name, name) })
}

func (p *agentPool) resourceID() string { return p.cluster.resourceID() + "/agentPools/" + p.name }
func (p *agentPool) autoscaled() bool   { return p.properties["enableAutoScaling"] == true }
func (p *agentPool) deallocates() bool  { return p.text("scaleDownMode") == "Deallocate" }
func (p *agentPool) off() bool          { return p.stopped || p.cluster.stopped }

// poolID is the id of the pool's set, if it has one.
func (p *agentPool) poolID() string {
	if p.set == nil {
		return ""
	}
	return p.set.Pool
}

// parked lists the VMs that scaleDownMode Deallocate keeps outside the pool's count.
func (a *Azure) parked(p *agentPool) []*vm {
	if !p.deallocates() {
		return nil
	}
	return seq.Filter(p.set.vms, func(v *vm) bool { return v.Power == Deallocated && a.counts(v) })
}

// live is the least count at which AKS would remove nothing.
func (a *Azure) live(p *agentPool) int { return a.members(p.set) - len(a.parked(p)) }

// shownCount is the count in a reply.
func (a *Azure) shownCount(p *agentPool) int {
	if p.set == nil || p.cluster.has(ShowsStoredCount) && !p.autoscaled() && !p.off() {
		return p.stored
	}
	n := max(p.set.capacity-len(a.parked(p)), 0)
	if p.cluster.has(HidesSurge) && p.surge > 0 {
		return min(n, p.stored)
	}
	if p.state == Failed && !p.off() {
		return max(n, p.stored)
	}
	return n
}

// lowerStored follows VMs that AKS knows to be gone.
func (a *Azure) lowerStored(p *agentPool, gone int) {
	if p != nil && !p.cluster.has(KeepsStoredCount) {
		p.stored = max(p.stored-gone, min(p.stored, a.live(p)))
	}
}

func (a *Azure) findCluster(subscription, ref string) (*cluster, error) {
	found := slices.DeleteFunc(slices.Clone(a.clusters), func(c *cluster) bool {
		return ref != "" && !strings.EqualFold(ref, c.name) && !strings.EqualFold(ref, c.group+":"+c.name) ||
			subscription != "" && !strings.EqualFold(subscription, c.subscription)
	})
	if len(found) != 1 {
		return nil, fmt.Errorf("%d clusters match %q: name one as group:name", len(found), ref)
	}
	return found[0], nil
}

// resource is a cluster or an agent pool as ARM writes it.
type resource struct {
	ID, Name, Location string
	Properties         object
}

func (r resource) managed() managed {
	m := managed{name: r.Name, properties: object{}}
	maps.Copy(m.properties, r.Properties)
	m.state, m.stopped = cmp.Or(m.text("provisioningState"), Succeeded), asksToStop(r.Properties)
	return m
}

func asksToStop(properties object) bool {
	power, _ := properties["powerState"].(object)
	return power["code"] == "Stopped"
}

func (a *Azure) addCluster(r resource) (*cluster, error) {
	c := &cluster{managed: r.managed(), location: cmp.Or(r.Location, defaultLocation)}
	rest, ok := cut(strings.Split(strings.Trim(r.ID, "/"), "/"), "subscriptions/*/resourceGroups/*/providers/"+clusterType+"/*", &c.subscription, &c.group, &c.name)
	if !ok || len(rest) > 0 {
		return nil, fmt.Errorf("%q is not the ID of a cluster", r.ID)
	}
	if _, err := a.findCluster(c.subscription, c.group+":"+c.name); err == nil {
		return nil, errors.New("the cluster exists already")
	}
	a.ensureGroup(c.subscription, c.group)
	if nodeGroup := c.text("nodeResourceGroup"); nodeGroup != "" {
		a.ensureGroup(c.subscription, nodeGroup)
	}
	a.clusters = append(a.clusters, c)
	return c, nil
}

func (a *Azure) addPool(c *cluster, r resource) error {
	if r.Name == "" || c.pool(r.Name) != nil {
		return fmt.Errorf("agent pool name %q is empty or repeated", r.Name)
	}
	count, _ := r.Properties["count"].(float64)
	p := &agentPool{managed: r.managed(), cluster: c, stored: int(count)}
	for _, s := range a.sets {
		for key, value := range s.Tags {
			if containsFold([]string{poolNameTag, "poolName"}, key) && strings.EqualFold(value, r.Name) && c.owns(s) {
				p.set, s.agentPool = s, p
			}
		}
	}
	c.pools = append(c.pools, p)
	return nil
}

// asJSON returns a copy of the properties that holds only what decoding JSON gives.
func asJSON(properties object) (out object, err error) {
	data, err := json.Marshal(properties)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &out)
	return out, err
}

// resumable reports whether an upgrade is unfinished, and has VMs left to replace.
func (p *agentPool) resumable() bool {
	return p.surge > 0 && slices.ContainsFunc(p.set.vms, func(v *vm) bool { return v.image != p.set.image })
}
