package size

import (
	"encoding/json"
	"slices"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
)

const (
	maxDeleteRetries = 5
	// retryTime is how long a superseded delete may wait to be accepted again.
	retryTime = 15 * time.Minute
)

// Delete is one request to the backend to delete some instances.
type Delete struct {
	pool.Operation
	Victims []Victim     `json:"victims"`
	Retries int          `json:"retries,omitempty"`
	Alone   bool         `json:"alone,omitempty"`   // the backend rejected it together with others, so it is not merged again
	Failure *api.Failure `json:"failure,omitempty"` // why its last try got no answer
}

// UnmarshalJSON reads the stored format.
func (d *Delete) UnmarshalJSON(data []byte) error {
	var stored struct {
		pool.Operation
		Victims []storedVictim `json:"victims"`
		Retries int            `json:"retries"`
		Alone   bool           `json:"alone"`
		Failure *api.Failure   `json:"failure"`
	}
	err := json.Unmarshal(data, &stored)
	*d = Delete{Operation: stored.Operation, Retries: stored.Retries, Alone: stored.Alone, Failure: stored.Failure}
	for _, victim := range stored.Victims {
		d.Victims = append(d.Victims, victim.victim(d.Stage != api.Sent))
	}
	return err
}

// Names lists the victims that are still there.
func (d *Delete) Names() []string {
	return d.names(func(v *Victim) bool { return !v.gone() })
}

func (d *Delete) names(match func(*Victim) bool) []string {
	var names []string
	for _, victim := range (Deletes{*d}).victims(match) {
		names = append(names, victim.Name)
	}
	return names
}

func (d *Delete) drop(match func(*Victim) bool) {
	d.Victims = slices.DeleteFunc(d.Victims, func(v Victim) bool { return match(&v) })
}

// undo ends a delete that has failed. The victims that still exist count toward the pool's size again.
func (d *Delete) undo(env pool.Env, failure *api.Failure) (facts []Fact) {
	if names := d.Names(); len(names) > 0 {
		facts = []Fact{{Kind: DeleteFailed, Instances: names, Failure: failure}}
	}
	d.drop(func(v *Victim) bool { return !v.gone() })
	advance(env, &d.Operation, api.Finished, "")
	return facts
}

// Deletes are a pool's deletes that are not settled yet. No instance is a victim in more than one of them.
type Deletes []Delete

func (ds Deletes) victims(match func(*Victim) bool) []*Victim {
	var victims []*Victim
	for _, d := range ds {
		for n := range d.Victims {
			if victim := &d.Victims[n]; match(victim) {
				victims = append(victims, victim)
			}
		}
	}
	return victims
}

// VMs returns every victim.
func (ds Deletes) VMs() map[pool.VM]bool {
	return ds.vms(anyVictim)
}

func (ds Deletes) vms(match func(*Victim) bool) map[pool.VM]bool {
	vms := map[pool.VM]bool{}
	for _, victim := range ds.victims(match) {
		vms[victim.VM] = true
	}
	return vms
}

// counted returns the matching victims that the capacity still counts.
func (ds Deletes) counted(match func(*Victim) bool) []*Victim {
	return ds.victims(func(v *Victim) bool { return v.counted() && match(v) })
}

// uncount notes that the capacity has dropped for up to n matching victims, and returns how many it found.
func (ds Deletes) uncount(n int, match func(*Victim) bool) int {
	victims := ds.counted(func(v *Victim) bool { return sentVictim(v) && match(v) })
	victims = victims[:min(max(n, 0), len(victims))]
	tell(victims, capacityDropped)
	return len(victims)
}

func tell(victims []*Victim, n news) {
	for _, victim := range victims {
		victim.hear(n)
	}
}

// prune forgets each victim that is gone and no longer counted, and each delete that has no victims left.
func (ds *Deletes) prune() {
	for n := range *ds {
		(*ds)[n].drop(func(v *Victim) bool { return v.state == goneUncounted })
	}
	*ds = slices.DeleteFunc(*ds, func(d Delete) bool { return len(d.Victims) == 0 })
}

// addDelete records a new delete. If an earlier delete of the same victims got no answer, the new one takes them over.
func addDelete(s Snapshot, stage api.Stage, victims []Victim) *Delete {
	d := Delete{Operation: pool.Operation{ID: s.Next(s.Now), Stage: stage, At: s.Now}, Victims: victims}
	taken := Deletes{d}.vms(anyVictim)
	for n := range s.Deletes {
		s.Deletes[n].drop(func(v *Victim) bool { return taken[v.VM] })
	}
	s.Deletes.prune()
	s.Deletes = append(s.Deletes, d)
	return &s.Deletes[len(s.Deletes)-1]
}

func answerDelete(s Snapshot, n int, token string, err error) (facts []Fact) {
	switch d := &s.Deletes[n]; {
	case err == nil:
		facts = acceptDelete(s, d, token)
	case d.Stage == api.Sent:
		s.Deletes = slices.Delete(s.Deletes, n, n+1)
	case MayQueue(err) || fault.Is(err, fault.Throttled): // it stays as it is, and is sent again later
	case d.Stage == api.Queued:
		facts = refuseQueued(s, n, err)
	case fault.Is(err, fault.Rejected): // the backend has rejected the resend of a superseded delete
		facts = d.undo(s.Env, failureOf(err))
		keepTargetAboveStaying(s.State)
		s.Deletes.prune()
	}
	return facts
}

func acceptDelete(s Snapshot, d *Delete, token string) (facts []Fact) {
	names := d.names(anyVictim)
	if d.Stage == api.Sent || d.Stage == api.Queued {
		facts = []Fact{{Kind: DeleteAccepted, Instances: names}}
	}
	if d.Stage == api.Retrying {
		d.Retries++
	}
	advance(s.Env, &d.Operation, api.Accepted, token)
	tell(Deletes{*d}.victims(anyVictim), deleteAccepted)
	// A running increase gets a placeholder back when one of its instances vanishes. That must not happen when we delete the
	// instance ourselves.
	for n := range s.Increases {
		s.Increases[n].Arrived = slices.DeleteFunc(s.Increases[n].Arrived, func(name string) bool { return slices.Contains(names, name) })
	}
	return facts
}

// settleDeletes advances each delete according to what a reading shows.
func settleDeletes(s Snapshot, progress map[int64]pool.Progress) (facts []Fact) {
	if len(s.Deletes) == 0 {
		return nil
	}
	listed := s.ByVM()
	for _, victim := range s.Deletes.victims(anyVictim) {
		_, ok := listed[victim.VM]
		victim.seen(s.Env, ok)
		switch instance := listed[victim.VM]; {
		case !victim.queued():
		case deleting(instance):
			victim.hear(deleteAccepted) // we must have sent it, and then crashed or got no answer
		case instance.State == pool.StateFailed && victim.healthy():
			victim.kind = failed
		}
	}
	untouched := func(v *Victim) bool { return !v.gone() && !deleting(listed[v.VM]) }
	for n := range s.Deletes {
		d := &s.Deletes[n]
		left := len(d.names(untouched))
		overdue := d.Token == "" && s.Age(d.At) > doubtTime && !s.Traits().InFlux
		if d.Stage == api.Retrying {
			overdue = s.Age(d.At) > retryTime
		}
		switch outcome := progress[d.ID]; {
		case d.Stage == api.Sent && left < len(d.Victims):
			d.drop(untouched) // it got no answer, but the list shows that it arrived
			facts = append(facts, acceptDelete(s, d, "")...)
		case d.Stage == api.Sent && overdue:
			d.Victims = nil // its caller saw an error and may have put the Node back to work, so it is never sent again
		case d.Stage == api.Queued && len(d.names((*Victim).queued)) == 0:
			facts = append(facts, acceptDelete(s, d, "")...)
		case d.Stage == api.Sent || d.Stage == api.Queued:
		case outcome.Status == pool.Succeeded && parkedInstead(s, d):
			facts = append(facts, d.undo(s.Env, pool.NewFailure("NotDeleted", "the instance was only deallocated; set the pool's scale-down mode to Delete"))...)
		case len(d.Names()) == 0 || outcome.Status == pool.Succeeded:
			advance(s.Env, &d.Operation, api.Finished, "")
		case outcome.Status == pool.Superseded && d.Retries < maxDeleteRetries:
			advance(s.Env, &d.Operation, api.Retrying, "")
		case outcome.Status == pool.Superseded || outcome.Status == pool.Aborted:
			facts = append(facts, d.undo(s.Env, outcome.Failure)...)
		case outcome.Status == pool.Forgotten:
			d.Token, d.Outcome = "", pool.Outcome{}
		case overdue && left > 0:
			facts = append(facts, d.undo(s.Env, pool.NewFailure("NotDeleted", "the instance is still there, and nothing is deleting it"))...)
		}
	}
	s.Deletes.prune()
	return facts
}
