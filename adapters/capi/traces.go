package capi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"headcount.dev/headcount/internal/cleanup"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/seq"
)

// Traces is the cleanup.Source for Machines. It finds our delete-machine annotations. If one is left behind,
// the next scale-down by anyone would remove that Machine without a drain.
func (b *Backend) Traces(ctx context.Context) ([]cleanup.Trace, error) {
	machines, err := b.list(ctx, query{kind: machine, namespace: b.namespace})
	err = fault.Ignore(err, fault.NotFound)
	var traces []cleanup.Trace
	for _, m := range seq.Filter(machines, markedByUs) {
		if b.cluster != "" && b.cluster != cmp.Or(m.Spec.ClusterName, m.Labels[clusterLabel]) {
			continue
		}
		item := cleanup.Object{Kind: m.Kind, Name: m.Namespace + "/" + m.Name}.Item(cleanup.Annotation, deleteAnnotation, m.Annotations[deleteAnnotation])
		switch reason, readErr := b.whyMarkStays(ctx, m); {
		case readErr != nil:
			err = errors.Join(err, fmt.Errorf("reading the pool of %s: %w", m, readErr))
		case reason != "":
			traces = append(traces, cleanup.Trace{Items: []cleanup.Item{item.Keep(reason)}})
		default:
			// A running headcount may be about to lower replicas for this Machine.
			traces = append(traces, cleanup.Trace{Items: []cleanup.Item{item}, OnlyWhenStopped: true, TakeBack: func(ctx context.Context) error { return b.unmark(ctx, m) }})
		}
	}
	return traces, err
}

// unmark reads the pool again, since its replicas may have been lowered after the Machine was listed.
func (b *Backend) unmark(ctx context.Context, listed *object) error {
	current, err := b.list(ctx, query{kind: machine, namespace: listed.Namespace, name: listed.Name})
	if current = seq.Filter(current, markedByUs); err != nil || len(current) == 0 {
		return err
	}
	reason, err := b.whyMarkStays(ctx, current[0])
	if err != nil {
		return err
	}
	if reason != "" {
		return fault.New(fault.Conflict, "it has to stay now: %s", reason)
	}
	return b.mark(ctx, current, nil)
}

// whyMarkStays returns "" only if the controller would remove no other Machine in place of this one.
func (b *Backend) whyMarkStays(ctx context.Context, m *object) (string, error) {
	if m.deleted() {
		return "the Machine is being deleted", nil
	}
	f, err := b.familyOf(ctx, m)
	if err != nil {
		return "", err
	}
	switch err := b.checkNodesAreHere(ctx, f, f.active()); {
	case fault.Is(err, fault.Refused):
		return "its Nodes are in another cluster; to include it, name that one in HEADCOUNT_CLUSTER_API_CLUSTER", nil
	case err != nil:
		return "", err
	case slices.ContainsFunc(f.leaving(), func(leaving *object) bool { return leaving.Name == m.Name }):
		return "replicas have been lowered for it, so without the annotation another Machine would be deleted", nil
	case f.lagging() || len(f.liveSets()) > 1:
		return "its pool is changing, so another Machine could be deleted instead; run this again afterwards", nil
	}
	return "", nil
}

// familyOf returns the family of a Machine's owner, even if that is no longer a pool. A Machine without an owner is its own family.
func (b *Backend) familyOf(ctx context.Context, m *object) (*family, error) {
	alone := &family{head: m, machines: []*object{m}}
	if m.setName() == "" {
		return alone, nil
	}
	id := machineSet.poolID(m.Namespace, m.setName())
	set, err := b.get(ctx, id)
	if err != nil {
		return alone, fault.Ignore(err, fault.NotFound)
	}
	if owner := set.owner(machineDeployment); owner != "" {
		id = machineDeployment.poolID(m.Namespace, owner)
	}
	f, err := b.readFamily(ctx, id)
	if fault.Is(err, fault.NotFound) {
		return alone, nil
	}
	return f, err
}
