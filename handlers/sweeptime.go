package handlers

import (
	"context"
	"sync/atomic"
	"time"
)

// A sweep that outlasts its interval delays the next one, and then the records of every group grow stale. So a group whose
// backend hangs gets only part of a sweep's time, and rechecks read the pools that are left.

const (
	// groupWorkers is how many groups are swept at once.
	groupWorkers = 8
	// slowCallTime is how long a step must wait for the backend before its group counts as slow.
	slowCallTime = 5 * time.Second
	// slowGroupTime is how far into a sweep a slow group may still begin to read a pool.
	slowGroupTime = 15 * time.Second
	// sweepReadTime limits one pool's reading in a sweep. A recheck repeats a longer one with all the time that it needs.
	sweepReadTime = 40 * time.Second
)

// sweepTime is one group's share of a sweep's time. A nil one sets no limit.
type sweepTime struct {
	clock Clock
	began time.Time // when the sweep began
	slow  atomic.Bool
}

// step limits a step that calls the backend. The caller must call done when the step ends.
func (s *sweepTime) step(ctx context.Context) (_ context.Context, done func()) {
	if s == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithTimeout(ctx, sweepReadTime)
	began := s.clock.Now()
	return ctx, func() {
		cancel()
		if s.clock.Now().Sub(began) >= slowCallTime {
			s.slow.Store(true)
		}
	}
}

// spent reports whether the group's remaining passes must leave their calls to a recheck.
// A sweep that is long only because it has much to do is never cut short.
func (s *sweepTime) spent() bool {
	return s != nil && s.slow.Load() && s.clock.Now().Sub(s.began) >= slowGroupTime
}
