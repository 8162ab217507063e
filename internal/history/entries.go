package history

import (
	"cmp"
	"slices"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
)

// lagTime is the longest time between seeing that an instance has gone and seeing the capacity drop for it.
const lagTime = 6 * time.Minute

// entry is a note that is being turned into an entry of the history.
type entry struct {
	Note
	events []*event // the events that may be about this change
}

// entriesOf joins notes into entries, oldest first. The notes may be in any order, and may include duplicates.
func entriesOf(notes []Note, subscription string) []api.HistoryEntry {
	notes = merge(nil, notes)
	slices.SortFunc(notes, func(a, b Note) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Serial, b.Serial), cmp.Compare(a.key().event, b.key().event))
	})
	byPool := map[pool.ID][]Note{}
	for _, note := range notes {
		byPool[note.Pool] = append(byPool[note.Pool], note)
	}
	all := []api.HistoryEntry{}
	for _, notes := range byPool {
		c := newCalls(notes)
		var entries []*entry
		for _, note := range notes {
			if note.Kind != "" {
				entries = append(entries, c.split(note)...)
			}
		}
		entries = absorbDrops(absorbLateTargets(entries))
		c.attribute(entries)
		for _, e := range entries {
			all = append(all, e.view(subscription))
		}
	}
	slices.SortStableFunc(all, func(a, b api.HistoryEntry) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Pool, b.Pool)) })
	return all
}

// absorbLateTargets joins a delete of failed instances with the later drop of the target that it caused.
func absorbLateTargets(entries []*entry) (kept []*entry) {
	var open *entry
	for _, e := range entries {
		if e.LateTarget && open != nil && e.At.Sub(open.At) < margin && e.Target.From-e.Target.To == len(open.Instances)+open.More {
			open.Target, open = e.Target, nil
			continue
		}
		if e.Call == Delete && e.Target == nil {
			open = e
		}
		kept = append(kept, e)
	}
	return kept
}

// absorbDrops joins the removal of instances with the drop of the capacity that it caused, whichever was seen first.
func absorbDrops(entries []*entry) (kept []*entry) {
	explained := map[*entry]int{}
	for _, drop := range entries {
		if drop.Kind != api.HistorySize || drop.Since.IsZero() || drop.Target == nil || drop.Target.To >= drop.Target.From {
			kept = append(kept, drop)
			continue
		}
		shares, size := map[*entry]api.TargetChange{}, drop.Target.From
		for _, e := range between(entries, drop.At.Add(-lagTime), drop.At.Add(lagTime)) {
			if n := min(len(e.Instances)+e.More-explained[e], size-drop.Target.To); e.Kind == api.HistoryRemoval && n > 0 {
				shares[e], size = api.TargetChange{From: size, To: size - n}, size-n
			}
		}
		if size > drop.Target.To {
			kept = append(kept, drop)
			continue
		}
		for e, share := range shares {
			explained[e] += share.From - share.To
			// Others may have changed the size since the instance went, so its entry keeps the size from that time.
			if e.Target != nil {
				share.From = e.Target.From
			}
			e.Target = &api.TargetChange{From: share.From, To: share.From - explained[e]}
		}
	}
	return kept
}

func (n *Note) time() time.Time { return n.At }

// between returns the part of a sorted list from one time to another, both included.
func between[T interface{ time() time.Time }](sorted []T, from, to time.Time) []T {
	find := func(at time.Time) int {
		n, _ := slices.BinarySearchFunc(sorted, at, func(item T, at time.Time) int { return item.time().Compare(at) })
		return n
	}
	first := find(from)
	return sorted[first:max(first, find(to.Add(1)))]
}

func (e *entry) view(subscription string) api.HistoryEntry {
	v := api.HistoryEntry{
		At: e.At, Pool: e.Pool, Kind: e.Kind, Cause: e.Cause, Actor: e.Actor, Guess: e.Guess,
		Target: e.Target, Instances: e.Instances, Changes: e.Changes,
	}
	if verb := map[api.HistoryKind]string{api.HistoryRemoval: "removed", api.HistoryStop: "stopped", api.HistoryStart: "started"}[e.Kind]; verb != "" {
		if e.Evicted {
			v.Kind, verb = api.HistoryEviction, "evicted and "+verb
		}
		v.Cause = Names(e.Instances, e.More) + " " + verb
	}
	for _, instance := range e.Instances {
		if node := e.Nodes[instance]; node != "" {
			v.Nodes = append(v.Nodes, node)
		}
	}
	// A Machine, or a VM of a Flexible set, often has the name of its Node.
	if len(v.Nodes) > 0 && !slices.Equal(v.Nodes, v.Instances) {
		v.Cause += " (" + list("Node", v.Nodes, 0) + ")"
	}
	var ids []string
	for _, event := range e.events {
		if isID(event.CorrelationID) && !slices.Contains(ids, event.CorrelationID) {
			ids = append(ids, event.CorrelationID)
		}
	}
	if len(ids) > 1 {
		v.Candidates = ids[:min(len(ids), shownNames)]
	} else if len(e.events) > 0 {
		v.CorrelationID, v.Operation = cmp.Or(ids...), e.events[0].Operation
	}
	v.Command = e.command(v.CorrelationID, subscription)
	return v
}
