package capi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

// markPrefix starts the value of a delete-machine annotation that is ours. The pool's generation follows.
const markPrefix = "headcount-"

// family is a pool's object and all that it owns.
type family struct {
	head     *object
	sets     []*object // if the head is a MachineSet, only the head
	machines []*object
}

func (b *Backend) readFamily(ctx context.Context, id pool.ID) (*family, error) {
	head, err := b.get(ctx, id)
	if err != nil {
		return nil, err
	}
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(head.Spec.Selector, &metav1.LabelSelector{}))
	if err != nil {
		return nil, fmt.Errorf("the selector of %s: %w", head, err)
	}
	f := &family{head: head, sets: []*object{head}}
	isDeployment := head.kind() == machineDeployment
	if isDeployment {
		if f.sets, err = b.list(ctx, query{kind: machineSet, namespace: head.Namespace}); err != nil {
			return nil, err
		}
		f.sets = seq.Filter(f.sets, func(set *object) bool { return set.owner(machineDeployment) == head.Name })
	}
	if f.machines, err = b.list(ctx, query{kind: machine, namespace: head.Namespace, labels: selector.String()}); err != nil {
		return nil, err
	}
	f.machines = seq.Filter(f.machines, func(m *object) bool {
		return slices.ContainsFunc(f.sets, func(set *object) bool { return m.setName() == set.Name }) ||
			(isDeployment && m.Labels[deploymentLabel] == head.Name)
	})
	return f, nil
}

// active returns the Machines whose deletion has not begun.
func (f *family) active() []*object {
	return seq.Filter(f.machines, func(m *object) bool { return !m.deleted() })
}

// liveSets names the MachineSets that have or want Machines. More than one means a rollout.
func (f *family) liveSets() []string {
	var names []string
	for _, set := range f.sets {
		if set.Spec.Replicas != nil && *set.Spec.Replicas > 0 {
			names = append(names, set.Name)
		}
	}
	for _, m := range f.active() {
		if name := m.setName(); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// liveSetObjects returns the live MachineSets that could be read.
func (f *family) liveSetObjects() []*object {
	live := f.liveSets()
	return seq.Filter(f.sets, func(set *object) bool { return slices.Contains(live, set.Name) })
}

// lagging reports whether the controller may still act on lower replicas than the pool's object has.
// A MachineSet follows its deployment a second or more later, and it is the MachineSet that removes Machines.
func (f *family) lagging() bool {
	return f.head.unseen() || slices.ContainsFunc(f.liveSetObjects(), func(set *object) bool {
		return set.unseen() || ptr.Deref(set.Spec.Replicas, 0) < ptr.Deref(f.head.Spec.Replicas, 0)
	})
}

// counted returns the annotated Machines for which replicas have already been lowered. So the objects
// themselves show that a delete has taken effect, even if its caller crashed or its reply was lost.
func (f *family) counted() []*object {
	return f.beyond(f.head.Spec.Replicas)
}

// leaving returns the annotated Machines that the controller is about to remove.
func (f *family) leaving() []*object {
	leaving := f.counted()
	for _, set := range f.liveSetObjects() {
		if beyond := f.beyond(set.Spec.Replicas); len(beyond) > len(leaving) {
			leaving = beyond
		}
	}
	return leaving
}

func (f *family) beyond(replicas *int) []*object {
	if replicas == nil || len(f.liveSets()) > 1 {
		return nil // During a rollout, the Machines beyond replicas are its surge.
	}
	active := f.active()
	marked := seq.Filter(active, func(m *object) bool { return m.has(deleteAnnotation) })
	// If replicas were lowered for only some, those annotated last belong to a request that was interrupted.
	slices.SortStableFunc(marked, func(a, b *object) int { return cmp.Compare(markedAt(a), markedAt(b)) })
	return marked[:min(len(marked), max(0, len(active)-*replicas))]
}

// waiting returns the annotated Machines for which replicas have not been lowered. The next scale-down would remove them first.
func (f *family) waiting() []*object {
	counted := f.counted()
	return seq.Filter(f.active(), func(m *object) bool { return m.has(deleteAnnotation) && !slices.Contains(counted, m) })
}

func markedByUs(m *object) bool {
	return strings.HasPrefix(m.Annotations[deleteAnnotation], markPrefix)
}

// markedAt is the pool's generation when we marked the Machine, and 0 for anyone else's mark.
func markedAt(m *object) int {
	generation, _ := strconv.Atoi(strings.TrimPrefix(m.Annotations[deleteAnnotation], markPrefix))
	return generation
}
