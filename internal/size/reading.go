package size

import (
	"time"

	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

// Observe updates the state from a whole reading.
func Observe(s Snapshot, reading pool.Reading) (Fresh, []Fact) {
	if reading.Set.Excluded {
		leaveDrained(s)
	}
	if reading.Set.Excluded || reading.Set.UID != s.Set.UID {
		forget(s)
	}
	if reading.Set.Excluded {
		s.Set, s.Gone = reading.Set, false
		return Fresh{state: s}, nil
	}
	before, awaited := s.latestCapacity(), seq.Count(s.Placeholders, Placeholder.pending)
	listed, shrinking := len(s.Instances), onlyShrinks(s, reading.Set)
	arrived, left := replaceInstances(s, withoutSpares(s, reading.Set, reading.Instances))
	if awaited > len(arrived) && reading.Set.ETag != s.ListedETag && !traitsOf(s, reading.Set).Replaces {
		s.ShrankAt = s.Now // someone may have deleted a new VM before any list showed it
	}
	takeSet(s, reading.Set)
	s.ListedAt, s.NoShrink, s.ListedETag = s.Now, reading.NoShrink, reading.Set.ETag
	s.Outdated = reading.Outdated && reading.Set.ImageVersion != s.WrittenImage // VMs that were outdated at our last write do not mean that an upgrade has begun

	facts := settleUnanswered(s, len(arrived) > awaited)
	facts = append(facts, settleDeletes(s, reading.Progress)...)
	// This is what the capacity would be if only others had added and removed instances. If it is lower, the difference comes from
	// our deletes.
	withoutOurs := before + max(0, len(arrived)-awaited) - left.healthy
	facts = append(facts, attributeDrop(s, withoutOurs-s.latestCapacity())...)

	restored := restorePlaceholders(s, arrived)
	fillPlaceholders(s, arrived)
	if !s.Traits().Replaces {
		s.Unwanted += max(0, left.unlisted-restored) // a scale set does not replace an instance that is lost
	}
	facts = append(facts, settleIncreases(s, reading.Progress)...)
	if len(arrived) > 0 || !shrinking {
		timeStability(s, len(arrived) > 0 || len(s.Instances) != listed)
	}
	fitPlaceholders(s)
	return Fresh{state: s}, facts
}

// UpdateSet updates the state from a set that was read without its instances.
func UpdateSet(s Snapshot, set pool.Set) []Fact {
	before := s.latestCapacity()
	takeSet(s, set)
	if drop := before - s.latestCapacity(); drop > 0 {
		return attributeDrop(s, drop)
	}
	return nil
}

// ObserveGone updates the state after the backend has said that the set does not exist.
func ObserveGone(s Snapshot) {
	replaceInstances(s, nil)
	forget(s)
	s.Gone, s.ObservedAt = true, s.Now
}

func takeSet(s Snapshot, set pool.Set) {
	shrinking := onlyShrinks(s, set)
	switch {
	case set.Capacity != nil:
		// A capacity that has risen was written by someone, so new VMs may fill the places of our victims. The same may be true for the
		// victims that are gone if the ETag has changed and the capacity has not dropped.
		rose, stayed := *set.Capacity > s.latestCapacity(), *set.Capacity == s.Capacity && set.ETag != s.Set.ETag
		tell(s.Deletes.counted(func(v *Victim) bool { return rose || (stayed && v.gone()) }), capacityWritten)
		s.Capacity = max(0, *set.Capacity)
	case !s.Visible():
		s.Capacity = len(s.Instances)
	}
	if !s.Set.Same(set) && !shrinking {
		s.StableSince = time.Time{}
	}
	if s.Kinds.Of(set) != s.Kind() {
		s.Kinds.Reset()
	}
	s.Kinds.Of(set).BeforeReading(s, set)
	s.Set, s.Gone, s.ObservedAt = set, false, s.Now
	for n := range s.Increases {
		increase := &s.Increases[n]
		if increase.accepted() && set.Capacity != nil && (outdates(s, increase.ETag) || s.Capacity >= increase.To) {
			increase.Reflected = true
		}
	}
}

// forget drops the state that belonged to the pool's set. It is called when that set is deleted, is replaced or leaves our
// scope.
func forget(s Snapshot) {
	s.Capacity, s.Unwanted, s.ListedAt, s.NoShrink = 0, 0, time.Time{}, ""
	s.Instances, s.Increases, s.Deletes, s.Placeholders, s.Queued = nil, nil, nil, nil, nil
	s.Outdated, s.StableSince = false, time.Time{}
	s.Kinds.Reset()
}
