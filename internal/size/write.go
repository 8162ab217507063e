package size

import (
	"slices"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

// A request goes through three steps. A Plan method decides on it. Adopt records the plan before anything is sent. Answer
// records what the backend said. So a crash at any point leaves a record of what may have happened.

const (
	// doubtTime is how long a write that got no answer may still take effect.
	doubtTime = 2 * time.Minute
	// lagTime is how long the capacity, or the list, may lag behind a finished write.
	lagTime = 5 * time.Minute
)

// Fresh is a Snapshot that has just been updated from a reading. Only Observe and ObserveSet make one, and only a Fresh can plan
// a write, so no write is ever decided on old data. It must not be kept for later.
type Fresh struct {
	state           Snapshot
	skippedList     bool // only the set was read
	needsListToGrow bool
}

// Snapshot returns the pool as the reading has left it.
func (f Fresh) Snapshot() Snapshot {
	return f.state
}

// Plan is the decision on a request. The zero Plan does nothing.
type Plan struct {
	increase *Increase
	victims  []Victim
	nodes    []api.NodeRef // those that a caller has asked to delete
	decrease decrease
}

// Writes reports whether the plan needs a call to the backend.
func (p Plan) Writes() bool {
	return p.increase != nil || len(p.victims) > 0 || p.decrease.to != nil
}

// Write is a call to the backend. It either sets the capacity or deletes instances.
type Write struct {
	Capacity int
	Delete   []string // the instances to delete; if there are any, Capacity is not used

	operation int64
	nodes     []api.NodeRef
	decrease  decrease
}

// Adopt notes a plan in the state, and returns the write to send, if there is one.
func (f Fresh) Adopt(plan Plan) (*Write, []Fact) {
	s := f.state
	if plan.decrease.to != nil {
		return &Write{Capacity: *plan.decrease.to, decrease: plan.decrease}, nil
	}
	facts := giveUp(s, plan.decrease)
	switch {
	case plan.increase != nil:
		increase := noteIncrease(s, *plan.increase)
		return &Write{Capacity: increase.To - increase.Parked, operation: increase.ID}, facts
	case len(plan.victims) > 0:
		d := addDelete(s, api.Sent, plan.victims)
		return &Write{Delete: d.Names(), operation: d.ID, nodes: plan.nodes}, facts
	}
	noteAcknowledged(s, plan.nodes)
	return nil, facts
}

// noteIncrease records that an increase is being sent, for the first time or again.
func noteIncrease(s Snapshot, increase Increase) Increase {
	if n := slices.IndexFunc(s.Increases, func(i Increase) bool { return i.ID == increase.ID }); n >= 0 {
		s.Increases[n].At, s.Increases[n].Repeats = s.Now, increase.Repeats+1
		return s.Increases[n]
	}
	increase.Operation = pool.Operation{ID: s.Next(s.Now), Stage: api.Sent, At: s.Now}
	for n, p := range s.Queued {
		if increase.Queued && s.unsent(p) {
			s.Queued[n].Increase = increase.ID
		}
	}
	s.Increases = append(s.Increases, increase)
	return increase
}

// Answer notes what the backend said to a write.
func Answer(s Snapshot, w Write, accepted pool.Acceptance, err error) []Fact {
	increase := slices.IndexFunc(s.Increases, func(i Increase) bool { return i.ID == w.operation })
	deletion := slices.IndexFunc(s.Deletes, func(d Delete) bool { return d.ID == w.operation })
	switch {
	case fault.Is(err, fault.Unavailable): // the operation stays as it is until a reading shows whether it took effect
		if deletion >= 0 {
			s.Deletes[deletion].Failure = failureOf(err)
		}
	case increase >= 0:
		if err == nil && s.Increases[increase].ETag == s.ListedETag {
			s.ListedETag = accepted.ETag
		}
		return answerIncrease(s, increase, accepted.Token, err)
	case deletion >= 0:
		if err == nil {
			noteAcknowledged(s, w.nodes)
		}
		return answerDelete(s, deletion, accepted.Token, err)
	case err == nil:
		return giveUp(s, w.decrease)
	}
	return nil
}

// Operations returns the increases and deletes that are not settled.
func (s *State) Operations() []*pool.Operation {
	var all []*pool.Operation
	for n := range s.Increases {
		all = append(all, &s.Increases[n].Operation)
	}
	for n := range s.Deletes {
		all = append(all, &s.Deletes[n].Operation)
	}
	return all
}

// Pollable returns the operations that are still to be polled.
func (s *State) Pollable() []*pool.Operation {
	return seq.Filter(s.Operations(), func(o *pool.Operation) bool { return o.Token != "" && o.Outcome.Status == pool.InProgress })
}

// Outcomes returns the results of the operations that a poll has found finished, and that no reading has settled yet.
func (s *State) Outcomes() map[int64]pool.Progress {
	outcomes := map[int64]pool.Progress{}
	for _, o := range s.Operations() {
		if o.Outcome.Status != pool.InProgress {
			outcomes[o.ID] = pool.Progress{Status: o.Outcome.Status, Failure: o.Outcome.Failure}
		}
	}
	return outcomes
}

func advance(env pool.Env, o *pool.Operation, stage api.Stage, token string) {
	*o = pool.Operation{ID: o.ID, Stage: stage, At: env.Now, Token: token}
}

func failureOf(err error) *api.Failure {
	return pool.NewFailure(fault.Of(err).Code, fault.Of(err).Message)
}
