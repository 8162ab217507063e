package size

import (
	"cmp"
	"slices"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

// Once we have acknowledged a delete, the autoscaler never takes its taint off that Node. So if the delete is later dropped,
// refused or fails, we take the taint off. Otherwise the next pod would get a new VM while that one stands idle.

// Drained is a Node whose delete has been acknowledged.
type Drained struct {
	Node     string    `json:"node"`
	Instance pool.Key  `json:"instance"`
	Stays    bool      `json:"stays,omitempty"` // its instance still exists, and nobody is deleting it
	At       time.Time `json:"at"`              // when Stays last changed, or else when the delete was acknowledged
}

// noteAcknowledged records the Nodes of a delete that succeeds. FollowDrained finds most of them through their victims, but
// three sorts have no victim of their own: a second Node of the same VM, a Node whose instance was already being deleted, and
// one whose instance seems to be gone.
func noteAcknowledged(s Snapshot, refs []api.NodeRef) {
	find, going := s.finder(), goingInstances(s.State)
	for _, ref := range refs {
		instance, listed := find(ref)
		if key := pool.KeyOf(cmp.Or(instance.ProviderID, ref.ProviderID)); !listed || going[key] {
			noteDrained(s, newVictim(instance, ref).node, key)
		}
	}
}

func noteDrained(s Snapshot, node string, instance pool.Key) {
	if node != "" && !slices.ContainsFunc(s.Drained, func(d Drained) bool { return d.Node == node && d.Instance == instance }) {
		s.Drained = append(s.Drained, Drained{Node: node, Instance: instance, At: s.Now})
	}
}

// goingInstances reports, for each listed instance, whether anyone is deleting it.
func goingInstances(s *State) map[pool.Key]bool {
	going, victims := make(map[pool.Key]bool, len(s.Instances)), s.Deletes.vms(anyVictim)
	for _, i := range s.Instances {
		going[pool.KeyOf(i.ProviderID)] = deleting(i) || victims[pool.VMOf(i)]
	}
	return going
}

// FollowDrained updates the list of drained Nodes, and is called before and after each decision. It looks only at what has
// become of the instances, so a rule that drops a delete cannot forget its Node.
func FollowDrained(s Snapshot) {
	if len(s.Deletes)+len(s.Drained) == 0 {
		return
	}
	listed, going := s.ByVM(), goingInstances(s.State)
	for _, v := range s.Deletes.victims(func(v *Victim) bool { return v.acknowledged() && !v.gone() }) {
		noteDrained(s, v.node, pool.KeyOf(listed[v.VM].ProviderID))
	}
	for n, d := range s.Drained {
		leaves, isListed := going[d.Instance]
		if stays := (isListed && !leaves) || s.Set.Excluded; stays != d.Stays {
			s.Drained[n].Stays, s.Drained[n].At = stays, s.Now
		}
	}
	s.Drained = slices.DeleteFunc(s.Drained, func(d Drained) bool {
		_, isListed := going[d.Instance]
		return !isListed && !d.Stays && (s.Gone || s.ListedAt.After(d.At))
	})
}

// leaveDrained is called when a pool leaves our scope. It forgets the Nodes whose deletes the backend has begun, since those
// will finish without us.
func leaveDrained(s Snapshot) {
	begun := map[pool.Key]bool{}
	for _, i := range append(s.leaving(), seq.Filter(s.Instances, deleting)...) {
		begun[pool.KeyOf(i.ProviderID)] = true
	}
	s.Drained = slices.DeleteFunc(s.Drained, func(d Drained) bool { return begun[d.Instance] })
}

// ToUncordon returns the drained Nodes that should take pods again. During a dry run it returns none, and they stay on the list.
func ToUncordon(s Snapshot) []Drained {
	return seq.Filter(s.Drained, func(d Drained) bool { return d.Stays && !s.Preview })
}

// Uncordoned notes that these Nodes can take pods again.
func Uncordoned(s *State, done []Drained) {
	s.Drained = slices.DeleteFunc(s.Drained, func(d Drained) bool {
		return slices.ContainsFunc(done, func(given Drained) bool { return given.Node == d.Node && given.At.Equal(d.At) })
	})
}
