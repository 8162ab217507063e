package record

import (
	"fmt"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/size"
)

const resource = "azure:///subscriptions/s/resourceGroups/rg/providers/Microsoft.Compute/virtualMachineScaleSets/web"

func testEnv() pool.Env {
	return pool.Env{Now: time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC), Policy: pool.Policy{Scaling: true, Publish: true}}
}

func observe(r *Record, capacity int, instances ...pool.Instance) Fresh {
	env := testEnv()
	set := pool.Set{ID: r.State.ID, Resource: resource, ETag: fmt.Sprint(capacity), Capacity: &capacity,
		Tags: map[string]string{"min": "0", "max": "9"}, TagKeys: pool.TagKeys{Min: "min", Max: "max", OptionPrefix: "option_"}}
	reading := pool.Reading{Set: set, Listing: pool.Listing{Instances: instances, Cost: 1}}
	fresh, _ := r.Observe(env, r.Schedule.Acquire(env.Now, pace.Event), reading, nodes.Snapshot{Index: nodes.NewIndex(nil), Live: true})
	return fresh
}

func increase(f Fresh) (*size.Write, error) {
	return f.Adopt(f.PlanIncrease(size.NewReceipt("", 1)))
}

func vm(name string) pool.Instance {
	return pool.Instance{Name: name, ProviderID: resource + "/virtualMachines/" + name, Power: pool.PowerOn}
}

func TestHistoryAndOutboxAreBounded(t *testing.T) {
	r := New("rg:web")
	for n := range maxOutbox + 10 {
		observe(r, n%2)
	}
	if len(r.History) != maxHistory || len(r.Outbox.Events) != maxOutbox || r.Outbox.Dropped != 10 {
		t.Errorf("%d changes, %d events, %d dropped", len(r.History), len(r.Outbox.Events), r.Outbox.Dropped)
	}
}

func TestAThrottledWriteHoldsTheNextBackAndLeavesNoIntent(t *testing.T) {
	r := New("rg:web")
	w, err := increase(observe(r, 0))
	if err != nil {
		t.Fatal(err)
	}
	r.Answer(testEnv(), *w, pool.Acceptance{}, &fault.Error{Kind: fault.Throttled, RetryAfter: time.Minute})
	if w, err = increase(observe(r, 0)); w != nil || !fault.Is(err, fault.Throttled) || len(r.State.Operations()) > 0 {
		t.Errorf("got %+v and %v, with %+v open", w, err, r.State.Increases)
	}
}

func TestARecordWithoutUIDsLearnsThemWithoutEvents(t *testing.T) {
	env, r := testEnv(), New("rg:web")
	leaving, staying := vm("0"), vm("1")
	fresh := observe(r, 2, leaving, staying)
	w, err := fresh.Adopt(fresh.PlanDelete([]api.NodeRef{{ProviderID: leaving.ProviderID}}))
	if err != nil {
		t.Fatal(err)
	}
	r.Answer(env, *w, pool.Acceptance{Token: "token"}, nil)
	r.Outbox.Events = nil
	phases := func() string {
		return fmt.Sprint(r.State.Phases(), len(r.Outbox.Events), seq.Count(r.State.Deletes, func(d size.Delete) bool { return len(d.Names()) > 0 }))
	}

	leaving.UID, staying.UID = "first", "other"
	if observe(r, 1, leaving, staying); phases() != "[Deleting Running] 0 1" {
		t.Errorf("once UIDs are listed: %s", phases())
	}
	staying.UID = ""
	if observe(r, 1, leaving, staying); phases() != "[Deleting Running] 0 1" {
		t.Errorf("when a reply lacks one: %s", phases())
	}
	// The events are the old VM's end, the new one's start, and the size.
	leaving.UID = "second"
	if observe(r, 2, leaving, staying); phases() != "[Running Running] 3 0" || r.State.Target() != 2 {
		t.Errorf("once the ID is reused: %s, target %d", phases(), r.State.Target())
	}
}
