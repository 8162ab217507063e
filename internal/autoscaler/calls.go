package autoscaler

import (
	"time"

	"headcount.dev/headcount/internal/pool"
)

// QuietTime is how long the autoscaler may go without calling. It is many of its loops, and outlasts a restart or a change of its leader.
const QuietTime = 4 * time.Minute

// Calls judges whether the autoscaler still calls headcount.
type Calls struct {
	// Local says when the autoscaler last called this process or, if it has not, when the serving began.
	// It is nil in a process that does not serve the autoscaler.
	Local         func() (since time.Time, called bool)
	SweepInterval time.Duration
}

// Latest returns the later of a stored call and the last one to this process. It is zero if there is neither.
func (c Calls) Latest(stored time.Time) time.Time {
	if c.Local != nil {
		if at, called := c.Local(); called && at.After(stored) {
			return at.UTC()
		}
	}
	return stored
}

// SilentSince reports whether a time is too long ago. It allows for a call that another process has yet to store.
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
