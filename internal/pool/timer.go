package pool

import "time"

// Timer runs for a duration from a start time. Unlike a stored deadline, it ends in time even if the clock that started it was
// wrong.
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

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
