package handlers_test

import (
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/simulator/sim"
)

func TestADryRunOffersNoPoolAndResendsNoDelete(t *testing.T) {
	f := newFarm(t)
	live, dry := jobs.Config{Config: handlers.Config{Scaling: true}}, jobs.Config{Config: handlers.Config{Scaling: true, DryRun: true}}
	victim := f.after(0, live).Pools[0].Instances[0].ProviderID
	must(t, f.azure.Apply(sim.Change{Do: sim.DisplaceDeletes}))
	_, err := f.reconciler(live).DeleteNodes(t.Context(), "farm:barn", []api.NodeRef{{ProviderID: victim}}, pool.Request{})
	must(t, err)
	writes := func() int { return f.azure.Snapshot().Counts.Writes }

	// An agent that holds the list from before the dry run must not be told that nothing has changed.
	known, err := f.reconciler(live).Pools(t.Context(), "")
	must(t, err)
	if overview, err := f.reconciler(dry).Pools(t.Context(), known.ETag); err != nil || len(overview.Pools) != 1 {
		t.Fatalf("got %+v, %v", overview, err)
	}
	for range 4 {
		overview := f.after(time.Minute, dry)
		if !overview.DryRun || overview.Pools[0].Scalable || !overview.Preview().Pools[0].Scalable || writes() != 1 {
			t.Fatalf("after %d writes: %+v", writes(), overview)
		}
	}
	if f.after(time.Minute, live); writes() != 2 {
		t.Errorf("once the dry run is over, Azure has had %d writes, not 2", writes())
	}
}

func TestTheReplyToAPauseShowsThePoolAsItsRouteDoes(t *testing.T) {
	r := newFarm(t).reconciler(jobs.Config{Config: handlers.Config{Scaling: true, DryRun: true, ClusterName: "prod"}})
	must(t, r.Sweep(t.Context()))
	reply, err := r.Pause(t.Context(), "farm:barn", api.Up, time.Hour, "", pool.Request{})
	must(t, err)
	if !reply.DryRun || !reply.Scalable || reply.Cluster != "prod" {
		t.Errorf("got %+v", reply)
	}
}
