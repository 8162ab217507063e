package standalone_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"headcount.dev/headcount/adapters/azure"
	"headcount.dev/headcount/cmd/internal/standalone"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/report"
	"headcount.dev/headcount/simulator/sim"
)

// hangingARM never answers a call whose path holds the text that it is given.
type hangingARM struct {
	*sim.Azure
	text atomic.Pointer[string]
}

func (h *hangingARM) RoundTrip(r *http.Request) (*http.Response, error) {
	if text := h.text.Load(); text != nil && strings.Contains(r.URL.Path, *text) {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	return h.Azure.RoundTrip(r)
}

// sweepAsFunctions sweeps as the host's timer does: on the minute, and not while the last sweep still runs.
func sweepAsFunctions(ctx context.Context, reconciler *handlers.Reconciler, interval time.Duration, _ func(), _ *slog.Logger) {
	for ctx.Err() == nil {
		limited, cancel := context.WithTimeout(ctx, 270*time.Second)
		_ = reconciler.Sweep(limited) // The hung group fails it.
		cancel()
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(time.Now().Truncate(interval).Add(interval))):
		}
	}
}

// The clock is virtual, so the ages are exact. make bench runs this with -v for its row.
func TestAHungGroupAgesNoOtherGroupsPool(t *testing.T) {
	hosts := map[string]func(context.Context, *handlers.Reconciler, time.Duration, func(), *slog.Logger){"`serve`": standalone.Sweep, "Functions": sweepAsFunctions}
	hangs := map[string]string{"all calls": "/resourceGroups/hung/", "the calls on its pools": "/virtualMachineScaleSets/stuck"}
	for host, sweep := range hosts {
		for calls, path := range hangs {
			t.Run(host+" "+calls, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					groups := []string{"hung", "well"}
					arm, queue, log := &hangingARM{Azure: sim.New(sim.Config{Groups: groups})}, standalone.NewQueue(), slog.New(slog.DiscardHandler)
					each := func(do sim.Action, capacity int) {
						for n := range 200 {
							must(t, arm.Apply(sim.Change{Do: do, Set: fmt.Sprint("hung:stuck", n), Capacity: &capacity}))
						}
					}
					each(sim.CreateSet, 0)
					must(t, arm.Apply(sim.Change{Do: sim.CreateSet, Set: "well:web", Capacity: new(1)}))
					sets, err := azure.New(azure.Options{Subscription: sim.DefaultSubscription, Groups: groups, Endpoint: sim.Endpoint, HTTP: &http.Client{Transport: arm}})
					must(t, err)
					reconciler := jobs.NewReconciler(jobs.Config{Config: handlers.Config{FullRefresh: time.Hour, Workers: 16}}, jobs.Deps{Deps: handlers.Deps{
						Store: &ledger.Memory{}, Queue: queue, Backends: []handlers.Backend{sets}, Observer: &report.Recorder{}, Clock: clock{}, Log: log,
					}})
					go queue.Run(t.Context(), reconciler, log)
					go sweep(t.Context(), reconciler, time.Minute, func() {}, log)
					synctest.Wait()

					arm.text.Store(&path)
					each(sim.Resize, 1)
					var oldest time.Duration
					for range 6 * 60 {
						time.Sleep(time.Second)
						view, err := reconciler.Pool(t.Context(), "well:web")
						must(t, err)
						oldest = max(oldest, time.Since(view.ObservedAt))
					}
					verdict := "met"
					if oldest >= 90*time.Second {
						verdict = "MISSED"
						t.Errorf("the healthy pool grew %s old", oldest)
					}
					if testing.Verbose() {
						fmt.Printf("| %s: in one group of 200 pools, %s hang for 6 minutes | another group's pool is at most %.0f s old | %s |\n", host, calls, oldest.Seconds(), verdict)
					}

					arm.text.Store(nil)
					time.Sleep(2 * time.Minute)
					overview, err := reconciler.Pools(t.Context(), "")
					must(t, err)
					for _, view := range overview.Pools {
						if len(view.Instances) != 1 {
							t.Fatalf("after the hang, %s has %d instances", view.ID, len(view.Instances))
						}
					}
				})
			})
		}
	}
}
