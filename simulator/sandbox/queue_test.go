package sandbox_test

import (
	"slices"
	"strings"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/simulator/sim"
)

// orders is what callers have asked for, and what reached Azure, however long it was queued in between.
type orders struct {
	async   bool // in this story, most requests are willing to wait
	store   ledger.Store
	deltas  map[string]int  // by idempotency key
	ordered int             // the sum of the deltas that Azure accepted
	pending map[string]bool // by vmId, the VMs in a delete that may have been queued

	promised map[string]string // vmId by Node name, for the drained Nodes whose deletes were acknowledged
}

// mayWait returns a request that is willing to wait, and perhaps is part of a burst, or is neither.
func (w *world) mayWait() pool.Request {
	if !w.async {
		return pool.Request{}
	}
	n := w.random.IntN(4)
	return pool.Request{Async: n != 0, Gather: n == 1}
}

func (w *world) askedFor() (total int) {
	for _, delta := range w.deltas {
		total += delta
	}
	return total
}

func isQueued(o api.Operation) bool {
	return o.Stage == api.Queued
}

func (w *world) anyQueued() bool {
	view, _ := w.view()
	return slices.ContainsFunc(view.Operations, isQueued)
}

// queuedDelta is what the pool says is queued, which cannot be more than callers have asked for.
func (w *world) queuedDelta(view api.Pool) (delta int) {
	for _, o := range view.Operations {
		if isQueued(o) {
			delta += o.Delta
			w.met["queued "+o.Kind]++
		}
	}
	w.require(delta <= w.askedFor(), "%d are queued, and only %d were asked for", delta, w.askedFor())
	return delta
}

func (w *world) record() *record.Record {
	rec, err := ledger.Read[record.Record](w.t.Context(), w.store, "pools/"+string(poolID))
	w.require(err == nil, "reading the record: %v", err)
	return rec
}

// intendedDelta is the delta of a write from the queue. The wire does not show it, but it must be on record by now.
func (w *world) intendedDelta() (delta int) {
	for _, increase := range w.record().State.Increases {
		if increase.Queued && increase.Stage == api.Sent {
			delta = increase.Request.Delta
		}
	}
	return delta
}

// checkOrder holds the increases that Azure accepts to what was asked for, each key once.
func (w *world) checkOrder(patch sim.Patch, delta int) {
	w.ordered += delta
	w.require(w.ordered <= w.askedFor(), "exactly once: %+v makes %d ordered, and %d were asked for", patch, w.ordered, w.askedFor())
}

// notePromised takes in a delete that was acknowledged. The autoscaler then leaves its Nodes drained for good.
func (w *world) notePromised(refs []api.NodeRef) {
	for _, ref := range refs {
		node, _ := w.Cluster.Get(ref.Name)
		for _, vm := range w.set().Instances {
			// Until a VM with a reused ID is listed, its Node passes for the old VM's. That one is in no group, and no autoscaler drains it.
			reused := slices.ContainsFunc(w.Azure.Snapshot().Removed, func(old sim.Removal) bool { return old.ID == vm.ID })
			if (!vm.Unlisted || !reused) && w.drained[node.Name] && w.runsOn[node.Name] == vm.VMID && strings.EqualFold(ref.ProviderID, vm.ProviderID) {
				w.promised[node.Name] = vm.VMID
			}
		}
	}
}

// checkPromised holds at rest: the VM of each acknowledged delete is gone, or its Node takes pods.
func (w *world) checkPromised() {
	for _, vm := range w.set().Instances {
		for _, node := range w.nodesOn(vm) {
			if w.promised[node.Name] == vm.VMID {
				w.require(!node.Cordoned, "promise 10: the delete of %s was acknowledged, and its Node %s is still there, drained", vm.ID, node.Name)
				w.met["Node given back"]++
			}
		}
	}
}
