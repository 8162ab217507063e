package sandbox_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/simulator/sim"
)

const recoveryTime = 15 * time.Minute

func (w *world) mend() bool {
	return true
}

// checkRecovery holds the pool to promise 13. It clears the faults, and then asks as the autoscaler
// would, for no more than the pool offers, until one VM has come and one has gone.
func (w *world) checkRecovery() {
	w.apply(sim.Change{Do: sim.ClearFaults})
	w.Cluster.SetDown(false)
	clear(w.elsewhere)
	w.untidy, w.async = false, true
	if !w.home.mend() {
		return
	}
	var before []sim.Instance // as they were when we first asked for a VM
	var victim sim.Instance
	var grew, shrank bool
	began := w.Clock.Now()
	for deadline := began.Add(recoveryTime); w.broken == ""; w.wait(30 * time.Second) {
		_ = w.Tell(w.t.Context(), append(w.tidyNodes((victim.VMID == "" || shrank) && w.Clock.Now().Sub(began) > time.Minute), w.join()...)...)
		vms := w.set().Instances
		grew = grew || (before != nil && count(vms, func(vm sim.Instance) bool { return isUp(vm) && !among(before, vm) }) > 0)
		shrank = shrank || (victim.VMID != "" && !among(seq.Filter(vms, works), victim) && !among(seq.Filter(vms, isDeleting), victim))
		if grew && shrank {
			w.met["recovery"]++
			return
		}
		if w.hangsIn(w.set()) {
			deadline = w.Clock.Now().Add(recoveryTime) // that fault is not over yet
		}
		w.require(w.Clock.Now().Before(deadline), "promise 13: %s after the last fault, the pool has grown: %t, and shrunk: %t", recoveryTime, grew, shrank)
		w.deleteCreationErrors()
		view, _ := w.view()
		maySpare := view.ExpectedNodes > max(view.MinSize, view.ScaleDownFloor) && count(vms, isUp) > view.MinSize
		full := !grew && view.ExpectedNodes >= maximum && len(view.Operations) == 0
		if (!shrank || full) && maySpare && !isLeaving(view, victim) {
			victim = w.removeOne(view)
		}
		coming := view.CountPhases()[api.Pending] > 0 && before != nil
		if (!grew || (!shrank && victim.VMID == "")) && !coming && view.ReachableSize > view.ExpectedNodes {
			if before == nil {
				before = append([]sim.Instance{}, seq.Filter(vms, works)...)
			}
			w.addOne()
		}
	}
}

// tidyNodes ends the faults in the cluster. A Node without a VM stops being Ready. If told to, it also
// removes those that are misnamed or doubled, which keep a pool from shrinking.
func (w *world) tidyNodes(misnamed bool) (changes []events.Change) {
	vms := w.set().Instances
	for _, name := range w.Cluster.Names() {
		node, _ := w.Cluster.Get(name)
		change := events.Change{Kind: events.Node, What: events.Readiness, Name: name, ProviderID: node.ProviderID}
		switch n := slices.IndexFunc(vms, func(vm sim.Instance) bool { return vm.VMID == w.runsOn[name] }); {
		case n < 0 && node.Ready && !misnamed:
			node.Ready = false
			w.Cluster.Put(node)
		case misnamed && (n < 0 || node.ProviderID != vms[n].ProviderID || name != vms[n].NodeName || w.foreign[name] == "false"):
			change.What = events.Deleted
			w.Cluster.Remove(name)
		default:
			continue
		}
		changes = append(changes, change)
	}
	return changes
}

func isUp(vm sim.Instance) bool {
	return vm.State == sim.Succeeded && vm.Power == sim.Running
}

func isDeleting(vm sim.Instance) bool {
	return !stays(vm)
}

func isLeaving(view api.Pool, vm sim.Instance) bool {
	return slices.ContainsFunc(view.Instances, func(i api.Instance) bool {
		return i.Phase == api.Deleting && strings.EqualFold(i.ProviderID, vm.ProviderID)
	})
}

func (w *world) addOne() {
	w.key = fmt.Sprint("recovery-", len(w.deltas))
	w.deltas[w.key] = 1
	w.doubtIncrease(1)
	_, err := w.Increase(w.asRequest(1), poolID, 1, pool.Request{IdempotencyKey: w.key, Async: true})
	w.note("increase by 1: %v", err)
}

// removeOne drains and deletes the newest VM that has one Node, under its own providerID. It returns none if that is refused.
func (w *world) removeOne(view api.Pool) sim.Instance {
	for _, vm := range slices.Backward(w.set().Instances) {
		all := w.nodesOn(vm)
		if !isUp(vm) || vm.Protected || len(all) != 1 || !strings.EqualFold(all[0].ProviderID, vm.ProviderID) || isLeaving(view, vm) {
			continue
		}
		w.cordon(all[0].Name, true)
		w.asked[vm.VMID], w.pending[vm.VMID], w.calledReal[vm.VMID], w.countedDown[vm.VMID] = true, true, true, true
		refs := []api.NodeRef{{Name: all[0].Name, ProviderID: vm.ProviderID}}
		_, err := w.DeleteNodes(w.asRequest(0), poolID, refs, pool.Request{Async: true})
		if w.note("delete %s: %v", vm.ID, err); err == nil {
			w.notePromised(refs)
			return vm
		}
		w.cordon(all[0].Name, false)
	}
	return sim.Instance{}
}

func (w *world) deleteCreationErrors() {
	view, _ := w.view()
	errors := creationErrors(view)
	for _, vm := range w.set().Instances {
		if slices.ContainsFunc(errors, func(ref api.NodeRef) bool { return strings.EqualFold(ref.ProviderID, vm.ProviderID) }) {
			w.asked[vm.VMID], w.pending[vm.VMID], w.calledFake[vm.VMID] = true, true, true
		}
	}
	if len(errors) > 0 {
		_, err := w.DeleteNodes(w.asRequest(0), poolID, errors, pool.Request{Async: true})
		w.note("delete %d creation errors: %v", len(errors), err)
	}
}
