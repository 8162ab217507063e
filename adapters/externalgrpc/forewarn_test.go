package externalgrpc_test

import (
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/simulator/sim"
)

// minimum is what the autoscaler grows the first group to, under --enforce-node-group-min-size.
func (c client) minimum() int {
	c.Helper()
	return int(c.call("NodeGroups", nil).at(1).int(2))
}

// floor is the size at which it stops draining the Nodes of the VM's group.
func (c client) floor(vm sim.Instance) int64 {
	c.Helper()
	return c.call("NodeGroupForNode", message{}.withBytes(1, realNode(vm.NodeName, vm.ProviderID))).at(1).int(2)
}

func TestTheFloorRisesWhereADeleteWouldBeRefused(t *testing.T) {
	r := newRig(t, sim.Counted)
	vms := r.create(sim.Change{Set: web, Tags: map[string]string{"min": "2"}}, 4)
	r.pass(0)
	equal(t, "with four running", r.floor(vms[0]), 2)
	r.apply(sim.Change{Do: sim.Deallocate, Set: web, Instance: "3"})
	r.pass(time.Minute)
	equal(t, "with one of them stopped", r.floor(vms[0]), 3)
	r.Sleep(time.Hour)
	r.refresh()
	equal(t, "when the pool is too stale to scale", r.floor(vms[0]), 4)
}

// The autoscaler keeps a group's bounds for a whole loop, and compares them with the size that it has by then.
func TestTheFloorOrdersNoVMWhateverLeavesThePoolDuringALoop(t *testing.T) {
	fail := func(r *rig) {
		r.apply(sim.Change{Do: sim.FailCreates, Set: web, Code: "AllocationFailed"})
		must(r, r.increase(web, 3))
	}
	deleteNew := func(r *rig) error {
		var nodes []message
		for _, instance := range r.instances(web)[3:] {
			nodes = append(nodes, fakeNode(instance.id, ""))
		}
		return r.deleteNodes(web, nodes...)
	}
	decrease := func(r *rig) error { return r.decrease(web, -3) }
	unlisted := func(r *rig) {
		r.apply(sim.Change{Do: sim.DelayListing, For: sim.Duration(time.Hour)})
		must(r, r.increase(web, 3))
	}
	for name, test := range map[string]struct {
		before func(*rig)
		leave  func(*rig) error
	}{
		"creation errors are deleted":  {fail, deleteNew},
		"creation errors are given up": {fail, decrease},
		"placeholders are deleted":     {unlisted, deleteNew},
		"placeholders are given up":    {unlisted, decrease},
		"unregistered VMs are deleted": {func(r *rig) {
			must(r, r.increase(web, 3))
			r.apply(sim.Change{Do: sim.Protect, Set: web, Instance: "0"})
		}, deleteNew},
		"an earlier loop's drain ends": {func(r *rig) {
			r.apply(sim.Change{Do: sim.Protect, Set: web, Instance: "0"})
		}, func(r *rig) error {
			return r.deleteNodes(web, realNode(r.vms(web)[2].NodeName, r.vms(web)[2].ProviderID))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, sim.Counted)
			vms := r.create(sim.Change{Set: web, Tags: map[string]string{"min": "2"}}, 3)
			r.pass(0)
			test.before(r)
			r.pass(30 * time.Minute)
			minimum, floor := r.minimum(), r.floor(vms[0])
			must(t, test.leave(r))
			equal(t, "the size fell below the floor", r.target(web) < int(floor), true)
			equal(t, "VMs that it would order", max(0, minimum-r.target(web)), 0)
		})
	}
}

func TestAPoolBelowItsMinimumIsGrownAsFarAsItCanBe(t *testing.T) {
	r := newRig(t, sim.Counted)
	r.create(sim.Change{Set: web, Tags: map[string]string{"min": "5"}}, 1)
	r.pass(0)
	equal(t, "minimum", r.minimum(), 5)
	_, err := r.reconciler.Pause(t.Context(), web, api.Up, time.Hour, "", pool.Request{})
	must(t, err)
	r.refresh()
	equal(t, "minimum while an increase would be refused", r.minimum(), 1)
}

func TestAVMThatMustStayHoldsNoOtherUnregisteredVMBack(t *testing.T) {
	r := newRig(t, sim.Counted)
	vms := r.create(sim.Change{Set: web}, 3)
	r.register(vms[1].NodeName, "rke2://"+vms[1].NodeName)
	delete(r.nodes, vms[2].NodeName)
	r.pass(0)
	misspelled, broken := fakeNode(vms[1].ProviderID, "unregistered"), fakeNode(vms[2].ProviderID, "unregistered")
	refused(t, r.deleteNodes(web, misspelled, broken), codes.FailedPrecondition, "nobody has drained")
	r.pass(time.Minute)
	equal(t, "the VMs that stay", r.vms(web), vms[:2])
	r.azure.ResetCounts()
	refused(t, r.deleteNodes(web, misspelled), codes.FailedPrecondition, "nobody has drained")
	equal(t, "reads for a repeat", r.azure.Counts().Reads, 0)
}
