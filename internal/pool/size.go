package pool

import "headcount.dev/headcount/internal/text"

// TargetSize is the last capacity read, plus accepted increases and less accepted deletes of
// healthy instances, each only until a reading reflects it.
func (r *Record) TargetSize() int {
	return max(0, r.capacity()-len(r.unreflected(func(v *Victim) bool { return v.Healthy })))
}

// ExpectedNodes is what the autoscaler is told. It is counted, never adjusted, so it cannot drift.
func (r *Record) ExpectedNodes() int {
	return count(r.phases(), func(p Phase) bool { return p != Deleting }) + len(r.Placeholders)
}

// capacity is the last one read, or the one that we have written since.
func (r *Record) capacity() int {
	capacity := r.Capacity
	for _, increase := range r.Increases {
		if increase.accepted() && !increase.Reflected {
			capacity = max(capacity, increase.To)
		}
	}
	return capacity
}

// unreflected returns the victims of accepted deletes that the capacity still includes.
func (r *Record) unreflected(match func(*Victim) bool) []*Victim {
	var victims []*Victim
	for _, d := range r.Deletes {
		for n := range d.Victims {
			if victim := &d.Victims[n]; d.accepted() && !victim.Reflected && match(victim) {
				victims = append(victims, victim)
			}
		}
	}
	return victims
}

func (r *Record) overwriteVictims(match func(*Victim) bool) {
	for _, victim := range r.unreflected(match) {
		victim.Overwritten = true
	}
}

// reflectDeletes credits a drop in capacity to our deletes. Healthy victims go first: when it is
// unclear whose drop it was, the size then errs high instead of counting one of them down twice.
func (r *Record) reflectDeletes(j *journal, drop int) {
	credit := func(n int, match func(*Victim) bool) int {
		victims := r.unreflected(match)
		n = min(max(n, 0), len(victims))
		for _, victim := range victims[:n] {
			victim.Reflected = true
		}
		return n
	}
	healthy := func(v *Victim) bool { return v.Healthy }
	drop -= credit(drop, func(v *Victim) bool { return v.Healthy && v.gone() })
	drop -= credit(drop, healthy)
	if n := credit(drop, func(*Victim) bool { return true }); n > 0 {
		j.note("the capacity shows our delete of %s", text.Count(n, "failed or unregistered instance"))
	}

	// Whatever else went on, our arithmetic never takes the size below the instances that stay.
	staying := count(r.phases(), func(p Phase) bool { return p != Deleting })
	credit(staying-(r.capacity()-len(r.unreflected(healthy))), healthy)
}
