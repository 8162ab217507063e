package handlers_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"headcount.dev/headcount/adapters/azure"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/simulator/sim"
)

// farm is simulated Azure with the group farm, and a clock and a store that its reconcilers share.
type farm struct {
	ledger.Store
	t     *testing.T
	azure *sim.Azure
	now   time.Time
}

func newFarm(t *testing.T) *farm {
	f := &farm{Store: &ledger.Memory{}, t: t, now: time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)}
	f.azure = sim.New(sim.Config{Now: f.Now})
	f.create("barn")
	return f
}

func (f *farm) Now() time.Time                                         { return f.now }
func (f *farm) Sleep(d time.Duration)                                  { f.now = f.now.Add(d) }
func (*farm) Send(context.Context, handlers.Task, time.Duration) error { return nil }
func (*farm) Received(handlers.Outcome, time.Duration)                 {}
func (*farm) Changed(handlers.Change)                                  {}

func (f *farm) create(name string) {
	must(f.t, f.azure.Apply(sim.Change{Do: sim.CreateSet, Set: "farm:" + name, Capacity: new(3), Tags: map[string]string{"min": "0", "max": "9"}}))
}

func (f *farm) reconciler(config jobs.Config) *handlers.Reconciler {
	sets, err := azure.New(azure.Options{Subscription: f.azure.Subscription(), Groups: []string{"farm"}, Endpoint: sim.Endpoint, HTTP: f.azure.Client(), Now: f.Now})
	must(f.t, err)
	config.Subscription, config.FullRefresh = f.azure.Subscription(), time.Hour
	return jobs.NewReconciler(config, jobs.Deps{Deps: handlers.Deps{Store: f, Queue: f, Backends: []handlers.Backend{sets}, Observer: f, Clock: f, Log: slog.New(slog.DiscardHandler)}})
}

// after lets time pass, and then a new process sweeps and gives its overview.
func (f *farm) after(d time.Duration, config jobs.Config) api.Overview {
	f.Sleep(d)
	reconciler := f.reconciler(config)
	_ = reconciler.Sweep(f.t.Context()) // its failures show in the overview
	overview, err := reconciler.Pools(f.t.Context(), "")
	must(f.t, err)
	return overview
}

func (f *farm) wantNotices(overview api.Overview, want ...string) {
	f.t.Helper()
	var got []string
	for _, notice := range overview.Notices {
		if notice.Reason != api.NotRead {
			got = append(got, notice.Message)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("notices (-want +got):\n%s", diff)
	}
}

func TestANameInTheBoundsWaitsForItsPool(t *testing.T) {
	const (
		typo  = `No pool is named "farm:bran". Give the name or ID of a pool, such as farm:barn.`
		late  = `No pool is named "silo". Give the name or ID of a pool, such as farm:barn.`
		grace = 2 * time.Minute
	)
	f := newFarm(t)
	config := jobs.Config{Config: handlers.Config{Bounds: map[string]pool.Bounds{"silo": {Max: 1}, "farm:bran": {Max: 1}}}, BoundsGrace: grace}
	f.wantNotices(f.after(0, config), typo) // its group's list is proof enough
	f.wantNotices(f.after(grace/2, config), typo)
	f.wantNotices(f.after(grace/2, config), typo, late)

	delete(config.Bounds, "farm:bran")
	f.create("silo")
	f.wantNotices(f.after(time.Minute, config))
}

func TestANoticeGoesWithItsSetting(t *testing.T) {
	f := newFarm(t)
	wrong := jobs.Config{Config: handlers.Config{Bounds: map[string]pool.Bounds{"bar": {Max: 1}}}}
	f.wantNotices(f.after(0, wrong), `No pool is named "bar". Did you mean farm:barn?`)
	f.wantNotices(f.after(time.Minute, jobs.Config{}))

	must(t, f.azure.Apply(sim.Change{Do: sim.FailRequests, Call: sim.CallListSets, Status: 500, Count: -1}))
	f.wantNotices(f.after(time.Minute, jobs.Config{Config: handlers.Config{Bounds: map[string]pool.Bounds{"barn": {Max: 1}}}}))
}

func TestANoticeOutlastsAListThatFails(t *testing.T) {
	const notice = `No pool is named "bar". Did you mean farm:barn?`
	f := newFarm(t)
	wrong := jobs.Config{Config: handlers.Config{Bounds: map[string]pool.Bounds{"bar": {Max: 1}}}}
	f.wantNotices(f.after(0, wrong), notice)
	must(t, f.azure.Apply(sim.Change{Do: sim.FailRequests, Call: sim.CallListSets, Status: 500, Count: -1}))
	f.wantNotices(f.after(time.Minute, wrong), notice)
}
