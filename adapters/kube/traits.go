package kube

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
)

// These limit how much one Node can add to the roster and to its pool's record.
const (
	maxLabels    = 200
	maxTaints    = 32
	maxResources = 32
)

// traitsOf returns the labels, taints and resources that the pool's next Node might have too.
func traitsOf(node *corev1.Node) nodes.Traits {
	t := nodes.Traits{Labels: make(map[string]string, len(node.Labels)), Capacity: amounts(node.Status.Capacity), Allocatable: amounts(node.Status.Allocatable)}
	for key, value := range node.Labels {
		if key != corev1.LabelHostname && key != corev1.LabelNodeExcludeBalancers && !strings.EqualFold(value, node.Name) {
			t.Labels[key] = value
		}
	}
	limit(t.Labels, maxLabels)
	for _, taint := range node.Spec.Taints {
		if !pool.IsStartupTaint(taint.Key) && !temporary(taint.Key) && len(t.Taints) < maxTaints {
			t.Taints = append(t.Taints, api.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)})
		}
	}
	// An unhealthy device is missing from this Node's allocatable amount, which says nothing about the next Node.
	maps.DeleteFunc(t.Allocatable, func(name, _ string) bool { return pool.IsDevice(name) && t.Capacity[name] != "" })
	return t
}

// temporary reports whether a taint describes a Node's current state, and not a lasting property of its pool.
func temporary(key string) bool {
	domain, name, _ := strings.Cut(key, "/")
	switch domain {
	case toBeDeletedTaint, "DeletionCandidateOfClusterAutoscaler",
		"node.cloudprovider.kubernetes.io", "node.cluster.x-k8s.io", "remediator.kubernetes.azure.com", "headcount.dev":
		return true
	case "node.kubernetes.io":
		return strings.HasSuffix(name, "-pressure") ||
			slices.Contains([]string{"unreachable", "unschedulable", "out-of-service"}, name)
	}
	return strings.HasSuffix(domain, ".cluster-autoscaler.kubernetes.io")
}

// amounts rounds bytes down to Mi, because Nodes of one size differ by a few Ki. It leaves out resources whose amount is zero.
func amounts(resources corev1.ResourceList) map[string]string {
	all := make(map[string]string, len(resources))
	for name, quantity := range resources {
		n, unit := quantity.Value(), ""
		switch {
		case name == corev1.ResourceMemory, name == corev1.ResourceEphemeralStorage, strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix):
			n, unit = n>>20, "Mi"
		case name == corev1.ResourceCPU && quantity.MilliValue()%1000 != 0:
			n, unit = quantity.MilliValue(), "m"
		}
		if n > 0 {
			all[string(name)] = strconv.FormatInt(n, 10) + unit
		}
	}
	limit(all, maxResources)
	return all
}

// limit keeps the shortest keys, because people usually write those, while tools such as Node Feature Discovery write long ones.
func limit(values map[string]string, most int) {
	if len(values) <= most {
		return
	}
	keys := slices.SortedFunc(maps.Keys(values), func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	for _, key := range keys[most:] {
		delete(values, key)
	}
}
