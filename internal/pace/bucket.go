package pace

import (
	"time"

	"headcount.dev/headcount/internal/pool"
)

// Rate is a rate limit: so many calls at once, and then one more after each refill time.
type Rate struct {
	Burst  int
	Refill time.Duration
}

// Bucket is a token bucket that can be stored. Its timer runs until the bucket is full again.
type Bucket struct{ pool.Timer }

// Take takes calls out of the bucket. It can take more than there are, and later calls then wait for longer.
func (b *Bucket) Take(now time.Time, rate Rate, calls int) {
	b.Timer = pool.StartTimer(now, max(0, b.Left(now)+time.Duration(calls)*rate.Refill))
}

// Wait is how long it takes until the bucket has this many calls. For more than it can hold, that is until it is full.
func (b Bucket) Wait(now time.Time, rate Rate, calls int) time.Duration {
	return max(0, b.Left(now)-time.Duration(max(0, rate.Burst-calls))*rate.Refill)
}

// forgiveDebt forgets the calls that were taken beyond those that the bucket had.
func (b *Bucket) forgiveDebt(rate Rate) {
	b.For = min(b.For, time.Duration(rate.Burst)*rate.Refill)
}
