package capi

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

// picks models the MachineSet controller: of all Machines, it removes as many as are past replicas,
// those being deleted first, then the annotated, then any. It returns those it begins to delete.
func picks(f *family) []*object {
	rank := func(m *object) int { return slices.Index([]bool{m.deleted(), m.has(deleteAnnotation), true}, true) }
	ranked := slices.SortedStableFunc(slices.Values(f.machines), func(a, b *object) int { return rank(a) - rank(b) })
	return seq.Filter(ranked[:max(0, len(ranked)-*f.head.Spec.Replicas)], func(m *object) bool { return !m.deleted() })
}

func drawFamily(t *rapid.T) *family {
	f := &family{head: &object{}}
	for n := range rapid.IntRange(1, 7).Draw(t, "machines") {
		m := &object{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("m", n), Annotations: map[string]string{}}}
		switch state := rapid.SampledFrom([]string{"", "", "", "deleting", markPrefix + "1", markPrefix + "2", "yes"}).Draw(t, m.Name); state {
		case "":
		case "deleting":
			m.DeletionTimestamp = &metav1.Time{}
		default:
			m.Annotations[deleteAnnotation] = state
		}
		f.machines = append(f.machines, m)
	}
	f.head.Spec.Replicas = new(max(0, len(f.active())+rapid.IntRange(-2, 1).Draw(t, "shortfall")))
	return f
}

func TestAnAcceptedDeleteRemovesItsVictimsAndNoOthers(t *testing.T) {
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		f := drawFamily(t)
		asked := seq.Filter(f.active(), func(m *object) bool { return rapid.Bool().Draw(t, "delete "+m.Name) })
		var names []string
		for _, m := range asked {
			names = append(names, m.Name)
		}
		before, leaving := *f.head.Spec.Replicas, f.leaving()
		doomed := len(picks(f)) - len(leaving) // by someone else's scale-down, which named nobody
		plan, err := f.planDelete(pool.Set{Capacity: new(before)}, names)
		if err != nil || len(plan.victims) == 0 {
			return
		}
		accepted++
		for _, m := range plan.unmarked {
			m.Annotations[deleteAnnotation] = markPrefix + "3"
		}
		for _, m := range plan.abandoned {
			if !markedByUs(m) {
				t.Fatalf("someone else's annotation on %s is removed", m.Name)
			}
			delete(m.Annotations, deleteAnnotation)
		}
		f.head.Spec.Replicas = new(min(before, plan.replicas))

		picked := picks(f)
		for _, m := range slices.Concat(asked, leaving) {
			if !slices.Contains(picked, m) {
				t.Fatalf("the controller keeps %s", m.Name)
			}
		}
		others := seq.Filter(picked, func(m *object) bool { return !slices.Contains(asked, m) && !slices.Contains(leaving, m) })
		if len(others) > doomed {
			t.Fatalf("the controller also removes %v", others)
		}
		if lowered := before - *f.head.Spec.Replicas; lowered > len(asked) {
			t.Fatalf("replicas fell by %d for %d Machines", lowered, len(asked))
		}
		if again, err := f.planDelete(pool.Set{Capacity: f.head.Spec.Replicas}, names); err != nil || len(again.victims) > 0 {
			t.Fatalf("a repeat plans %+v, %v", again, err)
		}
	})
	if accepted == 0 {
		t.Error("no delete was accepted")
	}
}
