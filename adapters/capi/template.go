package capi

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/bulk"
	"headcount.dev/headcount/internal/pool"
)

// Template builds the scale-from-zero template. Each source overrides the one before: the defaults,
// the infrastructure template's status, the Machine template, and the capacity annotations.
func (b *Backend) Template(ctx context.Context, set pool.Set) (api.Template, error) {
	estimate := api.Template{
		Labels:   map[string]string{"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"},
		Capacity: map[string]string{"pods": "110"},
	}
	var configured api.Template
	if set.Shape.Digest != "" {
		head, err := b.get(ctx, set.ID)
		if err != nil {
			return api.Template{}, err
		}
		machines := head.Spec.Template
		if err := b.addInfrastructure(ctx, &estimate, head.Namespace, machines.Spec.InfrastructureRef); err != nil {
			return api.Template{}, err
		}
		configured.Labels, configured.Taints = machines.Metadata.Labels, machines.Spec.Taints
	}
	var t api.Template
	pool.Overlay(&t, estimate, api.FromEstimate)
	pool.Overlay(&t, configured, api.FromPool)
	pool.Overlay(&t, parseAnnotations(set.Tags), api.FromTag)

	if t.Capacity["cpu"] == "" || t.Capacity["memory"] == "" {
		problem := fmt.Sprintf("it needs the annotations %[1]scpu and %[1]smemory, or both values in its infrastructure template's status.capacity", capacityPrefix)
		return api.Template{Warnings: t.Warnings, Error: problem}, nil
	}
	return t, nil
}

func parseAnnotations(annotations map[string]string) api.Template {
	t := api.Template{Labels: map[string]string{}, Capacity: map[string]string{}}
	annotation := func(name string) string { return strings.TrimSpace(annotations[capacityPrefix+name]) }
	warn := func(name, value, problem string) {
		t.Warnings = append(t.Warnings, fmt.Sprintf("annotation %s%s: %.100q is ignored: %s", capacityPrefix, name, value, problem))
	}

	resources := map[string]string{
		"cpu": "cpu", "memory": "memory", "ephemeral-disk": "ephemeral-storage", "maxPods": "pods",
		"gpu-count": cmp.Or(annotation("gpu-type"), "nvidia.com/gpu"),
	}
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		switch value := annotation(name); {
		case value == "":
		case len(validation.IsQualifiedName(resources[name])) > 0:
			warn("gpu-type", resources[name], "it is not a resource name; write it like nvidia.com/gpu")
		case !setCapacity(&t, resources[name], value):
			warn(name, value, "it is not a quantity; write it like 4 or 16Gi")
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
	return t
}

// setCapacity reports whether the value is a quantity. Zero counts as not given.
func setCapacity(t *api.Template, name, value string) bool {
	quantity, ok := bulk.Quantity(value)
	if ok && !quantity.IsZero() {
		t.Capacity[name] = quantity.String()
	}
	return ok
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

func parseTaint(item string) (api.Taint, bool) {
	pair, effect, _ := strings.Cut(item, ":")
	key, value, _ := strings.Cut(pair, "=")
	for _, known := range []string{"NoSchedule", "PreferNoSchedule", "NoExecute"} {
		if strings.EqualFold(effect, known) {
			return api.Taint{Key: key, Value: value, Effect: known}, isLabel(key, value)
		}
	}
	return api.Taint{}, false
}
