package record

import (
	"slices"
	"time"

	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

// This file has what a record adds for a pool of AKS.

// barsTurn is why a request need not even read, or nil: our own operation is being polled, or AKS was busy a moment ago.
func (r *Record) barsTurn(env pool.Env) error {
	fresh := env.Age(r.ObservedAt) < trustTime && !r.Schedule.NeedsRead()
	if r.Halted(env) || r.Repeating() || (len(r.Pollable()) == 0 && !fresh) {
		return nil
	}
	return r.AwaitTurn(env)
}

// Gather is why an increase that is part of a burst is queued and not written at once, or nil.
func (r *Record) Gather(env pool.Env) error {
	if !r.Set.Agent.Exists() || r.Halted(env) { // a halt may be over, which only a read shows
		return nil
	}
	return size.NotNow("increases of pool %s are gathered into one operation of AKS", r.ID)
}

// untilGathered is how long the queued increases still wait for the rest of their burst.
func (r *Record) untilGathered(env pool.Env) time.Duration {
	if !r.Set.Agent.Exists() || len(r.Queued) == 0 {
		return 0
	}
	return pace.UntilGathered(env.Age(r.Queued[0].QueuedAt), env.Age(r.Queued[len(r.Queued)-1].QueuedAt))
}

// Restore takes the next step after a failed scale-up, if one is due.
func (f Fresh) Restore() (*size.Write, error) {
	return f.adopt(f.size.PlanRestore(f.env), nil)
}

// restoring reports whether a write of ours takes the capacity back down.
func (r *Record) restoring() bool {
	return slices.ContainsFunc(r.Increases, func(i size.Increase) bool { return i.Restores() || i.Lowers })
}
