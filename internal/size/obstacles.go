package size

import (
	"fmt"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

const (
	// SlowDeleteTime is how long a delete may take before it is an obstacle.
	SlowDeleteTime = 15 * time.Minute
)

// Obstacles are what keeps a pool from growing or shrinking. The lists are of instance names.
type Obstacles struct {
	SlowDeletes   []string
	OutOfSight    []string // a caller asked to delete them as unregistered, but they may serve another cluster
	IdleAtMinimum []string // they do not work, and the instances that do are all needed for the minimum
	InTheWay      []string // a controller creates no new instance until these are gone
}

// FindObstacles returns the obstacles that the pool has now.
func FindObstacles(s Snapshot, bounds pool.Bounds) Obstacles {
	slow := seq.Filter(s.Deletes, func(d Delete) bool { return s.Age(d.At) > SlowDeleteTime }).vms((*Victim).acknowledged)
	o := Obstacles{
		SlowDeletes: instanceNames(s.State, func(i pool.Instance) bool {
			return slow[pool.VMOf(i)] || (deleting(i) && stateAge(i, s.Now) > SlowDeleteTime)
		}),
		IdleAtMinimum: idleAtMinimum(s, bounds),
	}
	if s.Disputed {
		o.OutOfSight = instanceNames(s.State, s.judge().outOfSight)
	}
	if AwaitsController(s) {
		o.InTheWay = instanceNames(s.State, deleting)
	}
	return o
}

func instanceNames(s *State, match func(pool.Instance) bool) []string {
	var names []string
	for _, instance := range s.Instances {
		if match(instance) {
			names = append(names, instance.Name)
		}
	}
	return names
}

// Live counts the instances that have not failed and are not being deleted. A correct capacity always includes them, whereas
// Azure may or may not count the others.
func (s *State) Live() int {
	return seq.Count(s.Instances, live)
}

// Disagreement says why the capacity that was read cannot be trusted. It is empty if it can.
func (s Snapshot) Disagreement() string {
	// The list can be older than the capacity, and then it still includes our victims.
	victims := s.Deletes.vms(sentVictim)
	listed := seq.Count(s.Instances, func(i pool.Instance) bool { return live(i) && !victims[pool.VMOf(i)] })
	switch {
	case s.Set.Capacity == nil:
		return fmt.Sprintf("the set was read without a capacity; %d is the last known", s.Capacity)
	case listed > s.latestCapacity() && !s.Traits().Replaces: // a controller's rollout may have more for a while
		return fmt.Sprintf("the capacity is %d, but %d instances are listed", s.latestCapacity(), listed)
	}
	return ""
}

// CapacityLooksWrong reports whether a set was read without a capacity, or with a capacity that has suddenly become 0. Azure has returned
// both by mistake.
func CapacityLooksWrong(s *State, set pool.Set) bool {
	return !set.Excluded && (set.Capacity == nil || (*set.Capacity == 0 && set.Busy && s.latestCapacity() > 0))
}

// StoppedInTheWay names the stopped instances if they keep the pool from growing. They do if the pool is full. They also do if
// there are so many that the autoscaler skips the pool, which by default it does when more than 3 Nodes and more than 45% are
// not Ready.
func StoppedInTheWay(s *State, full bool) (names []string) {
	for n, phase := range s.Phases() {
		if phase == api.Stopped {
			names = append(names, s.Instances[n].Name)
		}
	}
	if unhealthy := len(names) > 3 && 100*len(names) > 45*s.Expected(); full || unhealthy {
		return names
	}
	return nil
}
