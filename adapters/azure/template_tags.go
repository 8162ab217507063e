package azure

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/bulk"
)

// parseTemplateTags reads the label, taint and resources tags. An invalid tag does not affect the others.
func parseTemplateTags(tags map[string]string) api.Template {
	t := api.Template{Labels: map[string]string{}, Capacity: map[string]string{}}
	for _, tag := range slices.Sorted(maps.Keys(tags)) {
		name, tagValue := strings.TrimSpace(tag), strings.TrimSpace(tags[tag])
		if len(name) < len(templateTagPrefix) || !strings.EqualFold(name[:len(templateTagPrefix)], templateTagPrefix) {
			continue
		}
		var err error
		switch kind, key, _ := strings.Cut(name[len(templateTagPrefix):], "_"); strings.ToLower(kind) {
		case "label":
			err = addLabel(&t, decodeKey(key, "_"), tagValue)
		case "taint":
			err = addTaint(&t, decodeKey(key, "_"), tagValue)
		case "resources":
			err = addResource(&t, decodeKey(key, "/"), tagValue)
		case "autoscaling-options":
		default:
			err = fmt.Errorf("%q is not a kind of template tag; write label, taint, resources or autoscaling-options", kind)
		}
		if err != nil {
			t.Warnings = append(t.Warnings, fmt.Sprintf("tag %q is ignored: %v", tag, err))
		}
	}
	return t
}

// decodeKey undoes the spelling of a key in a tag's name, where Azure allows no slash.
// The autoscaler's Azure provider reads ~2 as an underscore, except in a resource's name.
func decodeKey(key, tilde string) string {
	return strings.NewReplacer("_", "/", "~2", tilde).Replace(key)
}

func checkPair(key, pairValue string) error {
	if len(validation.IsQualifiedName(key)) > 0 {
		return fmt.Errorf("%q is not a Kubernetes key; write it like example.com_name, with _ for the slash and ~2 for an underscore", key)
	}
	if len(validation.IsValidLabelValue(pairValue)) > 0 {
		return fmt.Errorf("%q is not a Kubernetes value; use up to 63 letters and digits, with - _ or . between them", pairValue)
	}
	return nil
}

func addLabel(t *api.Template, key, tagValue string) error {
	if err := checkPair(key, tagValue); err != nil {
		return err
	}
	t.Labels[key] = tagValue
	return nil
}

func addTaint(t *api.Template, key, tagValue string) error {
	effects := []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}
	taintValue, effect, _ := strings.Cut(tagValue, ":")
	n := slices.IndexFunc(effects, func(known string) bool { return strings.EqualFold(known, strings.TrimSpace(effect)) })
	if n < 0 {
		return fmt.Errorf("%q is not <value>:<effect>; write it like true:NoSchedule or :NoSchedule, with one of %s", tagValue, strings.Join(effects, ", "))
	}
	taint := api.Taint{Key: key, Value: strings.TrimSpace(taintValue), Effect: effects[n]}
	if err := checkPair(taint.Key, taint.Value); err != nil {
		return err
	}
	t.Taints = append(t.Taints, taint)
	return nil
}

func addResource(t *api.Template, name, tagValue string) error {
	// Azure ignores letter case in a tag's name, and Kubernetes does not in a resource's.
	if lower := strings.ToLower(name); slices.Contains([]string{"cpu", "memory", "pods", "ephemeral-storage", nvidiaGPU}, lower) {
		name = lower
	}
	if len(validation.IsQualifiedName(name)) > 0 {
		return fmt.Errorf("%q is not a resource name; write it like memory or nvidia.com_gpu", name)
	}
	quantity, ok := bulk.Quantity(tagValue)
	switch {
	case !ok:
		return fmt.Errorf("%q is not a quantity; write it like 4, 3860m or 14Gi", tagValue)
	case quantity.IsZero() && (name == "cpu" || name == "memory"):
		return errors.New("no pod would fit; give the Node's allocatable amount")
	}
	t.Capacity[name] = quantity.String()
	return nil
}
