package sandbox_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/reason"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/simulator/sim"
)

func newScalingRig(t *testing.T) *rosterRig {
	return newRosterRig(t, settings.Rules{Scaling: true, SweepInterval: time.Minute})
}

// replica is a serve on the rig's store.
type replica struct {
	*handlers.Reconciler
	since  time.Time
	called bool
}

func (r *rosterRig) startReplica() *replica {
	p, deps := &replica{since: r.Clock.Now()}, r.deps
	deps.Calls = func() (time.Time, bool) { return p.since, p.called }
	p.Reconciler = jobs.NewReconciler(r.config, jobs.Deps{Deps: deps})
	return p
}

// serveFor has each replica sweep once a minute. The autoscaler calls one of them, or none.
func (r *rosterRig) serveFor(minutes int, called *replica, replicas ...*replica) {
	for range minutes {
		r.Clock.Sleep(time.Minute)
		if called != nil {
			called.since, called.called = r.Clock.Now(), true
		}
		for _, p := range replicas {
			_ = p.Sweep(r.t.Context()) // Azure may be down
		}
	}
}

// wantSilence checks every place that tells of it, and how many Events there have been.
func (r *rosterRig) wantSilence(when string, app *handlers.Reconciler, want bool, wantEvents int) {
	r.t.Helper()
	overview, err := app.Pools(r.t.Context(), "")
	r.must(err)
	alone, err := app.Pool(r.t.Context(), uniformPool)
	r.must(err)
	isSilence := func(n api.Notice) bool { return n.Reason == reason.AutoscalerSilent }
	warns := func(view api.Pool) bool {
		return strings.Contains(strings.Join(view.Warnings, ""), "autoscaler has not called")
	}
	got := [3]bool{slices.ContainsFunc(overview.Notices, isSilence), warns(overview.Pools[0]), warns(alone)}
	if reported := seq.Count(r.Cluster.Notices(), isSilence); got != [3]bool{want, want, want} || reported != wantEvents {
		r.t.Errorf("%s: the notice and the warnings are %v after %d Events, want %v after %d", when, got, reported, want, wantEvents)
	}
}

func TestServeWarnsFromTheAutoscalersLastCallToItsNext(t *testing.T) {
	r := newScalingRig(t)
	p := r.startReplica()
	r.serveFor(60, nil, p)
	r.wantSilence("where none ever called", p.Reconciler, false, 0)
	r.serveFor(10, p, p)
	r.serveFor(4, nil, p)
	r.wantSilence("while it restarts", p.Reconciler, false, 0)
	r.serveFor(30, nil, p)
	r.wantSilence("once it has stopped", p.Reconciler, true, 1)

	p = r.startReplica()
	for range 8 {
		r.serveFor(1, nil, p)
		r.wantSilence("after our own restart", p.Reconciler, true, 1)
	}
	r.serveFor(1, p, p)
	r.wantSilence("once it calls again", p.Reconciler, false, 1)

	r.Clock.Sleep(time.Hour)
	p = r.startReplica()
	r.serveFor(4, nil, p)
	r.wantSilence("after our own outage", p.Reconciler, false, 1)
	r.serveFor(1, nil, p)
	r.wantSilence("if it does not come back", p.Reconciler, true, 2)
}

func TestAReplicaThatIsNotCalledDoesNotWarn(t *testing.T) {
	r := newScalingRig(t)
	called, spare := r.startReplica(), r.startReplica()
	r.serveFor(20, called, spare, called)
	r.must(r.Azure.Apply(sim.Change{Do: sim.FailRequests, Status: 503, Count: sim.Always}))
	r.serveFor(20, called, spare, called)
	r.wantSilence("while the other is called", spare.Reconciler, false, 0)
	r.must(r.Azure.Apply(sim.Change{Do: sim.ClearFaults}))
	r.serveFor(10, called, spare, called)
	r.serveFor(10, nil, spare)
	r.wantSilence("when neither is", spare.Reconciler, true, 1)
}

func TestNotingTheAutoscalersCallsCostsAnIdleSweepNoWrite(t *testing.T) {
	writes := func(calls bool) (n int) {
		r := newScalingRig(t)
		p := r.startReplica()
		r.serveFor(2, nil, p)
		r.afterPut = func(string) { n++ }
		r.serveFor(20, map[bool]*replica{true: p}[calls], p)
		return n
	}
	if with, without := writes(true), writes(false); with != without || with > 2*20 {
		t.Errorf("20 sweeps wrote %d times with an autoscaler, and %d without", with, without)
	}
}

func TestFunctionsWarnWhenTheAgentTellsOfNoMoreCalls(t *testing.T) {
	r := newScalingRig(t)
	beat := func(minutes int, says events.Calls) {
		for range minutes {
			r.must(r.Tell(t.Context(), events.Change{Kind: events.Heartbeat, Name: "first", Autoscaler: says}))
			r.must(r.Wait(t.Context(), time.Minute))
		}
	}
	beat(30, events.NotCalling)
	r.wantSilence("where none ever called", r.Reconciler, false, 0)
	beat(10, events.Calling)
	beat(3, events.NotCalling)
	r.wantSilence("while it restarts", r.Reconciler, false, 0)
	beat(30, events.NotCalling)
	r.wantSilence("once it has stopped", r.Reconciler, true, 1)
	beat(1, events.Calling)
	r.wantSilence("once it calls again", r.Reconciler, false, 1)
	r.must(r.Wait(t.Context(), 10*time.Minute))
	r.wantSilence("without the agent", r.Reconciler, true, 2)
	beat(1, "")
	r.wantSilence("once the agent serves no autoscaler", r.Reconciler, false, 2)
}
