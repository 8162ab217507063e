package pace

import "time"

const (
	// ResizeRefill is how long Azure's bucket for changing one set's capacity takes to gain a call.
	ResizeRefill = 15 * time.Second
	// budgetReserve is how many calls a read that nobody asked for must leave for the reads that events ask for.
	budgetReserve = 5
)

// listRate is Azure's limit on listing one set's VMs. We share it with everyone else who lists them.
func listRate() Rate { return Rate{Burst: 30, Refill: 6 * time.Second} }

// budgetRate is the half of that limit which our background reads may use.
func budgetRate() Rate { return Rate{Burst: 15, Refill: 12 * time.Second} }

// SerialWriteRate is half of AKS's limit on writing one agent pool, which is 20 calls and then one a minute.
// Its replies do not say how many are left, and upgrades and people use the same limit.
func SerialWriteRate() Rate { return Rate{Burst: 10, Refill: time.Minute} }

// SharedThrottle wraps a Throttled error whose limit is shared by all the pools of a backend, as a subscription's is.
type SharedThrottle struct{ Err error }

func (s SharedThrottle) Error() string { return s.Err.Error() }
func (s SharedThrottle) Unwrap() error { return s.Err }

// Listed updates our estimate of Azure's bucket after a list of this many pages. If the backend did not say how many calls
// remain, only a list of several pages counts, because the kinds of pool that have no such bucket report one page.
func (s *Schedule) Listed(now time.Time, pages int, remaining *int) {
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
