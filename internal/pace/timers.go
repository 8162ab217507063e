package pace

import (
	"time"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
)

const (
	firstBackoff = 2 * time.Second
	lastBackoff  = 5 * time.Minute
)

// Backoff returns the timer that follows the last one: twice as long, from 2 seconds up to 5 minutes.
func Backoff(last pool.Timer, now time.Time) pool.Timer {
	return pool.StartTimer(now, min(max(2*last.For, firstBackoff), lastBackoff))
}

// RetryAfter runs until a Retry-After has passed.
type RetryAfter struct{ pool.Timer }

// Obey starts the timer if err is a Throttled error.
func (h *RetryAfter) Obey(now time.Time, err error) {
	if fault.Is(err, fault.Throttled) {
		h.Timer = pool.StartTimer(now, fault.Of(err).RetryAfter)
	}
}

// Err returns a Throttled error while the timer runs, and nil afterwards.
func (h RetryAfter) Err(now time.Time) error {
	left := h.Left(now)
	if left == 0 {
		return nil
	}
	return &fault.Error{Kind: fault.Throttled, RetryAfter: left, Message: "the backend asked us to wait; try again in " + left.Round(time.Second).String()}
}

// PollLater sets the time of an operation's next poll, given the answer to the last. Polls start 2 seconds
// apart, so that a failed allocation reaches the autoscaler within its 10-second loop, and slow down with age.
func PollLater(o *pool.Operation, last pool.Progress, now time.Time) {
	interval := min(max(2*time.Second, now.Sub(o.At).Abs()/30), time.Minute)
	o.Poll, o.Throttled = pool.StartTimer(now, max(last.RetryAfter, interval)), last.Throttled
}

// MayPoll reports whether an operation may be polled now. After an event it may be polled early, since it has probably ended.
func MayPoll(o pool.Operation, event bool, now time.Time) bool {
	return o.Poll.Left(now) == 0 || (event && !o.Throttled)
}
