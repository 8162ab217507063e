package record

import (
	"time"

	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

// Dropping is when and why a queued delete was given up.
type Dropping struct {
	At  time.Time `json:"at"`
	Why string    `json:"why"`
}

// ExpireQueued gives up the queued requests that are overdue.
func (r *Record) ExpireQueued(env pool.Env) {
	if since := r.State.QueuedSince(); !since.IsZero() && env.Age(since) >= size.QueueTime {
		j := r.open(env)
		defer j.close()
		j.add(size.ExpireQueued(j.pool))
	}
}

// Gather returns a NotNow error if an increase that is part of a burst should be queued, and not written at once.
func (r *Record) Gather(env pool.Env) error {
	if s := r.Snapshot(env); !s.Traits().Serial || s.Halted() { // a halted pool is read at once, because only a reading can show that the halt is over
		return nil
	}
	return size.NotNow("increases of pool %s are gathered into one operation", r.State.ID)
}
