package sim_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headcount.dev/headcount/simulator/sim"
)

const threeVMs = `do: createSet, set: "shop:web", capacity: 3, spot: Delete`

func TestResize(t *testing.T) {
	overBoth(t, sim.Config{}, func(r *rig) {
		r.apply(threeVMs)
		etag := r.web().Etag
		grow := must(r.patch(4, etag))
		r.equal("while it runs", []string{outcome(r, grow), *r.web().Properties.ProvisioningState, r.states()},
			[]string{"running", "Updating", "0:Succeeded 1:Succeeded 2:Succeeded 3:Creating"})
		_, err := r.patch(9, etag)
		r.refused(err, 412, "PreconditionFailed")
		r.wait(5 * time.Second)
		r.equal("afterwards", []any{outcome(r, grow), *r.web().Properties.ProvisioningState, r.Snapshot().InFlight}, []any{"ok", "Succeeded", false})

		must(r.patch(2, nil))
		r.wait(time.Minute)
		r.equal("removed", r.removed(), []string{"3:scale-in", "2:scale-in"})
		r.equal("patches", r.Snapshot().Patches, []sim.Patch{
			{Pool: "shop:web", Before: 3, Capacity: 4, IfMatch: *etag},
			{Pool: "shop:web", Before: 4, Capacity: 2, ScaledIn: []string{"3", "2"}},
		})
	})
}

func TestFailedCreationUnderEachBehaviour(t *testing.T) {
	const healthy = "0:Succeeded 1:Succeeded 2:Succeeded"
	for behaviour, want := range map[sim.Behaviour][]any{
		sim.Counted:   {5, healthy + " 3:Failed 4:Succeeded", 4},
		sim.Uncounted: {4, healthy + " 3:Failed 4:Succeeded", 4},
		sim.Rollback:  {4, healthy + " 4:Succeeded", 4},
		sim.Lagging:   {5, healthy + " 3:Failed 4:Succeeded", 5},
		sim.Unlisted:  {5, healthy + " 4:Succeeded", 5},
	} {
		t.Run(string(behaviour), func(t *testing.T) {
			r := newRig(t, sim.Config{Behaviour: behaviour}, threeVMs, `do: failCreates, count: 1, code: ZonalAllocationFailed`)
			grow := must(r.patch(5, nil))
			r.equal("capacity at once", r.capacity(), 5)
			r.wait(time.Minute)
			r.equal("operation and set", []string{outcome(r, grow), *r.web().Properties.ProvisioningState}, []string{"ZonalAllocationFailed", "Failed"})
			got := []any{r.capacity(), r.states()}
			if _, err := r.delete("3"); behaviour == sim.Rollback || behaviour == sim.Unlisted {
				r.refused(err, 400, "InvalidParameter")
			}
			r.equal("capacity, list, and capacity once the failure is deleted", append(got, r.capacity()), want)
		})
	}
}

func TestFailCreatesWithoutCountFailsOneWholeGrowth(t *testing.T) {
	r := newRig(t, sim.Config{}, `do: createSet, set: "shop:web"`, `do: failCreates, set: web`)
	must(r.patch(2, nil))
	must(r.patch(3, nil))
	r.wait(time.Minute)
	r.equal("states", r.states(), "0:Failed 1:Failed 2:Succeeded")
	r.equal("view", r.views()[0], []string{"ProvisioningState/failed/AllocationFailed"})
}

func TestLag(t *testing.T) {
	r := newRig(t, sim.Config{Behaviour: sim.Lagging}, threeVMs)
	must(r.delete("0"))
	r.wait(3*time.Second + sim.Lag - 1)
	r.equal("lagging", []any{r.capacity(), r.states()}, []any{3, "1:Succeeded 2:Succeeded"})
	r.wait(1)
	r.equal("caught up", r.capacity(), 2)

	must(r.delete("1"))
	r.wait(10 * time.Second)
	must(r.patch(2, nil))
	r.equal("set outright", r.capacity(), 2)
	r.wait(time.Hour)
	r.equal("no late drop", []any{r.capacity(), r.states()}, []any{2, "2:Succeeded 3:Succeeded"})
}

func TestUnfinishedDeleteBringsInstancesBack(t *testing.T) {
	for change, code := range map[string]string{"do: failDeletes": "InternalExecutionError", "do: displaceDeletes": "OperationPreempted"} {
		for _, behaviour := range sim.Behaviours() {
			r := newRig(t, sim.Config{Behaviour: behaviour}, threeVMs, change)
			deleting := must(r.delete("1"))
			must(r.patch(3, nil))
			r.equal("meanwhile", r.states(), "0:Succeeded 1:Deleting 2:Succeeded 3:Creating")
			r.wait(time.Minute)
			r.equal(change+" "+string(behaviour), []any{outcome(r, deleting), r.capacity(), len(r.removed())}, []any{code, 4, 0})
		}
	}
}

func TestSlowDeleteIsNotHurriedByARepeat(t *testing.T) {
	r := newRig(t, sim.Config{}, threeVMs, `do: slowDeletes`)
	first, second := must(r.delete("2")), must(r.delete("2"))
	r.wait(89 * time.Minute)
	r.equal("before", []any{outcome(r, first), outcome(r, second), r.capacity()}, []any{"running", "running", 2})
	r.wait(time.Minute)
	r.equal("after", []any{outcome(r, first), outcome(r, second), r.removed()}, []any{"ok", "ok", []string{"2:deleted"}})
	_, err := r.delete("0", "2")
	r.refused(err, 400, "InvalidParameter")
	r.equal("a refused batch", r.states(), "0:Succeeded 1:Succeeded")
}

func TestQuota(t *testing.T) {
	r := newRig(t, sim.Config{}, `do: createSet, set: "shop:web", capacity: 1, size: Standard_D8s_v5`, `do: setQuota, freeCores: 14`)
	_, err := r.patch(3, nil)
	r.refused(err, 409, "OperationNotAllowed")
	r.equal("capacity", r.capacity(), 1)
	must(r.patch(2, nil))
	r.apply(`do: clearFaults`)
	must(r.patch(9, nil))
}

func TestOutsideChanges(t *testing.T) {
	r := newRig(t, sim.Config{}, `do: createSet, set: "shop:web", capacity: 7, spot: Deallocate, tags: {Min: 1, old: x}`,
		`do: evict, set: web, instance: 0`,
		`do: stop, set: web, instance: web_1`,
		`do: failInstance, set: web, instance: web000002, code: NicError, power: running`,
		`do: failInstance, set: web, instance: 3, noView: true`,
		`do: deallocate, set: web, instance: 4`, `do: start, set: web, instance: 4`,
		`do: deleteInstance, set: web, instance: 5, instant: true`,
		`do: resize, set: web, capacity: 5, instant: true`,
		`do: setTags, set: web, tags: {min: 2}`, `do: removeTags, set: web, keys: [OLD], tagsAPI: true`,
	)
	const ok = "ProvisioningState/succeeded"
	r.equal("views", r.views(), [][]string{
		{ok, "PowerState/deallocated"}, {ok, "PowerState/stopped"},
		{"ProvisioningState/failed/NicError", "PowerState/running"}, nil, {ok, "PowerState/running"},
	})
	r.equal("tags", r.web().Tags, map[string]*string{"min": new("2")})
	r.equal("removed", r.removed(), []string{"5:outside", "6:outside"})

	r = newRig(t, sim.Config{}, threeVMs, `do: evict, set: web, instance: 1`)
	r.equal("evicted", []any{r.capacity(), r.removed()}, []any{2, []string{"1:evicted"}})
}

// Whatever happened, the capacity settles on the counted instances, and only a PATCH scales in.
func TestCapacitySettles(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		behaviour := rapid.SampledFrom(sim.Behaviours()).Draw(rt, "behaviour")
		r := newRig(t, sim.Config{Behaviour: behaviour, NoThrottling: true}, threeVMs)
		for range rapid.IntRange(1, 25).Draw(rt, "steps") {
			n := rapid.IntRange(0, 7).Draw(rt, "n")
			// Changes that name an instance which is gone are refused, and that is part of the test.
			switch step := rapid.SampledFrom([]string{
				"patch", "delete", "wait", "evict", "failInstance", "failCreates", "failDeletes", "slowDeletes",
			}).Draw(rt, "step"); step {
			case "patch":
				must(r.patch(int64(n), nil))
				if got := r.capacity(); got != n {
					rt.Fatalf("capacity %d after writing %d", got, n)
				}
			case "delete":
				_, _ = r.delete(fmt.Sprint(n))
			case "wait":
				r.wait(time.Duration(n*n) * time.Second)
			case "evict", "failInstance":
				_ = r.try(fmt.Sprintf("do: %s, set: web, instance: %d", step, n))
			default:
				r.apply("do: " + step)
			}
		}
		r.wait(3 * time.Hour)
		truth, counted, scaledIn := r.Snapshot(), 0, map[string]bool{}
		for _, in := range truth.Sets[0].Instances {
			if in.State == sim.Succeeded || in.State == sim.Failed && behaviour != sim.Uncounted {
				counted++
			} else if in.State != sim.Failed {
				rt.Fatalf("instance %s stays %s", in.ID, in.State)
			}
		}
		emptyPlaces := behaviour == sim.Unlisted && r.capacity() > counted
		if (r.capacity() != counted && !emptyPlaces) || truth.InFlight {
			rt.Fatalf("capacity %d, counted %d, in flight %v", r.capacity(), counted, truth.InFlight)
		}
		for _, patch := range truth.Patches {
			for _, id := range patch.ScaledIn {
				scaledIn[id] = true
			}
		}
		for _, removal := range truth.Removed {
			if removal.Cause == sim.CauseScaleIn && !scaledIn[removal.ID] {
				rt.Fatalf("no PATCH explains the scale-in of %s", removal.ID)
			}
		}
	})
}

func TestOnlyAWriteThatChangesSomethingMovesTheETag(t *testing.T) {
	for quiet, want := range map[string]bool{"false": true, "true": false} {
		r := newRig(t, sim.Config{Behaviour: sim.Lagging}, `do: createSet, set: "shop:web", capacity: 2, quietETag: `+quiet)
		moves := func(capacity int64) bool {
			before := *r.web().Etag
			must(r.patch(capacity, &before))
			return *r.web().Etag != before
		}
		r.equal("the same capacity", moves(2), false)
		must(r.delete("0"))
		r.wait(10 * time.Second)
		r.equal("the same capacity, refilling a deleted instance's place", moves(2), want)
		r.equal("another capacity", moves(3), true)
	}
}

func TestNumbering(t *testing.T) {
	for numbering, want := range map[string]string{`""`: "[1 2 3 4]", "gaps": "[1 3 4 6]", "reuse": "[1 2 0 3]"} {
		r := newRig(t, sim.Config{}, `do: createSet, set: "shop:web", capacity: 3, numbering: `+numbering)
		r.apply(`do: deleteInstance, set: web, instance: "0", instant: true`, `do: resize, set: web, capacity: 4, instant: true`)
		var ids []string
		for _, vm := range must(r.listVMs(nil)) {
			ids = append(ids, *vm.InstanceID)
		}
		r.equal(numbering, fmt.Sprint(ids), want)
	}
}

func TestDeletesHaveNoBucketPerSet(t *testing.T) {
	r := newRig(t, sim.Config{}, `do: createSet, set: "shop:web", capacity: 30`)
	for n := range 30 {
		_, err := r.delete(fmt.Sprint(n))
		r.equal("error", err, nil)
	}
}
