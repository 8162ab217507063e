package record

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

// This file answers requests from the record alone, where a reading would be wasted.

const (
	// trustTime is how old a record may be and still refuse an increase by itself.
	trustTime = 15 * time.Second
	// pageSize is how many VMs Azure is expected to list in one call.
	pageSize = 100
	// RejectionTime is how long a rejected delete is remembered.
	RejectionTime = 15 * time.Minute
)

// Rejection is a delete that the backend has said no to. The autoscaler asks again on each loop, so it is held back.
type Rejection struct {
	Instances []string     `json:"instances"`
	Failure   *api.Failure `json:"failure"`
	Times     int          `json:"times"`
	Backoff   pool.Timer   `json:"backoff"`
}

func (r *Rejection) within(names []string) bool {
	return r != nil && !slices.ContainsFunc(r.Instances, func(name string) bool { return !slices.Contains(names, name) })
}

// BarsIncrease is why an increase need not even read, or nil.
func (r *Record) BarsIncrease(env pool.Env, delta int) error {
	if err := r.CheckPause(r.Pauses.Up.Shown(env, api.Up)); err != nil {
		return err
	}
	// A pool that was not scalable may have been given its bounds since, so only the maximum counts here.
	if _, err := r.Scalable(env.Policy); err == nil && env.Age(r.ObservedAt) < trustTime && !r.Schedule.NeedsRead() {
		if err := r.CheckIncrease(env, delta); err != nil {
			return err
		}
	}
	return r.BarsResize(env)
}

// BarsResize is why no capacity can be written now, or nil.
func (r *Record) BarsResize(env pool.Env) error {
	return cmp.Or(r.WriteHold.Err(env.Now), r.ResizeHold.Err(env.Now), r.barsTurn(env))
}

// BarsDelete is why a delete of these instances need not even read, or nil.
func (r *Record) BarsDelete(env pool.Env, victims []pool.Instance) error {
	if err := r.CheckPause(r.PausedDown(env)); err != nil {
		return err
	}
	var names []string
	for _, victim := range victims {
		names = append(names, victim.Name)
	}
	if last := r.Rejected; last.within(names) && last.Times > 1 && last.Backoff.Left(env.Now) > 0 {
		return &fault.Error{
			Kind: fault.Rejected, Code: last.Failure.Code, RetryAfter: last.Backoff.Left(env.Now),
			Message: fmt.Sprintf("%s (this delete was rejected %d times, and is held back for now)", last.Failure.Message, last.Times),
		}
	}
	return cmp.Or(r.WriteHold.Err(env.Now), r.barsTurn(env))
}

// holdAfter starts the holds that the answer to a write calls for.
func (r *Record) holdAfter(env pool.Env, w size.Write, accepted pool.Acceptance, err error) {
	r.WriteHold.Obey(env.Now, err)
	switch again := r.Rejected.within(w.Delete); {
	case len(w.Delete) == 0 && r.Set.Agent.Exists():
		r.ResizeHold = r.Puts.Draw(env.Now)
	case len(w.Delete) == 0:
		if accepted.Remaining != nil && *accepted.Remaining == 0 && !fault.Is(err, fault.Throttled) {
			r.ResizeHold.Timer = pool.StartTimer(env.Now, pace.ResizeRefill)
		}
	case fault.Is(err, fault.Rejected):
		last := &Rejection{Backoff: pool.Timer{For: 5 * time.Second}} // so that the first hold outlasts one loop
		if again && env.Age(r.Rejected.Backoff.From) < RejectionTime {
			last = r.Rejected
		}
		r.Rejected = &Rejection{
			Instances: w.Delete, Failure: pool.NewFailure(fault.Of(err).Code, fault.Of(err).Message),
			Times: last.Times + 1, Backoff: pace.Backoff(last.Backoff, env.Now),
		}
	case err == nil && r.Rejected != nil && slices.ContainsFunc(w.Delete, func(name string) bool { return slices.Contains(r.Rejected.Instances, name) }):
		r.Rejected = nil
	}
}

// BarsList is why the set's list may not begin, or nil. Half a list is worth nothing, and only empties the bucket.
func (r *Record) BarsList(env pool.Env, set pool.Set) error {
	wait := r.Schedule.Bucket.Wait(env.Now, r.pages(set))
	return pace.Hold{Timer: pool.StartTimer(env.Now, wait)}.Err(env.Now)
}

// PutOff ends a reading whose list was barred, and asks for one as soon as there is room.
func (r *Record) PutOff(lease pace.Lease, before pace.Schedule, set pool.Set) {
	r.Schedule.SkipList(lease, before)
	r.Schedule.Cost = r.pages(set)
	r.Schedule.Want()
}

func (r *Record) pages(set pool.Set) int {
	pages := r.Schedule.Cost
	if set.Capacity != nil && !set.Flexible && !set.Replaces {
		pages = max(pages, (min(*set.Capacity, 1000)+pageSize-1)/pageSize)
	}
	return pages
}
