package pace

import (
	"time"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
)

// LeaseTime is how long a lease lasts unless it is renewed, and so how long a dead holder keeps others waiting.
const LeaseTime = 15 * time.Second

// Lease is the right to read something and store the result. Leases are numbered, and only the latest is valid. So an older
// reading never replaces a newer one, and no clocks need to agree. The number 0 means no lease.
type Lease int64

// Acquire takes the lease for a read that Admit has allowed, and charges the read's first call.
func (s *Schedule) Acquire(now time.Time, cause Cause) Lease {
	s.Latest, s.Linger, s.ParentRead = s.Latest+1, pool.Timer{}, pool.Timer{}
	s.Wanted, s.Urgent, s.Term, s.ForRequest = false, false, pool.StartTimer(now, LeaseTime), cause.Scales()
	if s.Budget.Take(now, budgetRate(), 1); !cause.Scales() {
		s.Budget.forgiveDebt(budgetRate())
		s.SetReads.Take(now, budgetRate(), 1)
		s.SetReads.forgiveDebt(budgetRate())
	}
	s.SetWanted = false
	return s.Latest
}

// Scaling reports whether a scaling request holds the lease.
func (s *Schedule) Scaling(now time.Time) bool {
	return s.ForRequest && s.Term.Left(now) > 0
}

// Renew gives a lease its full time again.
func (s *Schedule) Renew(now time.Time, lease Lease) {
	if lease == s.Latest {
		s.Term = pool.StartTimer(now, LeaseTime)
	}
}

// Release gives a lease back.
func (s *Schedule) Release(lease Lease) {
	if lease == s.Latest {
		s.Latest++
		s.Term, s.ForRequest = pool.Timer{}, false
	}
}

// Revoke ends whatever lease is held, so that its reading is thrown away, and asks for a new reading.
func (s *Schedule) Revoke() {
	s.Release(s.Latest)
	s.Wanted = true
}

// Finish charges the budget for a reading that took cost calls, and reports whether the reading may be stored. A scaling request
// keeps its lease, because it still has to write.
func (s *Schedule) Finish(lease Lease, cost int) bool {
	if s.charge(lease, cost); lease != s.Latest {
		return false
	}
	s.Cost, s.Fault, s.RetryAfter = cost, "", RetryAfter{}
	if !s.ForRequest {
		s.Release(lease)
	}
	return true
}

// SkipList ends a read that fetched only the set, and reports whether the lease is still valid. Azure limits that call
// separately, so the call that Acquire took from the budget is refunded. If a read was wanted before the lease was acquired, it
// is still wanted.
func (s *Schedule) SkipList(lease Lease, before Schedule) bool {
	s.charge(lease, 0)
	s.Wanted, s.Urgent = s.Wanted || before.NeedsRead(), s.Urgent || before.Urgent
	return lease == s.Latest
}

// Fail charges the budget for a reading that took cost calls and failed, and asks for another after a back-off.
func (s *Schedule) Fail(now time.Time, lease Lease, cost int, err error) {
	s.charge(lease, max(cost, 1))
	s.Cost = max(s.Cost, cost)
	if fault.Is(err, fault.Throttled) && cost > 0 && s.Cost > 1 {
		// After a Retry-After there is room for one call only, and a list of many pages would fail again.
		s.ChargeList(now, cost, new(0))
	}
	s.RetryAfter.Obey(now, err)
	if lease == s.Latest {
		s.Release(lease)
		s.BackOff(now, s.Fault == "")
		s.Want()
		s.Note(now, err)
	}
}

// charge takes a reading's calls from the budget, less the one that Acquire has taken. They count even if the reading is thrown
// away.
func (s *Schedule) charge(lease Lease, cost int) {
	if s.Budget.Take(s.Budget.From, budgetRate(), cost-1); s.ForRequest && lease == s.Latest && cost > 0 {
		// Requests may use up the budget, but they leave no debt, which could stop the background reads for a long time.
		s.Budget.forgiveDebt(budgetRate())
	}
}
