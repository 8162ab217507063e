package record

import (
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

// Observe updates the record from a whole reading. If the lease has been lost, it changes nothing and reports false.
func (r *Record) Observe(env pool.Env, lease pace.Lease, reading pool.Reading, snapshot nodes.Snapshot) (Fresh, bool) {
	if !r.Schedule.Finish(lease, reading.Cost) {
		return Fresh{}, false
	}
	j := r.open(env)
	defer j.close()
	r.Template.take(env, r.State.Set, reading.Set, reading.Template)
	fresh, facts := size.Observe(j.pool, reading)
	j.add(facts)
	r.Polled(env, reading.Progress)
	j.match(snapshot)
	if reading.Set.Excluded {
		j.note("the pool left headcount's scope")
	} else {
		r.Schedule.BackOff(env.Now, j.moved())
	}
	return Fresh{Fresh: fresh, Record: r}, true
}

// ObserveSet is Observe for a request that could do without the list.
func (r *Record) ObserveSet(env pool.Env, lease pace.Lease, before pace.Schedule, set pool.Set) (Fresh, bool) {
	if !r.Schedule.SkipList(lease, before) {
		return Fresh{}, false
	}
	j := r.open(env)
	defer j.close()
	if !r.State.Set.Same(set) {
		r.Schedule.Want() // the next sweep will find the set unchanged, so it would not list the instances
	}
	r.Template.take(env, r.State.Set, set, nil)
	fresh, facts := size.ObserveSet(j.pool, set)
	j.add(facts)
	return Fresh{Fresh: fresh, Record: r}, true
}

// ObserveGone updates the record after the backend has said that the set does not exist. If the lease has been lost, it changes
// nothing.
func (r *Record) ObserveGone(env pool.Env, lease pace.Lease, snapshot nodes.Snapshot) {
	if !r.Schedule.Finish(lease, 1) {
		return
	}
	j := r.open(env)
	defer j.close()
	j.note("the set was deleted")
	size.ObserveGone(j.pool)
	r.Template = Template{}
	r.Schedule.Release(lease)
	j.match(snapshot)
}
