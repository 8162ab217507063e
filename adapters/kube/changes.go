package kube

import (
	"cmp"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/nodes"
)

func changeOf(what events.What, before, now *cachedNode) events.Change {
	// The edit may have removed the annotation that names the pool, so the old Node is asked too.
	return events.Change{Kind: events.Node, Name: now.Name, ProviderID: now.ProviderID, Pool: cmp.Or(now.Pool(), before.Pool()), What: what}
}

// emitUpdate emits what matters of an update. It drops the kubelet's heartbeats and our own writes.
func emitUpdate(emit func(events.Change), before, now *cachedNode) {
	// A watch event is a single write. If it moved the time of one of our field managers, the whole change is ours.
	ours := !now.listed && (now.applied > before.applied || now.patched > before.patched)
	switch {
	case before.UID != now.UID:
		emit(changeOf(events.Deleted, before, before))
		emit(changeOf(events.Added, now, now))
	case before.Ready != now.Ready || before.Preempted != now.Preempted:
		emit(changeOf(events.Readiness, before, now))
	case !ours && edited(before.Node, now.Node):
		emit(changeOf(events.Edited, before, now))
	}
}

// edited reports a difference that may be someone else's doing. In doubt it says yes, which costs one idle pass.
func edited(before, now *nodes.Node) bool {
	if before.Cordoned && !now.Cordoned {
		return true // a delete that waits for this Node must be dropped
	}
	// We move the shutdown taint and its mark together.
	if (before.Shutdown != now.Shutdown) != (before.ShutdownMarked != now.ShutdownMarked) ||
		before.ProviderID != now.ProviderID || before.Uninitialized != now.Uninitialized || (before.Preparing && !now.Preparing) ||
		before.Unmanaged != now.Unmanaged || before.ProvidedIPs != now.ProvidedIPs {
		return true
	}
	// A template must hear of what makes a Node fit more pods while the Node is new. Other traits wait for the next whole list.
	if now.Traits.LacksTaintOf(before.Traits) || now.Traits.AddsTo(before.Traits) {
		return true
	}
	for key := range before.Annotations {
		if _, kept := now.Annotations[key]; !kept {
			return true
		}
	}
	for key, annotation := range now.Annotations {
		old, had := before.Annotations[key]
		// Whoever else sets a value takes the key from us.
		if applied := annotation.Ours && (!had || old.Value != annotation.Value); !applied && (!had || old != annotation) {
			return true
		}
	}
	return false
}
