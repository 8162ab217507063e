package pace

import "time"

// The budget allows a list of a large set's instances only every minute or two. Azure limits reads of the set
// itself separately. So while an event waits for the list, a pass reads only the set, which gives its size and tags.

// WantSet asks for a read of only the set, unless the list has just one page or the events have been seen before. Call it before
// Want, which marks the events as seen.
func (s *Schedule) WantSet(events ...string) {
	s.SetWanted = s.SetWanted || (s.Cost > 1 && len(s.unseen(events)) > 0)
}

// UntilSetRead is how long a read of only the set must wait. It leaves one call for the read that precedes a list.
func (s *Schedule) UntilSetRead(now time.Time) time.Duration {
	return max(s.RetryAfter.Left(now), s.Term.Left(now), s.ParentRead.Left(now), s.SetReads.Wait(now, budgetRate(), 2))
}

// AcquireForSet takes the lease for a read of only the set. It returns 0 if none is wanted or allowed now.
func (s *Schedule) AcquireForSet(now time.Time, cause Cause) Lease {
	if !s.SetWanted || (cause != Event && cause != Recheck) || s.UntilSetRead(now) > 0 {
		return 0
	}
	before := *s
	lease := s.Acquire(now, cause)
	// Acquire forgives the budget's debt and ends the wait for more Nodes. Both must still delay the list.
	s.Budget, s.Linger = before.Budget, before.Linger
	s.Budget.Take(now, budgetRate(), 1) // SkipList refunds this call
	return lease
}
