package sandbox_test

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"testing"
	"time"

	"headcount.dev/headcount/adapters/aks"
	"headcount.dev/headcount/adapters/azure"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/azureid"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/simulator/sandbox"
	"headcount.dev/headcount/simulator/sim"
)

const fleetSize = 20

// fleet is a cluster of many agent pools, each of whose reads is made by a process that has just started.
type fleet struct {
	*sandbox.Sandbox
	t       *testing.T
	cluster azureid.Cluster
	pools   []pool.ID
	lists   []time.Time // when the agent pools were listed
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{t: t, cluster: azureid.Cluster{Subscription: sim.DefaultSubscription, Group: "ops", Name: "prod"}}
	var err error
	f.Sandbox, err = sandbox.New(sandbox.Options{
		Start: time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC), Azure: sim.Config{Groups: []string{"rg"}},
		Settings: settings.Offline{Rules: settings.Rules{Scaling: true, ScaleAKSPools: true, AKSCluster: settings.AKSCluster{Cluster: f.cluster}}},
		Wrap:     func(deps *handlers.Deps) { deps.Backends[0] = coldBackend{deps.Backends[0], f} },
	})
	f.must(err)
	f.must(f.Azure.Apply(sim.Change{Do: sim.CreateCluster, Cluster: "ops:prod", Group: "rg"}))
	for n := range fleetSize {
		id := pool.NewID("rg", fmt.Sprint("pool", n))
		f.pools = append(f.pools, id)
		f.must(f.Azure.Apply(sim.Change{Do: sim.CreateSet, Set: string(id), AgentPool: id.Name(), Capacity: new(1), Tags: map[string]string{"min": "0", "max": "9"}}))
		set, _ := f.Azure.Set(string(id))
		f.Join(set)
	}
	f.must(f.Refresh(t.Context()))
	f.Azure.ResetCounts()
	f.lists = nil
	return f
}

func (f *fleet) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fleet) RoundTrip(request *http.Request) (*http.Response, error) {
	if path.Base(request.URL.Path) == "agentPools" {
		f.lists = append(f.lists, f.Clock.Now())
	}
	return f.Azure.RoundTrip(request)
}

func (f *fleet) start() *aks.Backend {
	options := azure.Options{
		Subscription: f.cluster.Subscription, Groups: []string{"rg"}, ScaleAKSPools: true,
		Endpoint: sim.Endpoint, HTTP: &http.Client{Transport: f}, Now: f.Clock.Now,
	}
	sets, err := azure.New(options)
	f.must(err)
	backend, err := aks.New(sets, options, f.cluster)
	f.must(err)
	return backend
}

type coldBackend struct {
	handlers.Backend
	fleet *fleet
}

func (b coldBackend) List(ctx context.Context, group string, options handlers.ReadOptions) ([]pool.Set, error) {
	return b.fleet.start().List(ctx, group, options)
}

func (b coldBackend) Get(ctx context.Context, id pool.ID, options handlers.ReadOptions) (pool.Set, error) {
	return b.fleet.start().Get(ctx, id, options)
}

func (f *fleet) wantAKSCalls(want int) {
	f.t.Helper()
	if calls := f.Azure.Counts().ByKind; calls[sim.CallGetCluster]+calls[sim.CallListPools]+calls[sim.CallGetPool] != want {
		f.t.Errorf("want %d reads of AKS, got %v", want, calls)
	}
	f.Azure.ResetCounts()
}

func (f *fleet) tellAll() {
	for _, id := range f.pools {
		f.must(f.Tell(f.t.Context(), events.Change{Kind: events.Pool, Pool: id}))
	}
}

func (f *fleet) announce() error {
	_, err := f.Handle(f.t.Context(), []events.Trigger{{Kind: events.Parent, Read: true, Cluster: f.cluster.String()}})
	return err
}

func (f *fleet) view(id pool.ID) api.Pool {
	view, err := f.Pool(f.t.Context(), id)
	f.must(err)
	return view
}

func TestAnIdleHourOnAKSCostsOneLookPerSweep(t *testing.T) {
	f := newFleet(t)
	f.must(f.Wait(t.Context(), time.Hour))
	t.Log(f.Azure.Counts().ByKind)
	f.wantAKSCalls(2 * 60)
}

func TestOneLookAtAKSTellsEveryPoolOfAnUpgrade(t *testing.T) {
	for name, notice := range map[string]func(*fleet) error{
		"by an event": (*fleet).announce,
		"by a sweep":  func(f *fleet) error { return f.Sweep(t.Context()) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			for _, id := range f.pools {
				f.must(f.Azure.Apply(sim.Change{Do: sim.UpgradePool, Set: string(id)}))
			}
			f.must(notice(f))
			f.wantAKSCalls(2)
			for _, id := range f.pools {
				if view := f.view(id); view.ScaleDownFloor != view.ExpectedNodes {
					t.Errorf("%s may still be drained", id)
				}
			}
		})
	}
}

func TestAKSsRetryAfterHoldsAcrossProcesses(t *testing.T) {
	f := newFleet(t)
	f.must(f.Azure.Apply(sim.Change{Do: sim.FailRequests, Call: sim.CallListPools, Status: http.StatusTooManyRequests, RetryAfter: sim.Duration(150 * time.Second)}))
	f.tellAll()
	f.must(f.announce())
	_, err := f.Increase(t.Context(), f.pools[0], 1, pool.Request{IdempotencyKey: "key", Async: true})
	f.must(err)
	f.must(f.Wait(t.Context(), 149*time.Second))
	f.wantAKSCalls(2)

	f.must(f.Wait(t.Context(), 2*time.Minute))
	if set, _ := f.Azure.Set(string(f.pools[0])); len(set.Instances) != 2 {
		t.Errorf("the increase that waited has left %d VMs", len(set.Instances))
	}
}

func TestAStormOnManyAgentPoolsKeepsToHalfOfAKSsBucket(t *testing.T) {
	f := newFleet(t)
	for range 60 {
		f.tellAll()
		f.must(f.announce())
		f.must(f.Wait(t.Context(), 5*time.Second))
	}
	t.Log(f.Azure.Counts().ByKind, f.Azure.Counts().Throttled)
	// The bucket holds 60 calls, and gains one a second.
	for first := range f.lists {
		for last := first; last < len(f.lists); last++ {
			if span := f.lists[last].Sub(f.lists[first]); last-first+1 > 30+int(span/(2*time.Second)) {
				t.Fatalf("%d lists within %s", last-first+1, span)
			}
		}
	}
	for _, id := range f.pools {
		if view := f.view(id); view.AgeSeconds > 60 || len(view.Warnings) > 0 {
			t.Errorf("%s is %d seconds old, and warns %q", id, view.AgeSeconds, view.Warnings)
		}
	}
	_, err := f.Increase(t.Context(), f.pools[0], 1, pool.Request{IdempotencyKey: "key"})
	f.must(err)
}

func TestAKSsAutoscalerKeepsItsPoolWhileAKSCannotBeRead(t *testing.T) {
	f := newFleet(t)
	f.must(f.Azure.Apply(sim.Change{Do: sim.UpdatePool, Set: string(f.pools[0]), Properties: map[string]any{"enableAutoScaling": true}}))
	f.must(f.Wait(t.Context(), 2*time.Minute))
	f.must(f.Azure.Apply(sim.Change{Do: sim.FailRequests, Call: sim.CallListPools, Status: http.StatusInternalServerError, Count: sim.Always}))
	f.must(f.Wait(t.Context(), 2*time.Minute))
	if f.view(f.pools[0]).Scalable || !f.view(f.pools[1]).Scalable {
		t.Error("a failed read has changed who scales a pool")
	}
}
