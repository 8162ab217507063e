package handlers

import (
	"context"
	"errors"
	"strings"
	"time"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/autoscaler"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/text"
	"headcount.dev/headcount/internal/work"
)

// HeardPrecision is how far the stored time of the last event may lag behind the truth, since storing every event would cost a
// write each. The time of the last sweep can lag as much, if the sweeps find no unchanged pool and so have nothing else to
// write.
const HeardPrecision = 10 * time.Minute

// lastEventKey holds a lastEvent.
const lastEventKey = "heard/event"

type lastEvent struct {
	At time.Time `json:"at"`
}

// Heard says when headcount last had an event, a sweep, a heartbeat of the agent and a call from the autoscaler. A time that is
// not known is zero.
type Heard struct {
	Event, Sweep, Agent, Autoscaler time.Time
	AgentSilent, AutoscalerSilent   bool
	AutoscalerOverdue               bool // the autoscaler has never called, although its port has been open for minutes
	FailedSweep                     FailedSweep
}

// failedSweepKey holds a FailedSweep, until a sweep succeeds.
const failedSweepKey = "heard/failed-sweep"

// FailedSweep says why the last sweep failed. It is zero if that one succeeded.
type FailedSweep struct {
	Since       time.Time `json:"since"` // the first failure in a row
	Error       string    `json:"error"`
	Throttled   bool      `json:"throttled,omitempty"`   // throttling was the only failure
	LacksRights bool      `json:"lacksRights,omitempty"` // a missing right in Kubernetes was the only failure
}

// LastHeard returns when headcount last heard from each of its sources. It reads only the store.
func (r reader) LastHeard(ctx context.Context) (Heard, error) {
	event, err := ledger.ReadOrZero[lastEvent](ctx, r.deps.Store, lastEventKey)
	if err != nil {
		return Heard{}, err
	}
	beat, err := r.nodeCopy.Heartbeat(ctx)
	if err != nil {
		return Heard{}, err
	}
	failed, err := ledger.ReadOrZero[FailedSweep](ctx, r.deps.Store, failedSweepKey)
	if err != nil {
		return Heard{}, err
	}
	heard := Heard{Event: event.At, Agent: beat.At, AgentSilent: !beat.Recent, Autoscaler: r.calls.Latest(beat.CalledAt), FailedSweep: failed}
	groups, err := r.deps.Store.List(ctx, groupPrefix)
	for key := range groups {
		state, err := ledger.ReadOrZero[groupState](ctx, r.deps.Store, key)
		if err != nil {
			return Heard{}, err
		}
		heard.Sweep = pool.Later(heard.Sweep, state.SweptAt)
		if r.deps.Calls != nil {
			heard.Autoscaler = pool.Later(heard.Autoscaler, state.CalledAt)
		}
	}
	env := r.env()
	heard.AutoscalerSilent = r.calls.SilentSince(env, heard.Autoscaler) && !r.calls.JustStarted(env)
	heard.AutoscalerOverdue = heard.Autoscaler.IsZero() && (r.calls.SilentSince(env, beat.AwaitedSince) || r.deps.Calls != nil && !r.calls.JustStarted(env))
	return heard, err
}

// noteSweep stores a sweep's failure for doctor, which may be talking to another process. If this sweep and the last both
// succeeded, it makes no call.
func (in *invocation) noteSweep(ctx context.Context, failure error, failedBefore bool) {
	if failure == nil && !failedBefore || errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	ctx, cancel := work.Lasting(ctx)
	defer cancel()
	// If this cannot be stored, the store's trouble shows by itself.
	doc, err := ledger.Open(ctx, in.deps.Store, failedSweepKey, func(bool) *FailedSweep { return &FailedSweep{Since: in.env().Now} })
	switch {
	case err != nil:
	case failure == nil:
		_ = doc.Delete(ctx)
	default:
		_ = doc.Update(ctx, func(last *FailedSweep) {
			last.Error, last.LacksRights = text.Clip(failure.Error(), 1000), fault.All(failure, func(err error) bool { return fault.Of(err).DeniedByRBAC })
			last.Throttled = fault.All(failure, func(err error) bool { return fault.Is(err, fault.Throttled) })
		})
	}
}

// stamp notes a sweep, and the autoscaler's last call, in a group's document.
func (g *groupPass) stamp(state *groupState) {
	state.SweptAt, state.CalledAt = g.env().Now, g.calls.Latest(state.CalledAt)
}

// stampIfStale calls stamp if the stored times are too old. It is needed because a sweep that finds no unchanged pool does not
// call stamp in noteUnchanged.
func (g *groupPass) stampIfStale(ctx context.Context) error {
	ctx, cancel := work.Lasting(ctx)
	defer cancel()
	return g.doc.Update(ctx, func(state *groupState) {
		if g.env().Age(state.SweptAt) >= HeardPrecision || g.calls.Latest(state.CalledAt).Sub(state.CalledAt) >= autoscaler.QuietTime/2 {
			g.stamp(state)
		}
	})
}

// noteEvent stores that an event from Azure has arrived. A process that knows of a recent note makes no call.
func (in *invocation) noteEvent(ctx context.Context, triggers []events.Trigger, outcomes []Outcome) {
	fromAzure := false
	for n, t := range triggers {
		fromAzure = fromAzure || outcomes[n] == Handled && strings.HasPrefix(strings.ToLower(t.Type), "microsoft.")
	}
	env, known := in.env(), in.eventNoted.Load()
	if !fromAzure || known != nil && env.Age(*known) < HeardPrecision || !in.eventNoted.CompareAndSwap(known, &env.Now) {
		return
	}
	// An event is not worth failing for this, and the store's trouble shows by itself.
	_ = ledger.Amend(ctx, in.deps.Store, lastEventKey, func(last *lastEvent) {
		if last.At.IsZero() || env.Age(last.At) >= HeardPrecision {
			last.At = env.Now
		}
		in.eventNoted.Store(new(last.At))
	})
}
