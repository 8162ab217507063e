package autoscaler

import (
	"time"

	"headcount.dev/headcount/internal/pool"
)

// QuietTime is how long the autoscaler may go without calling. That spans many of the autoscaler's loops, and is longer than a
// restart or a change of leader takes.
const QuietTime = 4 * time.Minute

// Calls judges whether the autoscaler still calls headcount.
type Calls struct {
	// Local says when the autoscaler last called this process or, if it has not, when this process began to serve it.
	// It is nil in a process that does not serve the autoscaler.
	Local         func() (since time.Time, called bool)
	SweepInterval time.Duration
}

// Latest returns the time of the autoscaler's last call: the stored time, or that of the last call to this process if it is later.
// It is zero if there is neither.
func (c Calls) Latest(stored time.Time) time.Time {
	if c.Local != nil {
		if at, called := c.Local(); called && at.After(stored) {
			return at.UTC()
		}
	}
	return stored
}

// SilentSince reports whether an autoscaler that last called at this time counts as silent. It waits one more sweep interval,
// because another process may have had a call that it has not stored yet.
func (c Calls) SilentSince(env pool.Env, at time.Time) bool {
	return !at.IsZero() && env.Age(at) >= QuietTime+c.SweepInterval
}

// JustStarted reports whether the autoscaler may not have found this process yet.
func (c Calls) JustStarted(env pool.Env) bool {
	if c.Local == nil {
		return false
	}
	since, called := c.Local()
	return !called && !c.SilentSince(env, since)
}
