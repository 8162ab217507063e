package size

import (
	"cmp"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/text"
)

// The caller of a queued delete has been told that it succeeded, and leaves the Node drained. So the delete has no deadline as
// long as it only waits for the backend. If it must be dropped after all, its Node is uncordoned.

// QueueDelete queues a delete, unless the stored state gives a reason to refuse it. It needs a live list of the Nodes.
func QueueDelete(s Snapshot, refs []api.NodeRef) ([]Fact, error) {
	find := s.finder()
	for _, ref := range refs {
		_, listed := find(ref)
		// Only a fresh list can tell a VM that is gone from one that is new.
		if _, placeholder := PlaceholderPool(idOf(ref)); !listed && !placeholder && !s.Lost(pool.KeyOf(idOf(ref))) {
			return nil, fault.New(fault.Unavailable, "the instance of node %q is not listed yet, and the pool cannot be read now", text.Clip(idOf(ref), 300))
		}
	}
	plan, err := planDelete(s, refs)
	if err != nil {
		return nil, err
	}
	facts := giveUp(s, plan.decrease)
	if len(plan.victims) > 0 {
		d := addDelete(s, api.Queued, plan.victims)
		tell(Deletes{*d}.victims(anyVictim), deleteQueued)
		facts = append(facts, Fact{Kind: DeleteQueued, Instances: d.Names()})
	}
	noteAcknowledged(s, refs)
	return facts, nil
}

// QueuedVictims returns the instances whose deletes are queued.
func (s *State) QueuedVictims() []pool.Instance {
	vms := s.Deletes.vms((*Victim).queued)
	return seq.Filter(s.Instances, func(i pool.Instance) bool { return vms[pool.VMOf(i)] })
}

// QueueFailure is why the last try at a queued delete got no answer, or nil.
func QueueFailure(s *State) *api.Failure {
	for _, d := range s.Deletes {
		if d.Stage == api.Queued && d.Failure != nil {
			return d.Failure
		}
	}
	return nil
}

// SendQueuedDeletes merges the queued deletes and checks them again. It needs a live list of the Nodes. Deletes with a serial
// number above last are left out, because they were queued after that list and the reading began.
func (f Fresh) SendQueuedDeletes(last int64) (*Write, []Fact, error) {
	s := f.state
	if s.PausedDown() != nil {
		return nil, nil, NotNow("pool %s is paused", s.ID)
	}
	if err := cmp.Or(s.MayWrite(), awaitRepeat(s), f.checkMargin(0)); err != nil {
		return nil, nil, err
	}
	var merged *Delete
	for n := range s.Deletes {
		switch d := &s.Deletes[n]; {
		case d.Stage != api.Queued || d.ID > last:
		case merged == nil:
			merged = d // the oldest is kept, so that merging extends no deadline
		case !d.Alone && !merged.Alone:
			merged.Victims, d.Victims = append(merged.Victims, d.Victims...), nil
		}
	}
	if merged == nil {
		return nil, nil, nil
	}
	bounds, err := s.Scalable()
	if err != nil {
		defer s.Deletes.prune()
		return nil, merged.dropQueued(s.Env, anyVictim, err), nil
	}
	w, facts := f.Retry(merged.ID, bounds)
	return w, facts, nil
}

// refuseQueued handles the backend's refusal of a queued delete. If the delete had several victims, one of them may be the
// cause, so each drained victim is queued again on its own. Unregistered victims are dropped, because the autoscaler asks again
// for those.
func refuseQueued(s Snapshot, n int, why error) []Fact {
	defer s.Deletes.prune()
	d := &s.Deletes[n]
	at, several := d.At, len(d.names((*Victim).queued)) > 1
	again := func(v *Victim) bool { return several && v.queued() && v.kind != fake }
	alone := seq.Filter(d.Victims, func(v Victim) bool { return again(&v) })
	d.drop(again)
	facts := d.dropQueued(s.Env, anyVictim, why)
	for _, victim := range alone {
		s.Deletes = append(s.Deletes, Delete{Operation: pool.Operation{ID: s.Next(s.Now), Stage: api.Queued, At: at}, Victims: []Victim{victim}, Alone: true})
	}
	return facts
}

// expireDeletes looks at the deletes that have been queued for QueueTime or longer. It drops all their victims if the pool is
// paused, halted or no longer scalable. Otherwise it drops only the victims whose Nodes could still take pods when the delete
// was asked for.
func expireDeletes(s Snapshot, late error) (facts []Fact) {
	_, err := s.writable()
	barred := cmp.Or(err, s.CheckPause(s.PausedDown()))
	for n := range s.Deletes {
		if d := &s.Deletes[n]; d.Stage == api.Queued && s.Age(d.At) >= QueueTime {
			facts = append(facts, d.dropQueued(s.Env, func(v *Victim) bool { return barred != nil || !v.drained }, cmp.Or(barred, late))...)
		}
	}
	s.Deletes.prune()
	return facts
}

// DropBackAtWork gives up the waiting deletes whose Nodes can take pods again. It is called after each look at the Nodes,
// because once pods may have landed on a Node, a later cordon does not make it drained.
func DropBackAtWork(s *State) (facts []Fact) {
	if len(s.Deletes) == 0 {
		return nil
	}
	listed := s.ByVM()
	for n := range s.Deletes {
		d := &s.Deletes[n]
		d.drop(func(v *Victim) bool {
			waits := v.queued() || (d.Stage == api.Retrying && !v.gone() && !deleting(listed[v.VM]))
			refusal := v.backAtWork(listed[v.VM])
			if waits && refusal != nil {
				facts = append(facts, v.refused(refusal))
			}
			return waits && refusal != nil
		})
	}
	if len(facts) > 0 {
		keepTargetAboveStaying(s)
		s.Deletes.prune()
	}
	return facts
}

// dropQueued gives up the matching victims that were never sent.
func (d *Delete) dropQueued(env pool.Env, match func(*Victim) bool, why error) []Fact {
	dropped := func(v *Victim) bool { return v.queued() && match(v) }
	names := d.names(dropped)
	if d.drop(dropped); len(d.names((*Victim).queued)) == 0 {
		advance(env, &d.Operation, api.Accepted, "") // any other victims are being deleted already
	}
	if len(names) == 0 {
		return nil
	}
	return []Fact{{Kind: QueuedDeleteDropped, Instances: names, Refusal: why}}
}
