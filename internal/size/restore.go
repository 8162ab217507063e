package size

import (
	"slices"

	"headcount.dev/headcount/internal/pool"
)

// A backend can keep the number of a failed increase as its goal. This file has the two writes that take
// such a goal back: the delete of the creation errors, and an Increase by 0.

// Restores reports whether the write only sets the backend's goal back to the instances that exist.
func (i Increase) Restores() bool {
	return i.Request.Delta == 0
}

// ListIsComplete reports whether nothing hints at a VM that the list lacks, or at one that is being created or deleted.
// Only then is it safe to write the number of listed instances, since the backend would remove any VM beyond it.
func ListIsComplete(s Snapshot) bool {
	moving := func(i pool.Instance) bool { return creating(i) || deleting(i) }
	return !s.Set.Busy && s.staying() == len(s.Instances) && increaseBy(s, Receipt{}).Spare == 0 &&
		!slices.ContainsFunc(s.Instances, moving) && !slices.ContainsFunc(s.Placeholders, Placeholder.pending) && !listMayMiss(s)
}

// CreationErrors returns the instances that headcount saw arrive, and that failed without ever having a Node.
func CreationErrors(s Snapshot) (victims []Victim) {
	judge := s.judge()
	for _, i := range s.Instances {
		if i.Newcomer && judge.errorOf(i, phaseOf(i)) != nil {
			victims = append(victims, Victim{VM: pool.VMOf(i), kind: fake, state: asked})
		}
	}
	return victims
}

// PlanCleanUp deletes the CreationErrors, unless the backend would refuse that. It needs a live list of the Nodes.
func (f Fresh) PlanCleanUp() Plan {
	if victims := CreationErrors(f.state); !f.skippedList && checkLastInstance(f.state, victims) == nil {
		return Plan{victims: victims}
	}
	return Plan{}
}

// PlanRestore writes the number of listed instances, provided that the list is complete.
func (f Fresh) PlanRestore() Plan {
	if f.skippedList || !ListIsComplete(f.state) {
		return Plan{}
	}
	restore := increaseBy(f.state, Receipt{})
	restore.Rewrites, restore.Reflected = true, true // the set does not show the backend's goal, so no reading will show this write
	return Plan{increase: &restore}
}
