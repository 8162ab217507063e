package aks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
)

const mebibyte = 1 << 20

func nodeOf(p properties, c cluster) pool.AgentPoolNode {
	node := pool.AgentPoolNode{
		MaxPods: int(value(p.MaxPods)), Kubernetes: cmp.Or(value(p.CurrentOrchestratorVersion), value(p.OrchestratorVersion)),
		Labels: map[string]string{labelPrefix + "mode": strings.ToLower(string(cmp.Or(value(p.Mode), "User")))},
	}
	node.UsualLabels = usualLabels(p, c, node.Kubernetes)
	for key, label := range p.NodeLabels {
		node.Labels[key] = value(label)
	}
	for _, taint := range p.NodeTaints {
		node.Taints = append(node.Taints, value(taint))
	}
	return node
}

// Template adds the agent pool's Node settings to the set's template. The set's tags override them.
func (b *Backend) Template(ctx context.Context, set pool.Set) (api.Template, error) {
	if set.AgentPool.Unread {
		return api.Template{}, errors.New(set.AgentPool.Hold.Why)
	}
	t, err := b.Backend.Template(ctx, set)
	if err != nil || t.Error != "" || !set.AgentPool.Exists() {
		return t, err
	}
	node := set.AgentPool.Node
	configured := api.Template{Labels: untagged(node.Labels, t.Sources.Labels)}
	if node.MaxPods > 0 {
		configured.Capacity = untagged(map[string]string{"pods": strconv.Itoa(node.MaxPods)}, t.Sources.Capacity)
	}
	for _, spelled := range node.Taints {
		switch taint, ok := parseTaint(spelled); {
		case !ok:
			configured.Warnings = append(configured.Warnings, fmt.Sprintf("the agent pool's taint %.200q is ignored: it is not key=value:Effect", spelled))
		case t.Sources.Taints[taint.Key] != api.FromTag || !slices.ContainsFunc(t.Taints, func(tagged api.Taint) bool { return tagged.Key == taint.Key && tagged.Effect == taint.Effect }):
			configured.Taints = append(configured.Taints, taint)
		}
	}
	pool.Overlay(&t, api.Template{Labels: untagged(node.UsualLabels, t.Sources.Labels)}, api.FromEstimate)
	pool.Overlay(&t, configured, api.FromPool)
	reserve(&t, set)
	return t, nil
}

func untagged(parts map[string]string, sources map[string]api.Source) map[string]string {
	parts = maps.Clone(parts)
	maps.DeleteFunc(parts, func(key, _ string) bool { return sources[key] == api.FromTag })
	return parts
}

func parseTaint(spelled string) (api.Taint, bool) {
	pair, effect, _ := strings.Cut(strings.TrimSpace(spelled), ":")
	key, taintValue, _ := strings.Cut(pair, "=")
	return api.Taint{Key: key, Value: taintValue, Effect: effect}, key != "" && slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, effect)
}

// reserve subtracts what AKS reserves for the system. An amount from a tag is already the allocatable one.
func reserve(t *api.Template, set pool.Set) {
	if cpu, err := resource.ParseQuantity(t.Capacity["cpu"]); err == nil && t.Sources.Capacity["cpu"] != api.FromTag {
		t.Allocatable["cpu"], t.Sources.Allocatable["cpu"] = fmt.Sprintf("%dm", cpu.MilliValue()-reservedMillicores(cpu.Value())), api.FromEstimate
	}
	// AKS works its share out from the size's memory, and takes it from what the operating system leaves.
	if left, err := resource.ParseQuantity(t.Allocatable["memory"]); err == nil {
		total, _ := resource.ParseQuantity(t.Capacity["memory"])
		t.Allocatable["memory"] = fmt.Sprintf("%dMi", max(0, left.Value()/mebibyte-reservedMebibytes(total.Value()/mebibyte, set)))
	}
}

// reservedMillicores is 60 for the first core, 40 for the second, 20 each for two more, and 10 each for the rest.
func reservedMillicores(cores int64) int64 {
	return 20*min(cores, 1) + 20*min(cores, 2) + 10*min(cores, 4) + 10*cores
}

// reservedMebibytes includes the threshold for eviction.
func reservedMebibytes(total int64, set pool.Set) int64 {
	node := set.AgentPool.Node
	system, oldThreshold := int64(0), int64(750)
	if set.Shape.OS == "windows" {
		system, oldThreshold = 2048, 0
	}
	if atLeast(node.Kubernetes, 29) {
		return system + min(20*int64(cmp.Or(node.MaxPods, 110))+50, total/4) + 100
	}
	between := func(fromGi, toGi int64) int64 { return max(0, min(total, toGi<<10)-fromGi<<10) }
	return system + (25*between(0, 4)+20*between(4, 8)+10*between(8, 16)+6*between(16, 128)+2*between(128, total))/100 + oldThreshold
}
