package capi

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"headcount.dev/headcount/internal/pool"
)

// Template builds the scale-from-zero template from the capacity annotations. It makes no call.
func (*Backend) Template(_ context.Context, set pool.Set) (pool.Template, error) {
	annotation := func(name string) string { return strings.TrimSpace(set.Tags[capacityPrefix+name]) }
	t := pool.Template{
		Labels:   map[string]string{"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"},
		Capacity: map[string]string{"pods": "110"},
	}
	warn := func(name, value, problem string) {
		t.Warnings = append(t.Warnings, fmt.Sprintf("annotation %s%s: %.100q is ignored: %s", capacityPrefix, name, value, problem))
	}

	resources := map[string]string{
		"cpu": "cpu", "memory": "memory", "ephemeral-disk": "ephemeral-storage", "maxPods": "pods",
		"gpu-count": cmp.Or(annotation("gpu-type"), "nvidia.com/gpu"),
	}
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		value := annotation(name)
		switch quantity, err := resource.ParseQuantity(value); {
		case value == "":
		case err != nil || quantity.Sign() < 0:
			warn(name, value, "it is not a quantity; write it like 4 or 16Gi")
		case len(validation.IsQualifiedName(resources[name])) > 0:
			warn("gpu-type", resources[name], "it is not a resource name; write it like nvidia.com/gpu")
		case !quantity.IsZero():
			t.Capacity[resources[name]] = quantity.String()
		}
	}
	for _, item := range items(annotation("labels")) {
		if key, value, found := strings.Cut(item, "="); found && isLabel(key, value) {
			t.Labels[key] = value
		} else {
			warn("labels", item, "it is not a label; write it like key=value")
		}
	}
	for _, item := range items(annotation("taints")) {
		if taint, ok := parseTaint(item); ok {
			t.Taints = append(t.Taints, taint)
		} else {
			warn("taints", item, "it is not a taint; write it like key=value:NoSchedule")
		}
	}

	if t.Capacity["cpu"] == "" || t.Capacity["memory"] == "" {
		return pool.Template{Warnings: t.Warnings, Error: fmt.Sprintf("it needs the annotations %[1]scpu and %[1]smemory", capacityPrefix)}, nil
	}
	return t, nil
}

// items splits a comma-separated list, which YAML may have spread over lines.
func items(list string) []string {
	var found []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			found = append(found, item)
		}
	}
	return found
}

func isLabel(key, value string) bool {
	return len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) == 0
}

func parseTaint(item string) (pool.Taint, bool) {
	pair, effect, _ := strings.Cut(item, ":")
	key, value, _ := strings.Cut(pair, "=")
	for _, known := range []string{"NoSchedule", "PreferNoSchedule", "NoExecute"} {
		if strings.EqualFold(effect, known) {
			return pool.Taint{Key: key, Value: value, Effect: known}, isLabel(key, value)
		}
	}
	return pool.Taint{}, false
}
