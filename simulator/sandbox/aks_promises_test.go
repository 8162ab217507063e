package sandbox_test

import (
	"slices"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/reason"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/simulator/sim"
)

// checkLosses allows AKS to remove a working VM of its own accord only if others have doomed it.
func (w *aksWorld) checkLosses() {
	truth := w.Azure.Snapshot()
	w.require(len(truth.DirectWrites) == 0, "the set was written: %+v", truth.DirectWrites)
	for _, removed := range truth.Removed {
		if (removed.Cause == sim.CauseReset || removed.Cause == sim.CauseScaleIn) && works(removed.Instance) {
			w.require(w.doomed[removed.VMID], "AKS removed %s: %s", removed.ID, removed.Cause)
			w.met["reset after meddling"] = 1
		}
	}
}

// checkTold holds a pool to promise 10 once headcount has read it during an upgrade.
func (w *aksWorld) checkTold() {
	w.Clock.Sleep(time.Second) // so that an older reading shows by its time
	before, asked := w.agentPool(), w.Clock.Now()
	_ = w.Tell(w.t.Context(), w.poolChange())
	view, _ := w.view()
	unread := slices.ContainsFunc(view.Problems, func(p api.Problem) bool { return p.Reason == reason.AKSNotRead })
	if view.ObservedAt.Before(asked) || unread || before.Autoscaled || before.State != sim.Upgrading || w.agentPool() != before {
		return
	}
	w.require(max(view.MinSize, view.ScaleDownFloor) >= view.ExpectedNodes && view.ReachableSize <= view.ExpectedNodes && len(view.Warnings) > 0,
		"promises 10 and 11: during an upgrade the pool is %+v", view)
	w.met["told during an upgrade"]++
}

// checkRestore gives headcount time to clean up. AKS must then aim for no VM that a scale-up of ours failed to get.
func (w *aksWorld) checkRestore() {
	if w.random.IntN(2) == 0 {
		return // the pool is then left to converge on sweeps alone
	}
	w.apply(sim.Change{Do: sim.ClearFaults})
	w.Cluster.SetDown(false)
	_ = w.Tell(w.t.Context(), w.tidyNodes(false)...)
	w.wait(25 * time.Minute)
	set := w.set()
	view, _ := w.view()
	// A write would replace a deallocated VM, and nobody has asked for one.
	deallocated := slices.ContainsFunc(view.Problems, func(p api.Problem) bool { return p.Reason == reason.AKSReplacesDeallocated })
	noCount := w.system && count(set.Instances, works) == 0 // AKS takes no count below 1
	if w.leftOver && !noCount && !deallocated && !w.has(sim.KeepsStoredCount) && !w.InFlight() {
		w.require(set.AgentPool.StoredCount <= len(set.Instances), "AKS still aims for %+v, and has %d VMs; warnings: %q", set.AgentPool, len(set.Instances), view.Warnings)
	}
}

// settle lets AKS end what it is doing, and then makes an operator's change.
func (w *aksWorld) settle(change sim.Change) {
	w.awaitAzure()
	before := w.set()
	w.apply(change)
	w.noteMeddling(before)
	w.awaitAzure()
}

func (w *aksWorld) awaitAzure() {
	for at, busy := w.Azure.NextChange(); busy; at, busy = w.Azure.NextChange() {
		w.wait(max(at.Sub(w.Clock.Now()), time.Minute))
	}
}

// mend starts the cluster, turns AKS's autoscaler off, and finishes an upgrade. A pool that has only failed gets no help.
func (w *aksWorld) mend() bool {
	if p := w.agentPool(); p.Stopped || p.State == sim.Upgrading {
		w.awaitAzure()
	}
	if w.agentPool().Stopped {
		w.settle(sim.Change{Do: sim.StartCluster})
	}
	if p := w.agentPool(); p.Autoscaled || p.Surge > 0 {
		w.settle(sim.Change{Do: sim.UpdatePool, Set: string(poolID), Properties: map[string]any{"enableAutoScaling": false}})
	}
	if w.parks && w.has(sim.DeleteDeallocates) {
		// Such a pool cannot lose a VM, and says what to change.
		w.settle(sim.Change{Do: sim.UpdatePool, Set: string(poolID), Properties: map[string]any{"scaleDownMode": "Delete"}})
	}
	failed := seq.Filter(w.set().Instances, func(vm sim.Instance) bool { return !w.deletable(vm) })
	if len(failed) > maximum/2 || (w.parks && count(failed, func(vm sim.Instance) bool { return vm.Power == sim.Deallocated }) > 1) {
		// AKS will never delete them. They fill the pool, or AKS may keep them outside its count, so no count is sure to add just one VM.
		for _, vm := range failed {
			w.apply(sim.Change{Do: sim.DeleteInstance, Set: string(poolID), Instance: vm.ID})
		}
		w.leftOver = false
	}
	if w.agentPool().State == sim.Failed {
		w.met["recovery of a Failed pool"]++
	}
	return !w.has(sim.NoETag)
}

// checkReset lets AKS return the pool to its stored count, which must take back nothing that we have added.
func (w *aksWorld) checkReset() {
	if w.awaitAzure(); !w.leftOver {
		return
	}
	grown := count(w.set().Instances, works)
	w.settle(sim.Change{Do: sim.UpdateCluster})
	w.require(count(w.set().Instances, works) >= grown, "a reset took back what we had added: %+v", w.set())
	w.met["reset after our increase"]++
}
