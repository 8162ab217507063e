package pace

import "time"

const (
	// Azure's bucket for listing one set's VMs, which we share with everyone else who lists them.
	bucketSize   = 30
	bucketRefill = 6 * time.Second
	// ResizeRefill is how long Azure's bucket for changing one set's capacity takes to gain a call.
	ResizeRefill = 15 * time.Second
)

// SharedThrottle wraps a Throttled error whose limit is shared by all the pools of a backend, as a subscription's is.
type SharedThrottle struct{ Err error }

func (s SharedThrottle) Error() string { return s.Err.Error() }
func (s SharedThrottle) Unwrap() error { return s.Err }

// Bucket is our estimate of how many calls are missing from that bucket for lists.
type Bucket struct {
	Missing float64   `json:"missing"`
	At      time.Time `json:"at"`
}

// Drew notes a list of so many pages. Only a list of several pages is counted where the backend did not say
// what remains, since the kinds of pool that have no such bucket report one.
func (b *Bucket) Drew(now time.Time, pages int, remaining *int) {
	switch {
	case remaining != nil:
		*b = Bucket{Missing: float64(max(0, bucketSize-*remaining)), At: now}
	case pages > 1:
		*b = Bucket{Missing: min(b.missing(now)+float64(pages), bucketSize), At: now}
	}
}

// Wait is how long it takes until the bucket has room for a list of so many pages.
func (b Bucket) Wait(now time.Time, pages int) time.Duration {
	over := b.missing(now) + float64(min(max(pages, 1), bucketSize)-bucketSize)
	return time.Duration(max(0, over) * float64(bucketRefill)).Round(time.Millisecond)
}

func (b Bucket) missing(now time.Time) float64 {
	return max(0, b.Missing-float64(now.Sub(b.At).Abs())/float64(bucketRefill))
}
