package record

import (
	"cmp"
	"fmt"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
)

// This file refuses or delays a request from the record alone, where reading the pool first would be a waste.

const (
	// trustTime is how old a record may be for an increase to be refused without a new reading.
	trustTime = 15 * time.Second
	// pageSize is how many VMs Azure is expected to list in one call.
	pageSize = 100
)

// BlocksIncrease returns why an increase cannot go ahead, or nil if it takes a reading to tell.
func (r *Record) BlocksIncrease(env pool.Env, delta int) error {
	if err := r.Snapshot(env).CheckPause(r.State.Pauses.Up.Shown(env, api.Up)); err != nil {
		return err
	}
	// A pool that was not scalable may have been given bounds since the last reading, so that is no reason to refuse. A recent
	// record of a scalable pool is trusted for the maximum, the pause and the hold.
	if _, err := r.Snapshot(env).Scalable(); err == nil && env.Age(r.State.ObservedAt) < trustTime && !r.Schedule.NeedsRead() {
		if err := r.Snapshot(env).CheckIncrease(delta); err != nil {
			return err
		}
	}
	return r.BlocksResize(env)
}

// BlocksResize returns why no capacity can be written now, or nil.
func (r *Record) BlocksResize(env pool.Env) error {
	return cmp.Or(r.Throttle.Write.Err(env.Now), r.Throttle.Resize.Err(env.Now), r.awaitTurn(env))
}

// BlocksDelete returns why a delete of these instances cannot go ahead, or nil if it takes a reading to tell.
func (r *Record) BlocksDelete(env pool.Env, victims []pool.Instance) error {
	if err := r.Snapshot(env).CheckPause(r.Snapshot(env).PausedDown()); err != nil {
		return err
	}
	var names []string
	for _, victim := range victims {
		names = append(names, victim.Name)
	}
	if last := r.Throttle.Rejected; last.within(names) && last.Times > 1 && last.Backoff.Left(env.Now) > 0 {
		return &fault.Error{
			Kind: fault.Rejected, Code: last.Failure.Code, RetryAfter: last.Backoff.Left(env.Now),
			Message: fmt.Sprintf("%s (this delete was rejected %d times, and is held back for now)", last.Failure.Message, last.Times),
		}
	}
	return cmp.Or(r.Throttle.Write.Err(env.Now), r.awaitTurn(env))
}

// awaitTurn returns why the backend cannot take a write now, or nil if it can or only a reading can tell. The record is trusted
// only while one of our own operations is being polled, or just after a reading.
func (r *Record) awaitTurn(env pool.Env) error {
	s, recent := r.Snapshot(env), env.Age(r.State.ObservedAt) < trustTime && !r.Schedule.NeedsRead()
	if s.Halted() || s.Repeating() || (len(s.Pollable()) == 0 && !recent) {
		return nil
	}
	return s.MayWrite()
}

// BlocksList returns a Throttled error if Azure's bucket has too few calls for the set's whole list. Half a list is worth
// nothing, and would only empty the bucket.
func (r *Record) BlocksList(env pool.Env, set pool.Set) error {
	wait := r.Schedule.UntilList(env.Now, pages(r, set))
	return pace.RetryAfter{Timer: pool.StartTimer(env.Now, wait)}.Err(env.Now)
}

// PutOff ends a reading that was not allowed to list the instances, and asks for another as soon as the rate limit has room. If
// a background read has already fetched the set, PutOff stores that set.
func (r *Record) PutOff(env pool.Env, lease pace.Lease, before pace.Schedule, set pool.Set) {
	if r.Schedule.SkipList(lease, before) && set.ID != "" && !r.Schedule.ForRequest {
		r.UpdateSet(env, lease, set) // size and tags need not wait for the instances
	} else if before.SetWanted {
		r.Schedule.SetWanted = true
	}
	r.Schedule.Cost = pages(r, set)
	r.Schedule.Want()
}

func pages(r *Record, set pool.Set) int {
	pages := r.Schedule.Cost
	if set.Capacity != nil && r.Kinds.Of(set).Traits(set).Paged {
		pages = max(pages, (min(*set.Capacity, 1000)+pageSize-1)/pageSize)
	}
	return pages
}
