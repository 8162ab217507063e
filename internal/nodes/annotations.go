package nodes

import (
	"slices"
	"strings"
)

// The annotations that headcount writes.
const (
	AnnotationPrefix    = "headcount.dev/"
	PoolAnnotation      = AnnotationPrefix + "pool"
	PhaseAnnotation     = AnnotationPrefix + "phase"
	OptionAnnotation    = AnnotationPrefix + "autoscaling-options-" // followed by the key
	ScaleDownAnnotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// Watched reports whether an annotation key is one that headcount might apply.
func Watched(key string) bool {
	return key == PoolAnnotation || key == PhaseAnnotation || key == ScaleDownAnnotation || strings.HasPrefix(key, OptionAnnotation)
}

// Clash is a key that we would set on a Node, where someone else has set another value.
type Clash struct {
	Node string `json:"node"`
	Key  string `json:"key"`
}

// AnnotationPlan is what to apply to one Node.
type AnnotationPlan struct {
	Apply   map[string]string // These are all the annotations that we should own.
	Set     map[string]string // those of them that change
	Remove  []string
	Clashes []string
}

// Changes reports whether applying the plan would do anything.
func (p AnnotationPlan) Changes() bool {
	return len(p.Set)+len(p.Remove) > 0
}

// PlanAnnotations compares a Node with the desired annotations, and leaves alone what others set.
func PlanAnnotations(node *Node, desired map[string]string) AnnotationPlan {
	plan := AnnotationPlan{Apply: make(map[string]string, len(desired))}
	for key, value := range desired {
		current, present := node.Annotations[key]
		switch {
		case present && current.Value == value && !current.Ours:
			// Someone else has set the same value. If we applied it too, it would stay when they remove it.
		case present && current.Value == value:
			plan.Apply[key] = value
		case present && (!current.Ours || current.Shared):
			plan.Clashes = append(plan.Clashes, key)
		default:
			if plan.Set == nil {
				plan.Set = map[string]string{}
			}
			plan.Apply[key], plan.Set[key] = value, value
		}
	}
	for key, current := range node.Annotations {
		// A shared value stays on the Node when we stop applying it, so a write would change nothing.
		if _, wanted := plan.Apply[key]; current.Ours && !wanted && !current.Shared {
			plan.Remove = append(plan.Remove, key)
		}
	}
	slices.Sort(plan.Remove)
	slices.Sort(plan.Clashes)
	return plan
}
