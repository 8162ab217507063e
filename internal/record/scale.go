package record

import (
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
	"headcount.dev/headcount/internal/supply"
)

// Fresh is a Record that has just taken in a reading. Only Observe and ObserveSet make one. Each method judges a
// request, notes its intent in the record, and returns the write to send, which is nil if there is none.
type Fresh struct {
	record *Record
	env    pool.Env
	size   size.Fresh

	Offer supply.Offer // the caller sets it for a request that grows the pool
}

// Increase asks for more instances.
func (f Fresh) Increase(request size.Receipt) (*size.Write, error) {
	return f.adopt(f.size.PlanIncrease(f.env, request))
}

// IncreasePartly asks for as many of them as fit.
func (f Fresh) IncreasePartly(request size.Receipt) (*size.Write, error) {
	request, err := f.record.Fit(f.env, request, f.Offer)
	if err != nil {
		return nil, err
	}
	return f.Increase(request)
}

// Decrease gives up placeholders.
func (f Fresh) Decrease(request size.Receipt) (*size.Write, error) {
	return f.adopt(f.size.PlanDecrease(f.env, request))
}

// Lower tells a controller not to create the instances whose placeholders are among the nodes.
func (f Fresh) Lower(refs []api.NodeRef) (*size.Write, error) {
	return f.adopt(f.size.PlanLowering(f.env, refs))
}

// Delete deletes the nodes' instances.
func (f Fresh) Delete(refs []api.NodeRef) (*size.Write, error) {
	return f.adopt(f.size.PlanDelete(f.env, refs))
}

// Retry sends a displaced delete again.
func (f Fresh) Retry() (*size.Write, error) {
	operation := f.record.displaced(f.env)
	if operation == nil {
		return nil, nil
	}
	j := f.record.open(f.env)
	defer j.close()
	operation.Poll = pace.Backoff(operation.Poll, f.env.Now) // whatever displaced it may still be running
	bounds, _ := f.record.Scalable(f.env.Policy)             // displaced has seen to the error
	w, facts := f.size.Retry(operation.ID, bounds)
	j.add(facts)
	return w, nil
}

func (f Fresh) adopt(plan size.Plan, err error) (*size.Write, error) {
	if err == nil && plan.Writes() {
		err = f.record.WriteHold.Err(f.env.Now)
	}
	if err != nil {
		return nil, err
	}
	j := f.record.open(f.env)
	defer j.close()
	w, facts := f.size.Adopt(f.env, plan)
	j.add(facts)
	return w, nil
}

// MatchNow takes in the census that a delete will be judged by.
func (r *Record) MatchNow(env pool.Env, census nodes.Census) {
	j := r.open(env)
	defer j.close()
	if j.match(census) {
		r.Schedule.Want()
	}
}

// DeletePlaceholders is the whole of a delete for which NeedsBackend is false.
func (r *Record) DeletePlaceholders(env pool.Env, refs []api.NodeRef) error {
	j := r.open(env)
	defer j.close()
	facts, err := r.State.DeletePlaceholders(env, refs)
	j.add(facts)
	return err
}

// Answer takes in what the backend said to a write, and ends the request's lease.
func (r *Record) Answer(env pool.Env, w size.Write, accepted pool.Acceptance, err error) {
	j := r.open(env)
	defer j.close()
	r.Schedule.Revoke() // a reading that began before the answer says nothing about the write
	r.Schedule.BackOff(env.Now, true)
	r.holdAfter(env, w, accepted, err)
	j.add(r.State.Answer(env, w, accepted, err))
	for _, operation := range r.Pollable() {
		if operation.Poll == (pool.Timer{}) {
			pace.PollLater(operation, pool.Progress{}, env.Now)
		}
	}
}

// HasDisplaced reports whether a delete waits to be sent again, and may be now.
func (r *Record) HasDisplaced(env pool.Env) bool {
	return r.displaced(env) != nil
}

func (r *Record) displaced(env pool.Env) *pool.Operation {
	if _, err := r.Scalable(env.Policy); err != nil || r.WriteHold.Left(env.Now) > 0 || r.PausedDown(env) != nil || r.AwaitTurn(env) != nil {
		return nil
	}
	for _, operation := range r.Operations() {
		if operation.Stage == api.Retrying && operation.Poll.Left(env.Now) == 0 {
			return operation
		}
	}
	return nil
}
