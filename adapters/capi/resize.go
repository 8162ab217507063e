package capi

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/kubeapi"
	"headcount.dev/headcount/internal/pool"
)

const fieldManager = "headcount"

// Resize writes replicas, unless the object has changed since the set was read.
func (b *Backend) Resize(ctx context.Context, set pool.Set, capacity int) (string, error) {
	head, err := b.get(ctx, set.ID)
	if err != nil {
		return "", unsent(err)
	}
	if head.ResourceVersion != set.ETag {
		return "", changed(head)
	}
	if err := checkAtWork(head); err != nil {
		return "", err
	}
	return "", b.scale(ctx, head, capacity)
}

// checkAtWork refuses to write what no controller would act on now, or might act on much later.
func checkAtWork(objects ...*object) error {
	for _, o := range objects {
		switch {
		case o.deleted():
			return fault.New(fault.Refused, "%s is being deleted", o)
		case o.paused():
			return fault.New(fault.Refused, "%s is paused", o)
		}
	}
	return nil
}

func (b *Backend) scale(ctx context.Context, head *object, replicas int) error {
	scale := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "autoscaling/v1", "kind": "Scale",
		"metadata": map[string]any{"namespace": head.Namespace, "name": head.Name, "resourceVersion": head.ResourceVersion},
		"spec":     map[string]any{"replicas": int64(replicas)},
	}}
	_, err := b.resourceOf(head).Update(ctx, scale, metav1.UpdateOptions{FieldManager: fieldManager}, "scale")
	return written(head, err)
}

func (b *Backend) resourceOf(o *object) dynamic.ResourceInterface {
	return b.resource(o.kind(), o.GroupVersionKind().Version, o.Namespace)
}

// written classifies a write's error. Only a new reading can tell what a 404 means.
func written(o *object, err error) error {
	switch err = kubeapi.Classify(err); {
	case err == nil:
		return nil
	case fault.Is(err, fault.NotFound):
		return changed(o)
	}
	return fmt.Errorf("writing to %s: %w", o, err)
}

// unsent is the error for a read that failed before any write. Nothing is in doubt then, so it is
// a conflict, which has the caller read and decide again.
func unsent(err error) error {
	if fault.Is(err, fault.Throttled) || fault.Is(err, fault.Rejected) {
		return err
	}
	return fault.New(fault.Conflict, "nothing was changed, since a last look failed: %v", err)
}

func changed(o *object) error {
	return fault.New(fault.Conflict, "%s has changed since it was read", o)
}
