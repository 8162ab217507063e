package faults

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"headcount.dev/headcount/adapters/azure"
	"headcount.dev/headcount/adapters/blob"
	"headcount.dev/headcount/adapters/kube"
	"headcount.dev/headcount/adapters/topic"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/testenv"
	"headcount.dev/headcount/simulator/sim"
)

func background(t *testing.T) context.Context {
	return context.WithoutCancel(t.Context())
}

// clock is virtual time, shared by clocks that may be set wrong.
type clock struct {
	elapsed *atomic.Int64
	start   time.Time
}

func newClock() clock                    { return clock{new(atomic.Int64), time.Now()} }
func (c clock) Now() time.Time           { return c.start.Add(time.Duration(c.elapsed.Load())) }
func (c clock) Sleep(d time.Duration)    { c.elapsed.Add(int64(d)) }
func (c clock) by(d time.Duration) clock { return clock{c.elapsed, c.start.Add(d)} }

// quiet loses every recheck, so that the sweep alone must do the repairs.
type quiet struct{}

func (quiet) Send(context.Context, handlers.Task, time.Duration) error { return nil }
func (quiet) Received(handlers.Outcome, time.Duration)                 {}
func (quiet) Changed(handlers.Change)                                  {}

func (r *rig) store() ledger.Store {
	store, err := blob.New(r.container, r.connectionString, nil)
	r.must(err)
	return store
}

func (r *rig) reconciler(c clock) *handlers.Reconciler {
	sets, err := azure.New(azure.Options{Subscription: sim.DefaultSubscription, Groups: []string{r.id.Group()}, Endpoint: r.proxies["azure"].URL, Now: c.Now})
	r.must(err)
	cluster, err := kube.New(r.proxies["cluster"].Config)
	r.must(err)
	outgoing, err := topic.New(r.proxies["topic"].URL+sim.TopicPath, "", nil)
	r.must(err)
	return jobs.NewReconciler(jobs.Config{Config: handlers.Config{Subscription: sim.DefaultSubscription, FullRefresh: 30 * time.Minute, Scaling: true, DeleteGoneNodes: true}}, jobs.Deps{Deps: handlers.Deps{
		Store: r.store(), Queue: quiet{}, Backends: []handlers.Backend{sets}, Compute: sets, Cluster: cluster, Topic: outgoing,
		Observer: quiet{}, Clock: c, Log: slog.New(slog.DiscardHandler),
	}})
}

// busyTime does, in a seeded order, all that a pool goes through. Each call has the patience of an impatient caller.
func (r *rig) busyTime(seed uint64, c clock, patience time.Duration, apps ...*handlers.Reconciler) {
	random := rand.New(rand.NewPCG(seed, 0))
	steps := []func(context.Context, *handlers.Reconciler){
		func(ctx context.Context, app *handlers.Reconciler) { _, _ = app.Increase(ctx, r.id, 2, pool.Request{}) },
		func(ctx context.Context, app *handlers.Reconciler) {
			_, _ = app.DeleteNodes(ctx, r.id, r.victim(), pool.Request{})
		},
		func(ctx context.Context, app *handlers.Reconciler) {
			r.change(sim.Change{Do: sim.Evict, Instance: r.set().Instances[1].ID})
			_ = app.Sweep(ctx)
		},
		func(ctx context.Context, app *handlers.Reconciler) {
			r.change(sim.Change{Do: sim.SetTags, Tags: map[string]string{optionTag: fmt.Sprint(1+random.IntN(50), "m0s")}})
			_, _ = app.Handle(ctx, []events.Trigger{events.Change{Kind: events.Pool, Pool: r.id}.Trigger()})
		},
	}
	for _, n := range random.Perm(len(steps)) {
		ctx, cancel := context.WithTimeout(r.t.Context(), patience)
		steps[n](ctx, apps[random.IntN(len(apps))])
		cancel()
		c.Sleep(20 * time.Second)
		r.join()
	}
}

func (r *rig) settle(c clock, app *handlers.Reconciler) api.Pool {
	r.t.Helper()
	c.Sleep(31 * time.Minute)
	r.must(app.Sweep(r.t.Context()))
	view, err := app.Pool(r.t.Context(), r.id)
	r.must(err)
	r.must(r.equal(view))
	return view
}

func TestFaults(t *testing.T) {
	c := startComponents(t)
	var stories uint64
	story := func(name string, tell func(r *rig, seed uint64, c clock, app *handlers.Reconciler)) {
		stories++
		seed := stories
		t.Run(name, func(t *testing.T) {
			now := newClock()
			r := c.newRig(t, name, sim.Config{Now: now.Now, Behaviour: sim.Behaviours()[int(seed)%len(sim.Behaviours())]})
			app := r.reconciler(now)
			r.must(app.Refresh(t.Context()))
			tell(r, seed, now, app)
		})
	}

	const patience = 400 * time.Millisecond
	for _, system := range []string{"azure", "store", "cluster", "topic"} {
		for n, fault := range []testenv.Fault{testenv.Down, testenv.Slow(patience + 100*time.Millisecond), testenv.Garbage} {
			story(system+"-"+[]string{"down", "slow", "garbage"}[n], func(r *rig, seed uint64, c clock, app *handlers.Reconciler) {
				proxy := r.proxies[system]
				proxy.Reset()
				proxy.SetFault(fault)
				if system == "topic" && n == 2 {
					// A status of 200 is Event Grid's whole answer, so only a topic that took the events may send it.
					proxy.SetFault(func(w http.ResponseWriter, request *http.Request, server http.Handler) {
						server.ServeHTTP(httptest.NewRecorder(), request)
						fault(w, request, server)
					})
				}
				if system == "topic" && n == 0 {
					// A topic that is down holds nothing up.
					r.busyTime(seed, c, time.Minute, app)
					if view, err := app.Pool(r.t.Context(), r.id); err != nil || view.OutboxDepth == 0 || len(r.azure.Snapshot().Patches) != 1 {
						r.t.Errorf("with the topic down: %+v, %v", view, err)
					}
				} else {
					r.busyTime(seed, c, patience, app)
					c.Sleep(10 * time.Minute)
					_ = app.Sweep(r.t.Context()) // and once with all the time in the world
				}
				if len(proxy.Requests()) == 0 {
					r.t.Error("the fault was never met")
				}
				proxy.SetFault(nil)
				r.settle(c, app)
			})
		}
	}

	story("skewed-clocks", func(r *rig, seed uint64, c clock, app *handlers.Reconciler) {
		ahead, behind := r.reconciler(c.by(26*time.Hour)), r.reconciler(c.by(-3*time.Hour))
		r.busyTime(seed, c, time.Minute, ahead, behind)
		r.busyTime(seed+1, c, time.Minute, ahead, app)
		if patches := r.azure.Snapshot().Patches; len(patches) != 2 {
			r.t.Errorf("two increases wrote %+v", patches)
		}
		r.must(r.azure.Apply(sim.Change{Do: sim.FailRequests, Status: 429, RetryAfter: sim.Duration(time.Minute), Call: sim.CallListSets}))
		_ = ahead.Sweep(r.t.Context()) // leaves a Retry-After that starts tomorrow
		r.settle(c, app)
	})

	story("corrupt-record", func(r *rig, seed uint64, c clock, app *handlers.Reconciler) {
		r.busyTime(seed, c, time.Minute, app)
		ctx, store, key := r.t.Context(), r.store(), "pools/"+string(r.id)
		data, version, err := store.Get(ctx, key)
		r.must(err)
		_, err = store.Put(ctx, key, data[:len(data)/2], version)
		r.must(err)
		if overview, err := app.Pools(ctx, ""); err != nil || !overview.Incomplete || len(overview.Notices) != 1 {
			r.t.Errorf("a corrupt record shows as %+v, %v", overview, err)
		}
		if view := r.settle(c, app); !strings.Contains(fmt.Sprint(view.Warnings), "corrupt") {
			r.t.Errorf("the warnings are %q", view.Warnings)
		}
		kept, err := store.List(ctx, ledger.CorruptPrefix+key)
		if err != nil || len(kept) != 1 {
			r.t.Errorf("set aside: %v, %v", kept, err)
		}
	})
}
