package capi

import (
	"context"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/kubeapi"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

const fieldManager = "headcount"

// Resize writes replicas, unless they or the pool's annotations have changed since the set was read.
// The controller's own writes of the status do not count.
func (b *Backend) Resize(ctx context.Context, set pool.Set, capacity int) (pool.Acceptance, error) {
	f, err := b.readFamily(ctx, set.ID)
	if err != nil {
		return pool.Acceptance{}, unsent(err)
	}
	current := b.setOf(f.head)
	// If a Machine was created since the read, lowering replicas would make the controller remove one.
	surplus := capacity < ptr.Deref(set.Capacity, 0) && capacity < len(f.active())-len(f.leaving())
	if current.ETag = set.ETag; !current.Same(set) || surplus {
		return pool.Acceptance{}, changed(f.head)
	}
	if err := checkAtWork(f.head); err != nil {
		return pool.Acceptance{}, err
	}
	if err := b.finishDeletes(ctx, f); err != nil {
		return pool.Acceptance{}, err
	}
	return pool.Acceptance{}, b.scale(ctx, f.head, capacity)
}

// finishDeletes deletes the Machines that we asked the controller to remove, if it has not begun to.
// Otherwise raising replicas would keep them, although their Nodes are drained.
func (b *Backend) finishDeletes(ctx context.Context, f *family) error {
	for _, m := range seq.Filter(f.leaving(), markedByUs) {
		err := b.resourceOf(m).Delete(ctx, m.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &m.UID}})
		if err = fault.Ignore(kubeapi.Classify(err), fault.NotFound); err != nil {
			// Without the right to delete, the next round may find that the controller has begun.
			return fault.New(fault.Conflict, "replicas stay as they are until the deletion of %s has begun: %v", m, err)
		}
	}
	return nil
}

// checkAtWork refuses to write to an object that is paused or being deleted. Its controller would act much later, or never.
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

// scale writes replicas if the spec has not changed since it was read. It reads the object again first, because every
// status update changes the resourceVersion, and our own annotations cause such updates.
func (b *Backend) scale(ctx context.Context, read *object, replicas int) error {
	head, err := b.get(ctx, read.kind().poolID(read.Namespace, read.Name))
	if err != nil {
		return unsent(err)
	}
	if head.UID != read.UID || head.Generation != read.Generation || !maps.Equal(head.Annotations, read.Annotations) {
		return changed(read)
	}
	scale := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "autoscaling/v1", "kind": "Scale",
		"metadata": map[string]any{"namespace": head.Namespace, "name": head.Name, "resourceVersion": head.ResourceVersion},
		"spec":     map[string]any{"replicas": int64(replicas)},
	}}
	_, err = b.resourceOf(head).Update(ctx, scale, metav1.UpdateOptions{FieldManager: fieldManager}, "scale")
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

// unsent is the error for a read that failed before any write. Nothing can have changed, so it is
// reported as a conflict, which makes the caller read and decide again.
func unsent(err error) error {
	if fault.Is(err, fault.Throttled) || fault.Is(err, fault.Rejected) {
		return err
	}
	return fault.New(fault.Conflict, "nothing was changed, because the read before the write failed: %v", err)
}

func changed(o *object) error {
	return fault.New(fault.Conflict, "%s has changed since it was read", o)
}
