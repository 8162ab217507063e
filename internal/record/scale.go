package record

import (
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
	"headcount.dev/headcount/internal/supply"
)

// Request is one way of scaling a pool. A caller or a remedy makes it, and package handlers carries it out.
type Request struct {
	Actor   api.Actor // who asked; empty for a remedy
	Async   bool      // the request does not wait for the lease, because it can be queued or tried again later
	Grows   bool      // it is an increase, which can often do without the list of instances
	Partial bool      // it takes as many instances as the quota has room for
	Deletes bool      // the request may delete instances, so it needs a live list of the Nodes

	// Victims, if set, names the instances to delete. In a large pool only those are read, instead of the whole list.
	Victims func(*Record) []pool.Instance
	// Blocked, if set, says from the record alone why nothing can be sent now. That saves a read.
	Blocked func(*Record, pool.Env) error
	// Decide returns the write to send, or nil if there is none.
	Decide func(Fresh) (*size.Write, error)
}

// Deleting returns a request to delete the given victims.
func Deleting(victims func(*Record) []pool.Instance, decide func(Fresh) (*size.Write, error)) Request {
	blocked := func(r *Record, env pool.Env) error { return r.BlocksDelete(env, victims(r)) }
	return Request{Deletes: true, Victims: victims, Blocked: blocked, Decide: decide}
}

// Fresh is a Record that has just taken in a reading, so a write may be planned. Only Observe and ObserveSet make one.
type Fresh struct {
	size.Fresh
	Record   *Record
	Headroom supply.Headroom // the caller sets it for a Partial request
}

// Adopt notes a plan in the record, and returns the write to send, which is nil if there is none.
func (f Fresh) Adopt(plan size.Plan, err error) (w *size.Write, _ error) {
	env := f.Snapshot().Env
	if err == nil && plan.Writes() {
		err = f.Record.Throttle.Write.Err(env.Now)
	}
	if err != nil {
		return nil, err
	}
	err = f.Record.Change(env, func(size.Snapshot) (facts []size.Fact, _ error) {
		w, facts = f.Fresh.Adopt(plan)
		return facts, nil
	})
	return w, err
}

// Change lets the size rules change the pool, and records what they did in the history and the outbox.
func (r *Record) Change(env pool.Env, change func(size.Snapshot) ([]size.Fact, error)) error {
	j := r.open(env)
	defer j.close()
	facts, err := change(j.pool)
	j.add(facts)
	return err
}

// Answer records what the backend said to a write, and ends the request's lease.
func (r *Record) Answer(env pool.Env, w size.Write, accepted pool.Acceptance, err error) {
	j := r.open(env)
	defer j.close()
	r.Schedule.Revoke() // a reading that began before the answer says nothing about the write
	r.Schedule.BackOff(env.Now, true)
	r.Throttle.answered(j.pool, w, accepted, err)
	j.add(size.Answer(j.pool, w, accepted, err))
	for _, operation := range r.State.Pollable() {
		if operation.Poll == (pool.Timer{}) {
			pace.PollLater(operation, pool.Progress{}, env.Now)
		}
	}
}
