package capi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/kubeapi"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/text"
)

// maxNodeLookups bounds the search for one of a pool's Nodes.
const maxNodeLookups = 5

// Delete annotates the Machines, and then lowers replicas to the number of Machines that stay. It counts
// those instead of subtracting, so a request that is repeated after a crash writes the same number.
func (b *Backend) Delete(ctx context.Context, set pool.Set, instances []pool.Instance) (string, error) {
	f, err := b.readFamily(ctx, set.ID)
	if err != nil {
		return "", unsent(err)
	}
	var names []string
	for _, instance := range instances {
		names = append(names, instance.Name)
	}
	plan, err := f.planDelete(set, names)
	if err != nil || len(plan.victims) == 0 {
		return "", err
	}
	if err := b.checkNodesAreHere(ctx, f, plan.victims); err != nil {
		return "", err
	}

	err = b.mark(ctx, plan.unmarked, fmt.Sprint(markPrefix, f.head.Generation))
	if err == nil {
		err = b.mark(ctx, plan.abandoned, nil)
	}
	if err == nil && plan.replicas < *f.head.Spec.Replicas {
		if err = b.scale(ctx, f.head, plan.replicas); fault.Is(err, fault.Unavailable) {
			return "", err // The write may still take effect, and the controller then needs the annotations.
		}
	}
	if err != nil {
		if undoErr := b.takeBack(ctx, set.ID, plan.unmarked); undoErr != nil {
			err = fmt.Errorf("%w; a %s annotation may be left until the next delete: %s", err, deleteAnnotation, undoErr.Error())
		}
	}
	return "", err
}

// deletePlan is what makes the controller remove exactly the Machines that were asked for.
type deletePlan struct {
	victims   []*object // asked for, and replicas have not been lowered for them yet
	unmarked  []*object // the victims without the annotation
	abandoned []*object // annotated by an interrupted request of ours, and not asked for now
	replicas  int
}

// planDelete refuses whenever lowering replicas could remove another Machine, or none.
func (f *family) planDelete(set pool.Set, names []string) (deletePlan, error) {
	active, counted := f.active(), f.counted()
	asked := seq.Filter(active, func(m *object) bool { return slices.Contains(names, m.Name) })
	if len(asked) < len(names) {
		return deletePlan{}, changed(f.head)
	}
	plan := deletePlan{victims: seq.Filter(asked, func(m *object) bool { return !slices.Contains(counted, m) })}
	if len(plan.victims) == 0 {
		return plan, nil
	}
	plan.unmarked = seq.Filter(plan.victims, func(m *object) bool { return !m.has(deleteAnnotation) })
	plan.abandoned = seq.Filter(f.waiting(), func(m *object) bool { return !slices.Contains(asked, m) })
	plan.replicas = len(active) - len(counted) - len(plan.victims)

	replicas := f.head.Spec.Replicas
	if string(f.head.UID) != set.UID || !ptr.Equal(replicas, set.Capacity) {
		return plan, changed(f.head)
	}
	if err := cmp.Or(f.checkShrink(asked), checkAtWork(plan.victims...)); err != nil {
		return plan, err
	}
	switch {
	case len(active) < *replicas:
		return plan, fault.New(fault.Refused, "%s has %s for %d replicas, so lowering them would cancel a missing Machine and remove none; ask again once it is created",
			f.head, text.Count(len(active), "lasting Machine"), *replicas)
	case len(plan.abandoned) > 0 && f.lagging():
		// If a Machine that the controller is about to remove lost its annotation, the controller would remove another.
		return plan, fault.New(fault.Conflict, "the controller of %s has not caught up with its replicas", f.head)
	}
	return plan, nil
}

// checkShrink refuses if lowering replicas now could remove a Machine other than those asked for, or would have no effect.
func (f *family) checkShrink(asked []*object) error {
	if f.head.Spec.Replicas == nil {
		return fault.New(fault.Refused, "%s has no replicas to lower", f.head)
	}
	foreign := seq.Filter(f.waiting(), func(m *object) bool { return !markedByUs(m) && !slices.Contains(asked, m) })
	switch live := f.liveSets(); {
	case len(live) > 1:
		return fault.New(fault.Refused, "%s is rolling out over MachineSets %s, so its controller could remove other Machines; "+
			"let the rollout end or, under OnDelete, delete the old Machines", f.head, text.Some(live))
	case len(foreign) > 0:
		return fault.New(fault.Refused, "someone else set %s on %s, so its controller could remove that one instead; remove the annotation, or delete that Machine too", deleteAnnotation, foreign[0])
	}
	return checkAtWork(append([]*object{f.head}, f.liveSetObjects()...)...)
}

// checkNodesAreHere protects a management cluster where HEADCOUNT_CLUSTER_API_CLUSTER is not set. The autoscaler
// there sees no Node for another cluster's Machines, and would ask to delete them all.
func (b *Backend) checkNodesAreHere(ctx context.Context, f *family, victims []*object) error {
	hasNode := func(m *object) bool { return m.Status.NodeRef.Name != "" }
	if b.cluster != "" || !slices.ContainsFunc(victims, hasNode) {
		return nil
	}
	nodes := b.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "nodes"})
	witnesses := seq.Filter(slices.Concat(victims[:1], f.active()), hasNode)
	for _, m := range witnesses[:min(len(witnesses), maxNodeLookups)] {
		_, err := nodes.Get(ctx, m.Status.NodeRef.Name, metav1.GetOptions{})
		if err = kubeapi.Classify(err); err == nil {
			return nil
		} else if !fault.Is(err, fault.NotFound) {
			return unsent(err)
		}
	}
	return fault.New(fault.Refused, "the Nodes of %s are not in this cluster; set HEADCOUNT_CLUSTER_API_CLUSTER to say which cluster's Machines headcount may delete", f.head)
}

// takeBack removes the annotations that this request set. It reads the pool again first, because the client may have retried
// a write that did take effect. With replicas lowered and the annotation gone, the controller would remove another Machine.
func (b *Backend) takeBack(ctx context.Context, id pool.ID, marked []*object) error {
	f, err := b.readFamily(ctx, id)
	if err != nil {
		return err
	}
	return b.mark(ctx, seq.Filter(f.waiting(), func(m *object) bool {
		return markedByUs(m) && slices.ContainsFunc(marked, func(ours *object) bool { return ours.Name == m.Name })
	}), nil)
}

// mark sets the delete-machine annotation on Machines that have not changed since they were read. A nil value removes it.
func (b *Backend) mark(ctx context.Context, machines []*object, value any) error {
	for _, m := range machines {
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
			"resourceVersion": m.ResourceVersion, "annotations": map[string]any{deleteAnnotation: value},
		}})
		if err == nil {
			_, err = b.resourceOf(m).Patch(ctx, m.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
		}
		if err != nil {
			return written(m, err)
		}
	}
	return nil
}
