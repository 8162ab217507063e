package externalgrpc

import (
	"cmp"
	"path"
	"strings"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

// index finds a node's pool in constant time.
type index struct {
	byInstance map[pool.Key]pool.ID
	byResource map[pool.Key]pool.ID
	byNodeName map[string]pool.ID
	gone       map[pool.Key]bool // Nodes that have outlived their instances
}

func newIndex(groups map[pool.ID]*group) index {
	x := index{
		byInstance: map[pool.Key]pool.ID{}, byResource: map[pool.Key]pool.ID{},
		byNodeName: map[string]pool.ID{}, gone: map[pool.Key]bool{},
	}
	for _, g := range groups {
		x.add(g)
	}
	return x
}

func (x index) add(g *group) {
	if g.Resource != "" {
		x.byResource[pool.KeyOf(g.Resource)] = g.ID
	}
	for _, instance := range g.Instances {
		x.byInstance[pool.KeyOf(instance.ProviderID)] = g.ID
		if instance.Node != "" {
			x.byNodeName[instance.Node] = g.ID
		}
	}
	for _, unlisted := range g.UnlistedNodes {
		key := pool.KeyOf(unlisted.ProviderID)
		x.byInstance[key], x.gone[key] = g.ID, unlisted.Phase == api.Gone
	}
}

// find returns the group of a node whose providerID has this key, or nil.
func (x index) find(groups map[pool.ID]*group, node api.NodeRef, key pool.Key) *group {
	if key == "" {
		return groups[x.byNodeName[node.Name]] // not initialized yet
	}
	if x.gone[key] && isReal(node) {
		// If this Node counted toward its pool, the autoscaler would take it for its own replacement, and then order another VM.
		return nil
	}
	if id := cmp.Or(x.byInstance[key], x.byResource[key.Parent()]); id != "" {
		return groups[id]
	}
	if id, ok := size.PlaceholderPool(node.ProviderID); ok {
		return groups[id]
	}
	// Only its name shows which Flexible set a VM belongs to, and any VM could have such a name. So it counts only while the set awaits a VM.
	if g := groups[x.byResource[flexibleSetOf(key)]]; g != nil && g.waiting {
		return g
	}
	return nil
}

// flexibleSetOf returns the key of the set that would have named this VM <set>_<suffix>.
func flexibleSetOf(vm pool.Key) pool.Key {
	name := path.Base(string(vm))
	return vm.Parent() + "/virtualmachinescalesets/" + pool.Key(name[:max(0, strings.LastIndex(name, "_"))])
}
