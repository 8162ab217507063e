package pace

import "time"

const (
	// ResizeRefill is how long Azure's bucket for changing one set's capacity takes to gain a call.
	ResizeRefill = 15 * time.Second
	// budgetReserve is how many calls a read that no event asked for must leave in the budget, to keep room for those that events ask for.
	budgetReserve = 5
)

// listRate is Azure's limit on listing one set's VMs. We share it with everyone else who lists them.
func listRate() Rate { return Rate{Burst: 30, Refill: 6 * time.Second} }

// budgetRate is the half of that limit which our background reads may use.
func budgetRate() Rate { return Rate{Burst: 15, Refill: 12 * time.Second} }

// SerialWriteRate limits our writes to one agent pool. AKS allows a burst of 20 and then one a minute. We take only half of the
// burst, because AKS's replies do not say how many calls are left, and upgrades and people use the same limit.
func SerialWriteRate() Rate { return Rate{Burst: 10, Refill: time.Minute} }

// SharedThrottle wraps a Throttled error whose limit is shared by all the pools of a backend, as a subscription's is.
type SharedThrottle struct{ Err error }

func (s SharedThrottle) Error() string { return s.Err.Error() }
func (s SharedThrottle) Unwrap() error { return s.Err }

// ChargeList updates our estimate of Azure's rate limit after a list of this many pages. If the backend did not say how many calls
// remain, a list of one page is not counted. Backends that have no such limit always report one page, and must not be slowed
// down.
func (s *Schedule) ChargeList(now time.Time, pages int, remaining *int) {
	switch rate := listRate(); {
	case remaining != nil:
		s.Lists = Bucket{}
		s.Lists.Take(now, rate, rate.Burst-*remaining)
	case pages > 1:
		s.Lists.Take(now, rate, pages)
		s.Lists.forgiveDebt(rate)
	}
}

// UntilList is how long it takes until Azure's bucket has room for a whole list of this many pages.
func (s *Schedule) UntilList(now time.Time, pages int) time.Duration {
	return s.Lists.Wait(now, listRate(), max(pages, 1))
}

// untilBudget is how long it takes until the budget has room for a whole reading, and for the reserve besides.
func (s *Schedule) untilBudget(now time.Time, reserve int) time.Duration {
	return s.Budget.Wait(now, budgetRate(), max(s.Cost, 1)+reserve)
}
