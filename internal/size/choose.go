package size

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/text"
)

// This file turns the nodes that a caller asks to delete into victims.

// NeedsBackend reports whether deleting these nodes takes a reading and a write. It does not if each of them is a placeholder or
// is being deleted already. It fails if a node is surely not in this pool.
func NeedsBackend(s *State, refs []api.NodeRef) (bool, error) {
	accepted, find := s.Deletes.vms((*Victim).acknowledged), s.finder()
	needed := false
	for _, ref := range refs {
		instance, listed := find(ref)
		_, placeholder := PlaceholderPool(idOf(ref))
		// The ID of a Flexible set's VM does not name the set, so only a fresh list can rule it out.
		if !listed && (placeholder || !s.Set.Flexible) {
			if err := checkBelongs(s, ref); err != nil {
				return false, err
			}
		}
		needed = needed || (!placeholder && !accepted[pool.VMOf(instance)])
	}
	return needed, nil
}

// PlanDelete decides on the request as a whole: if one node must stay, all of them do. It needs a live list of the Nodes.
func (f Fresh) PlanDelete(refs []api.NodeRef) (Plan, error) {
	plan, err := planDelete(f.state, refs)
	if plan.Writes() {
		err = cmp.Or(f.state.MayWrite(), awaitRepeat(f.state))
	}
	return plan, cmp.Or(err, f.checkMargin(len(plan.victims)))
}

func planDelete(s Snapshot, refs []api.NodeRef) (Plan, error) {
	bounds, err := s.Scalable()
	if err != nil {
		return Plan{}, err
	}
	victims, err := chooseVictims(s, refs)
	if err == nil && len(victims) > 0 {
		err = cmp.Or(s.CheckPause(s.PausedDown()), checkHalt(s), checkMinimum(s, victims, bounds))
	}
	if err != nil {
		return Plan{}, err
	}
	decrease := placeholdersAmong(s, refs)
	decrease.to = nil // PlanLowering has already written the lower capacity
	return Plan{victims: victims, nodes: refs, decrease: decrease}, nil
}

// Retry checks a superseded or queued delete again, because a Node may have registered or a VM may have gone since. It needs a
// live list of the Nodes. It returns no write if no victim is left, or if one of them cannot be checked now.
func (f Fresh) Retry(operation int64, bounds pool.Bounds) (w *Write, facts []Fact) {
	s := f.state
	d := &s.Deletes[slices.IndexFunc(s.Deletes, func(d Delete) bool { return d.ID == operation })]
	listed, judge, unsure := s.ByVM(), s.judge(), false
	// The Nodes are drained already, so we delete as many as the minimum allows instead of refusing them all.
	for _, victim := range slices.Backward(slices.Clone(d.Victims)) {
		if err := checkMinimum(s, []Victim{victim}, bounds); err != nil && !victim.gone() && !deleting(listed[victim.VM]) {
			d.drop(func(v *Victim) bool { return v.VM == victim.VM })
			facts = append(facts, victim.refused(err))
		}
	}
	d.drop(func(v *Victim) bool {
		refusal := judge.refusal(listed[v.VM], *v)
		switch {
		case v.gone() || deleting(listed[v.VM]) || refusal == nil:
		case fault.Is(refusal, fault.Refused):
			facts = append(facts, v.refused(refusal))
			return true
		default:
			unsure = true
		}
		return false
	})
	keepTargetAboveStaying(s.State)
	names := d.names(func(v *Victim) bool { return !v.gone() && !deleting(listed[v.VM]) })
	if len(names) > 0 && !unsure {
		w = &Write{Delete: names, operation: operation}
	}
	s.Deletes.prune()
	return w, facts
}

func chooseVictims(s Snapshot, refs []api.NodeRef) ([]Victim, error) {
	taken, find, judge := s.Deletes.vms((*Victim).acknowledged), s.finder(), s.judge()
	var victims []Victim
	for _, ref := range refs {
		instance, listed := find(ref)
		switch {
		case !listed && slices.ContainsFunc(s.Nodes.Unlisted, func(n api.UnlistedNode) bool { return n.Phase == api.Pending && means(ref, n) }):
			return nil, fault.New(fault.Unavailable, "the instance of node %q is not listed yet", text.Clip(idOf(ref), 300))
		case !listed:
			if err := checkBelongs(s.State, ref); err != nil {
				return nil, err
			}
		case taken[pool.VMOf(instance)] || deleting(instance):
		default:
			victim := newVictim(instance, ref)
			if err := judge.refusal(instance, victim); err != nil {
				s.Disputed = s.Disputed || (victim.kind == fake && s.Nodes.Proof && judge.outOfSight(instance))
				return nil, cmp.Or(checkNames(s.State, []Victim{victim}), err)
			}
			taken[victim.VM], victims = true, append(victims, victim)
		}
	}
	return victims, checkNames(s.State, victims)
}

func newVictim(instance pool.Instance, ref api.NodeRef) Victim {
	v := Victim{VM: pool.VMOf(instance), kind: healthy, state: asked}
	if instance.State == pool.StateFailed || instance.NeverJoined {
		v.kind = failed
	}
	switch {
	case ref.Fake():
		v.kind = fake
	case ref.Name != "" && !strings.Contains(ref.Name, "/"): // a name with a slash only repeats the providerID
		v.node = strings.ToLower(strings.TrimSpace(ref.Name))
	case len(instance.OtherNodes) == 0:
		v.node = instance.Node.Name // no other Node could be this VM, so the caller means this one
	}
	v.drained = !atWork(instance, v.node)
	return v
}

// finder returns a function that finds a node's instance by its providerID, or by its name if the caller gave no providerID.
func (s *State) finder() func(api.NodeRef) (pool.Instance, bool) {
	known := make(map[pool.Key]pool.Instance, 2*len(s.Instances))
	for _, instance := range s.Instances {
		known[pool.KeyOf(instance.ProviderID)] = instance
		if instance.Node.Name != "" {
			known[pool.KeyOf(instance.Node.Name)] = instance
		}
	}
	return func(ref api.NodeRef) (pool.Instance, bool) {
		instance, ok := known[pool.KeyOf(idOf(ref))]
		return instance, ok
	}
}

// idOf returns the node's providerID, or else its name. The autoscaler names a fake node after its providerID.
func idOf(ref api.NodeRef) string {
	return cmp.Or(ref.ProviderID, ref.Name)
}

func means(ref api.NodeRef, node api.UnlistedNode) bool {
	key := pool.KeyOf(idOf(ref))
	return key == pool.KeyOf(node.ProviderID) || key == pool.KeyOf(node.Node)
}

// checkBelongs refuses a node that has no instance, unless it used to be in this pool. That makes it harmless to repeat a
// delete.
func checkBelongs(s *State, ref api.NodeRef) error {
	key := pool.KeyOf(idOf(ref))
	id, placeholder := PlaceholderPool(idOf(ref))
	unlisted := slices.ContainsFunc(s.Nodes.Unlisted, func(n api.UnlistedNode) bool { return means(ref, n) })
	if (placeholder && id == s.ID) || key.Parent() == pool.KeyOf(s.Set.Resource) || s.Lost(key) || unlisted {
		return nil
	}
	return fault.New(fault.Refused, "node %q is not in pool %s", text.Clip(idOf(ref), 300), s.ID)
}

// checkNames refuses a victim if its Node's name belongs to one instance and its providerID to another.
func checkNames(s *State, victims []Victim) error {
	byNode := map[string][]Victim{}
	for _, victim := range victims {
		if victim.node != "" {
			byNode[victim.node] = append(byNode[victim.node], victim)
		}
	}
	for n, names := range nodes.Named(&s.Inventory, slices.Sorted(maps.Keys(byNode))) {
		for _, name := range names {
			for _, victim := range byNode[name] {
				if instance := s.Instances[n]; victim.VM != pool.VMOf(instance) {
					return fault.New(fault.Refused, "the providerID of node %q means instance %s, but its name means instance %s", text.Clip(name, 300), victim.Name, instance.Name)
				}
			}
		}
	}
	return nil
}

// PlanDeleteDeallocated deletes deallocated instances that nobody has drained. It needs a live list of the Nodes.
func (f Fresh) PlanDeleteDeallocated(instances []pool.Instance) (plan Plan, _ error) {
	judge := f.state.judge()
	for _, i := range instances {
		victim := Victim{VM: pool.VMOf(i), kind: deallocated, state: asked}
		if err := judge.refusal(i, victim); err != nil {
			return Plan{}, err
		}
		plan.victims = append(plan.victims, victim)
	}
	return plan, checkLastInstance(f.state, plan.victims)
}
