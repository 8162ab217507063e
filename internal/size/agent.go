package size

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

// A scale set of AKS is written through its agent pool. The sums in rules.go hold for its count as for
// a capacity, and go by the set and its list: the count that AKS shows may be a goal that nothing has reached.
// What differs is when to write:
//
//   - AKS runs one operation on a pool at a time, so a write waits for its turn.
//   - A write reconciles the whole pool, and can resume a failed upgrade. So while one is unfinished, a hold keeps us from writing at all.
//   - The set follows the agent pool only later, so until an operation has ended the set proves nothing about it.

// slowTime is how long an operation may run before nothing more is queued behind it. A scale-up takes 2 to 5 minutes,
// but one that lacks hardware can take an hour.
const slowTime = 10 * time.Minute

// graceTime is how long a brief hold is kept from the autoscaler. Requests queue meanwhile, whereas a raised
// minimum would make it start every Node's unneeded time again.
const graceTime = 2 * time.Minute

// Hold is the reason to leave the pool alone, if there is one.
func (s *State) Hold(env pool.Env) pool.Hold {
	switch agent := s.Set.Agent; {
	case agent.Hold.Why != "" && !agent.Hold.Brief:
		return agent.Hold
	case agent.Failure != nil && s.Outdated:
		return pool.Hold{Why: fmt.Sprintf("its agent pool has failed with %s, part way to a new node image, and a write would resume that; %s", agent.Failure.Code, pool.FinishUpgrade)}
	case agent.Busy && env.Age(s.BusySince) >= slowTime:
		return pool.Hold{Why: fmt.Sprintf("AKS has been running one operation on its agent pool for over %.0f minutes", slowTime.Minutes()), Brief: true}
	case env.Age(s.BusySince) < graceTime || (agent.Busy && s.writing()): // AKS has no fixed word for our own operations
		return pool.Hold{}
	default:
		return agent.Hold
	}
}

// followAgent comes before the state takes in a new look at the agent pool.
func (s *State) followAgent(env pool.Env, agent pool.AgentPool) {
	last := s.Set.Agent
	s.WasAutoscaled = agent.Unread && (s.WasAutoscaled || last.Autoscaled)
	s.WasDeallocating = agent.Unread && (s.WasDeallocating || last.Deallocates)
	s.WasSystem = agent.Unread && (s.WasSystem || last.System)
	switch {
	case agent.Unread && last.Unread:
	case agent.Unread && last.Exists() && s.Hold(env).Why == "":
		s.BusySince = env.Now
	case !agent.Busy: // a pool that was held, or never read, gets no grace
		s.BusySince = time.Time{}
	case s.BusySince.IsZero() || agent.ETag != last.ETag:
		s.BusySince = env.Now
	}
}

// Halted reports whether the pool has a hold that is not worth waiting for.
func (s *State) Halted(env pool.Env) bool {
	hold := s.Hold(env)
	return hold.Why != "" && !hold.Brief
}

func (s *State) checkHalt(env pool.Env) error {
	if !s.Halted(env) {
		return nil
	}
	return fault.New(fault.Refused, "pool %s is left alone: %s", s.ID, s.Hold(env).Why)
}

// writable is Scalable, and also refuses during a halt.
func (s *State) writable(env pool.Env) (pool.Bounds, error) {
	bounds, err := s.Scalable(env.Policy)
	return bounds, cmp.Or(err, s.checkHalt(env))
}

// AwaitTurn is why nothing can be written to the agent pool now, or nil.
func (s *State) AwaitTurn(env pool.Env) error {
	switch hold := s.Hold(env); {
	case hold.Why != "" || s.Set.Agent.Unread:
		return NotNow("pool %s is left alone for now: %s", s.ID, cmp.Or(hold.Why, s.Set.Agent.Hold.Why))
	case s.Set.Agent.Busy || s.writing():
		return NotNow("AKS runs one operation at a time on pool %s, and one is under way", s.ID)
	}
	return nil
}

// awaitTurnToGrow also lets the deletes that were queued earlier have one try first. Else a stream of increases would outlast them.
func (s *State) awaitTurnToGrow(env pool.Env) error {
	asked := env.Now
	if len(s.Queued) > 0 {
		asked = s.Queued[0].QueuedAt
	}
	earlier := func(d Delete) bool {
		return d.Stage == api.Queued && d.Failure == nil && !d.Alone && d.At.Before(asked)
	}
	if s.Set.Agent.Exists() && !s.ClusterDown() && s.PausedDown(env) == nil && slices.ContainsFunc(s.Deletes, earlier) {
		return NotNow("a delete on pool %s was queued first", s.ID)
	}
	return s.AwaitTurn(env)
}

// writing reports whether a write of ours to the agent pool may still be running.
func (s *State) writing() bool {
	running := func(d Delete) bool { return d.Stage == api.Sent || d.Token != "" }
	return s.Set.Agent.Exists() && (len(s.Increases) > 0 || slices.ContainsFunc(s.Deletes, running))
}

// veiled reports whether AKS may be doing something that the set does not show yet.
func (s *State) veiled() bool {
	return s.Set.Agent.Busy || s.Set.Agent.Unread
}

// etag is the one that a write must match.
func (s *State) etag() string {
	if s.Set.Agent.Exists() {
		return s.Set.Agent.ETag
	}
	return s.Set.ETag
}

// outdates reports whether the reading shows all that a write which was decided on this ETag will ever do to the capacity.
func (s *State) outdates(etag string) bool {
	return s.etag() != etag && !s.veiled()
}

// checkLastMachine refuses to empty a System pool, even of instances that do not work.
func (s *State) checkLastMachine(victims []Victim) error {
	if !s.Set.Agent.System || len(victims) == 0 {
		return nil
	}
	going := append(Deletes{{Victims: victims}}, s.Deletes...).vms(anyVictim)
	if slices.ContainsFunc(s.Instances, func(i pool.Instance) bool { return !deleting(i) && !going[pool.VMOf(i)] }) {
		return nil
	}
	return fault.New(fault.Refused, "pool %s is a System pool, which AKS keeps at 1 or more", s.ID)
}

// Parked returns the deallocated instances that AKS keeps outside its count. A higher count starts them first.
func (s *State) Parked() []pool.Instance {
	if !s.Set.Agent.Deallocates && !s.WasDeallocating {
		return nil
	}
	return seq.Filter(s.Instances, func(i pool.Instance) bool { return i.Deallocated && live(i) })
}

// failedParked counts the deallocated members that have failed, as one does that cannot start.
// Nobody knows whether AKS's count leaves those out.
func (s *State) failedParked(env pool.Env) int {
	if !s.Set.Agent.Deallocates {
		return 0
	}
	least, _ := s.members(env)
	return min(max(0, least-s.Live()), seq.Count(s.Instances, func(i pool.Instance) bool { return i.Deallocated && i.State == pool.StateFailed }))
}

// Doomed returns the deallocated instances that AKS replaces, disks and all, at the next write of the count.
func (s *State) Doomed() []pool.Instance {
	if agent := s.Set.Agent; !agent.Exists() || agent.Unread || agent.Deallocates {
		return nil
	}
	return seq.Filter(s.Instances, func(i pool.Instance) bool { return i.Deallocated && !deleting(i) })
}

// parkedInstead reports whether AKS has deallocated all that is left of a delete which it has finished.
func (s *State) parkedInstead(d *Delete) bool {
	parked := s.Parked()
	other := func(v *Victim) bool {
		return !v.gone() && !slices.ContainsFunc(parked, func(i pool.Instance) bool { return pool.VMOf(i) == v.VM })
	}
	return len(parked) > 0 && len(d.names(other)) == 0
}
