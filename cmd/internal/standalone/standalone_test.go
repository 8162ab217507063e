package standalone_test

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"headcount.dev/headcount/adapters/azure"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/cmd/internal/standalone"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/report"
	"headcount.dev/headcount/simulator/sim"
)

type clock struct{}

func (clock) Now() time.Time        { return time.Now() }
func (clock) Sleep(d time.Duration) { time.Sleep(d) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// In a sandbox a read takes no time. Here reads are slow and overlap with events, polls and sweeps.
func TestSlowReadsDoNotVoidEachOther(t *testing.T) {
	for _, slow := range []time.Duration{3 * time.Second, 17 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			const id = "rg:web"
			cloud, queue, log := sim.New(sim.Config{Behaviour: sim.Rollback}), standalone.NewQueue(), slog.New(slog.DiscardHandler)
			must(t, cloud.Apply(sim.Change{Do: sim.CreateSet, Set: id, Capacity: new(3), Tags: map[string]string{"min": "0", "max": "9"}}))
			sets, err := azure.New(azure.Options{Subscription: sim.DefaultSubscription, Groups: []string{"rg"}, Endpoint: sim.Endpoint, HTTP: cloud.Client()})
			must(t, err)
			reconciler := handlers.New(handlers.Config{Scaling: true, FullRefresh: time.Hour}, handlers.Deps{
				Store: &ledger.Memory{}, Queue: queue, Backends: []handlers.Backend{sets}, Observer: &report.Recorder{}, Clock: clock{}, Log: log,
			})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go queue.Run(ctx, reconciler, log)
			go standalone.Sweep(ctx, reconciler, time.Minute, func() {}, log)
			synctest.Wait()

			must(t, cloud.Apply(sim.Change{Do: sim.FailCreates}))
			_, err = reconciler.Increase(ctx, id, 1, pool.Request{})
			must(t, err)
			must(t, cloud.Apply(sim.Change{Do: sim.SlowReplies, Call: sim.CallListVMs, For: sim.Duration(slow), Count: sim.Always}))
			for range 3 {
				time.Sleep(2 * time.Second)
				go standalone.Deliver(reconciler)(ctx, []events.Change{{Kind: events.Pool, Pool: id}}) //nolint:errcheck // the ledger tells
			}
			time.Sleep(2*slow + 2*time.Second)
			view, err := reconciler.Pool(ctx, id)
			must(t, err)
			if lists := cloud.Counts().ByKind[sim.CallListVMs]; view.CountPhases()[api.Failed] != 1 || lists > 7 {
				t.Errorf("with reads of %s, %d lists gave %+v", slow, lists, view.Instances)
			}
		})
	}
}
