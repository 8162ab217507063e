package pool

import (
	"time"

	"headcount.dev/headcount/internal/fault"
)

const (
	firstBackoff = 2 * time.Second
	lastBackoff  = 5 * time.Minute
)

// Timer runs for a while from a start. Kept that way, it ends even if the clock that started it was wrong.
type Timer struct {
	From time.Time     `json:"from"`
	For  time.Duration `json:"for"`
}

// StartTimer returns a timer that starts now.
func StartTimer(now time.Time, d time.Duration) Timer {
	return Timer{From: now, For: d}
}

// Left is how long the timer still runs.
func (t Timer) Left(now time.Time) time.Duration {
	elapsed := now.Sub(t.From)
	if elapsed.Abs() >= t.For {
		return 0
	}
	return t.For - max(0, elapsed)
}

// Doubled is the next step of a back-off.
func (t Timer) Doubled(now time.Time) Timer {
	return StartTimer(now, min(max(2*t.For, firstBackoff), lastBackoff))
}

// Obey starts the timer for the Retry-After of an error that has one.
func (t *Timer) Obey(now time.Time, err error) {
	if fault.Is(err, fault.Throttled) {
		*t = StartTimer(now, fault.Of(err).RetryAfter)
	}
}

// Throttle is the error for a call that a running Retry-After forbids, or nil.
func (t Timer) Throttle(now time.Time) error {
	left := t.Left(now)
	if left == 0 {
		return nil
	}
	return &fault.Error{Kind: fault.Throttled, RetryAfter: left, Message: "the backend asked us to wait; try again in " + left.Round(time.Second).String()}
}
