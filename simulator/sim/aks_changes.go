package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	kubernetesVersion = "1.34.4"
	defaultAKSDelay   = 5 * time.Second
)

func (a *Azure) createCluster(c Change) error {
	group, name, _ := strings.Cut(c.Cluster, ":")
	properties := object{
		"nodeResourceGroup": c.Group, "kubernetesVersion": kubernetesVersion, "currentKubernetesVersion": kubernetesVersion,
	}
	if slices.Contains(c.Switches, Lockdown) {
		properties["nodeResourceGroupProfile"] = object{"restrictionLevel": "ReadOnly"}
	}
	maps.Copy(properties, c.Properties)
	id := groupID(cmp.Or(c.Subscription, a.cfg.Subscription), group) + "/providers/" + clusterType + "/" + name
	made, err := a.addCluster(resource{ID: id, Location: c.Location, Properties: properties})
	if err != nil {
		return err
	}
	made.switches = slices.Clone(c.Switches)
	made.scaleLag, made.settleTime = cmp.Or(time.Duration(c.ScaleLag), defaultAKSDelay), cmp.Or(time.Duration(c.SettleTime), defaultAKSDelay)
	a.raiseAKS(made, "Write", Succeeded, clusterType+"/write", id)
	return nil
}

// createPooledSet makes an agent pool and its set.
func (a *Azure) createPooledSet(c Change) error {
	group, _, _ := strings.Cut(c.Set, ":")
	owner := first(a.clusters, func(owner *cluster) bool {
		return owner.owns(&scaleSet{Set: Set{Subscription: cmp.Or(c.Subscription, a.cfg.Subscription), Group: group}})
	})
	if owner == nil {
		return fmt.Errorf("no cluster has the node resource group %q: use createCluster first", group)
	}
	if owner.pool(c.AgentPool) != nil {
		return fmt.Errorf("agent pool %q exists already", c.AgentPool)
	}
	properties := object{"type": "VirtualMachineScaleSets", "count": cmp.Or(c.Capacity, new(0)), "vmSize": cmp.Or(c.Size, defaultSize)}
	if len(c.Tags) > 0 {
		properties["tags"] = c.Tags
	}
	if len(c.Zones) > 0 {
		properties["availabilityZones"] = c.Zones
	}
	if c.Spot != "" {
		const priority = "kubernetes.azure.com/scalesetpriority"
		properties["scaleSetPriority"], properties["scaleSetEvictionPolicy"] = "Spot", c.Spot
		properties["nodeLabels"], properties["nodeTaints"] = object{priority: "spot"}, []string{priority + "=spot:NoSchedule"}
	}
	tags := map[string]string{poolNameTag: c.AgentPool, "aks-managed-orchestrator": "Kubernetes:" + owner.text("currentKubernetesVersion")}
	maps.Copy(tags, c.Tags)
	c.Tags, c.Location = tags, cmp.Or(c.Location, owner.location)
	if err := a.createSet(c); err != nil {
		return err
	}
	return a.createPool(owner, c, properties)
}

func (a *Azure) createVMPool(owner *cluster, c Change) error {
	sizes := []object{{"size": cmp.Or(c.Size, defaultSize), "count": cmp.Or(c.Capacity, new(0))}}
	return a.createPool(owner, c, object{
		"type": "VirtualMachines", "virtualMachinesProfile": object{"scale": object{"manual": sizes}}, "virtualMachineNodesStatus": sizes,
	})
}

func (a *Azure) createPool(owner *cluster, c Change, ofItsType object) error {
	version := owner.text("currentKubernetesVersion")
	properties := object{
		"mode": "User", "osType": cmp.Or(c.OS, "Linux"), "osSKU": "Ubuntu", "osDiskSizeGB": cmp.Or(c.DiskGB, 128), "kubeletDiskType": "OS",
		"maxPods": 110, "enableAutoScaling": false, "scaleDownMode": "Delete", "upgradeSettings": object{"maxSurge": "10%"},
		"orchestratorVersion": version, "currentOrchestratorVersion": version, "nodeImageVersion": nodeImage(0),
		// No SDK knows this property. It exposes a client that sends back only the properties that its SDK knows.
		"futureProfile": object{"enabled": true},
	}
	if c.OS == "Windows" {
		properties["osSKU"] = "Windows2022"
	}
	maps.Copy(properties, ofItsType)
	maps.Copy(properties, c.Properties)
	properties, err := asJSON(properties)
	if err != nil {
		return err
	}
	if err := a.addPool(owner, resource{Name: c.AgentPool, Properties: properties}); err != nil {
		return err
	}
	a.raiseAKS(owner, "Write", Succeeded, agentPoolType+"/write", owner.pool(c.AgentPool).resourceID())
	return nil
}

func nodeImage(serial int) string {
	return fmt.Sprintf("AKSUbuntu-2204gen2containerd-202601.01.%d", serial)
}

func (a *Azure) applyToCluster(c Change) error {
	owner, err := a.findCluster(c.Subscription, c.Cluster)
	if err != nil {
		return err
	}
	if c.Do == CreateVMPool {
		return a.createVMPool(owner, c)
	}
	if len(owner.running) > 0 || slices.ContainsFunc(owner.pools, func(p *agentPool) bool { return len(p.running) > 0 }) {
		return errors.New("the cluster or one of its pools is busy")
	}
	if owner.stopped != (c.Do == StartCluster) {
		return errors.New("only a stopped cluster can start, and it can do nothing else")
	}
	a.writeCluster(owner, c)
	return nil
}

// applyToPool is another client's write of an agent pool.
func (a *Azure) applyToPool(c Change, p *agentPool) error {
	if p == nil {
		return errors.New("the set belongs to no agent pool")
	}
	if refusal := p.refuseBusy(false); refusal != nil {
		return errors.New(refusal.Message)
	}
	if c.Do == UpgradePool {
		if p.stopped {
			return errors.New("the pool is stopped")
		}
		a.upgrade(p, c)
		return nil
	}
	// Like the CLI, it sends back the count that it has read.
	count := a.shownCount(p)
	if p.stopped {
		count = p.stored
	}
	properties := object{}
	maps.Copy(properties, c.Properties)
	if c.Tags != nil {
		tags, _ := p.properties["tags"].(object)
		merged := object{}
		maps.Copy(merged, tags)
		for key, value := range c.Tags {
			merged[key] = value
		}
		properties["tags"] = merged
	}
	a.writePool(p, properties, *cmp.Or(c.Capacity, &count), CauseOutside)
	return nil
}
