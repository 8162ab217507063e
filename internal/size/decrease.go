package size

import (
	"cmp"
	"slices"
	"strings"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/seq"
)

// decrease is a decision to stop waiting for some placeholders.
type decrease struct {
	placeholders Placeholders
	to           *int // a capacity that the backend must accept first, if any
	request      Receipt
	kind         FactKind
}

// PlanDecrease picks the placeholders to give up, at most as many as the request asks. The plan is empty if the request has
// already taken effect.
func (f Fresh) PlanDecrease(request Receipt) (Plan, error) {
	s := f.state
	if done, err := s.Receipts.Done(request); done || err != nil {
		return Plan{}, err
	}
	bounds, err := s.Scalable()
	if err = cmp.Or(err, s.CheckPause(s.PausedDown())); err != nil {
		return Plan{}, err
	}
	if len(s.Placeholders)+len(s.Queued) == 0 {
		return Plan{}, fault.New(fault.Refused, "pool %s has no capacity without an instance; use delete-nodes to remove instances", s.ID)
	}
	n := decreasable(s, -request.Delta, bounds)
	if n == 0 {
		return Plan{}, fault.New(fault.Refused, "pool %s is at its minimum of %d", s.ID, bounds.Min)
	}
	// Failed placeholders go first, and then the newest of the others.
	pending := append(seq.Filter(s.Placeholders, Placeholder.pending), s.Queued...)
	slices.Reverse(pending)
	chosen := append(seq.Filter(s.Placeholders, func(p Placeholder) bool { return !p.pending() }), pending...)[:n]
	return Plan{decrease: decrease{placeholders: chosen, to: decreasedCapacity(s, chosen), request: request, kind: Decreased}}, nil
}

// MustLowerFor reports whether the capacity must be lowered before these nodes are deleted. That is so if some of them are
// placeholders that a controller would otherwise still turn into instances.
func MustLowerFor(s Snapshot, refs []api.NodeRef) bool {
	return placeholdersAmong(s, refs).to != nil
}

// PlanLowering plans that write of the lower capacity.
func (f Fresh) PlanLowering(refs []api.NodeRef) (Plan, error) {
	if _, err := f.state.Scalable(); err != nil || !MustLowerFor(f.state, refs) {
		return Plan{}, err
	}
	return Plan{decrease: placeholdersAmong(f.state, refs)}, f.state.CheckPause(f.state.PausedDown())
}

// DeletePlaceholders carries out a delete for which NeedsBackend is false.
func DeletePlaceholders(s Snapshot, refs []api.NodeRef) ([]Fact, error) {
	if _, err := s.Scalable(); err != nil {
		return nil, err
	}
	noteAcknowledged(s, refs)
	return giveUp(s, placeholdersAmong(s, refs)), nil
}

func placeholdersAmong(s Snapshot, refs []api.NodeRef) decrease {
	asked := make(map[string]bool, len(refs))
	for _, ref := range refs {
		asked[strings.ToLower(idOf(ref))] = true
	}
	named := seq.Filter(slices.Concat(s.Placeholders, s.Queued), func(p Placeholder) bool { return asked[s.PlaceholderID(p)] })
	return decrease{placeholders: named, to: decreasedCapacity(s, named), kind: PlaceholdersDeleted}
}

// giveUp drops placeholders for good. If the capacity still counts them, those places are noted as unwanted.
func giveUp(s Snapshot, d decrease) []Fact {
	if len(d.placeholders) == 0 {
		return nil
	}
	given := func(p Placeholder) bool {
		return slices.ContainsFunc(d.placeholders, func(other Placeholder) bool { return other.Serial == p.Serial })
	}
	s.Unwanted += seq.Count(seq.Filter(s.Placeholders, given), Placeholder.ordered)
	s.Placeholders, s.Queued = slices.DeleteFunc(s.Placeholders, given), slices.DeleteFunc(s.Queued, given)
	if d.to != nil {
		s.Capacity = *d.to
	}
	fitPlaceholders(s)
	s.Receipts.add(d.request)
	return []Fact{{Kind: d.kind, Count: len(d.placeholders)}}
}
