package sandbox

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"headcount.dev/headcount/adapters/kube"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/simulator/export"
)

// Load fills the sandbox with exported state.
func (s *Sandbox) Load(ctx context.Context, state export.State) error {
	if err := state.Load(s.Azure); err != nil {
		return err
	}
	for n := range state.Objects {
		if err := s.Put(ctx, &state.Objects[n]); err != nil {
			return err
		}
	}
	return nil
}

// Put creates or replaces a Kubernetes object of any kind that headcount reads.
func (s *Sandbox) Put(ctx context.Context, object *unstructured.Unstructured) error {
	if object.GetKind() != "Node" {
		return s.Objects.Put(ctx, object)
	}
	var full corev1.Node
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &full); err != nil {
		return fmt.Errorf("reading Node %s: %w", object.GetName(), err)
	}
	node := kube.Slim(&full)
	if len(full.ManagedFields) == 0 {
		// kubectl leaves the owners out unless asked, so go by the names of the keys.
		disabledByTag := node.Annotations[nodes.OptionAnnotation+pool.ScaleDownDisabled].Value == "true"
		for key, annotation := range node.Annotations {
			annotation.Ours = strings.HasPrefix(key, nodes.AnnotationPrefix) || (disabledByTag && annotation.Value == "true")
			node.Annotations[key] = annotation
		}
	}
	s.Cluster.Put(*node)
	return nil
}

// TraitsOf returns the traits that the real adapter keeps of a Node.
func TraitsOf(node *corev1.Node) nodes.Traits {
	return kube.Slim(node).Traits.Unpack()
}
