package sandbox_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/simulator/sim"
)

const maximum = 9

// sizes is what the story knows about the set's size, from the simulator and the calls alone.
type sizes struct {
	minimum    int
	capacities []capacityAt    // what Azure had at each call, oldest first
	growths    []growth        // the increases that Azure accepted, or may seem to have, until headcount has none open
	failures   int             // how many failed placeholders the earlier ones may have left
	removals   int             // how many VMs Azure had removed when those ended
	deleted    map[string]bool // by vmId, the VMs in a delete that Azure accepted
	behaviour  sim.Behaviour
	listed     []sim.Instance // as they were at the last list
	growing    int            // the delta of the increase that is under way, if any
	written    *write         // the last write that Azure accepted, until the next read
}

type capacityAt struct {
	capacity int
	at       time.Time
}

type growth struct {
	delta   int
	created []sim.Instance
}

// write is an increase or a delete, and the range in which it must leave expectedNodes.
type write struct{ least, most int }

func count(vms []sim.Instance, match func(sim.Instance) bool) (n int) {
	for _, vm := range vms {
		if match(vm) {
			n++
		}
	}
	return n
}

func among(vms []sim.Instance, vm sim.Instance) bool {
	return slices.ContainsFunc(vms, func(other sim.Instance) bool { return other.VMID == vm.VMID })
}

func isUnlisted(vm sim.Instance) bool {
	return vm.Unlisted
}

func stays(vm sim.Instance) bool {
	return vm.State != sim.Deleting
}

// works reports whether a VM is Running or Pending.
func works(vm sim.Instance) bool {
	return vm.State == sim.Creating || (vm.State != sim.Deleting && phaseOf(vm) == api.Running)
}

// surelyExpected reports whether a fresh reading must count the VM. It need not if the VM could pass
// for a spare, or if headcount has yet to learn that its delete failed.
func (w *world) surelyExpected(set sim.Set, vm sim.Instance) bool {
	couldBeSpare := set.Overprovision && (vm.State == sim.Creating || vm.Spare)
	return !vm.Unlisted && vm.State != sim.Deleting && !couldBeSpare && !w.deleted[vm.VMID] && !w.pending[vm.VMID] && !w.failedUnseen(vm)
}

// failedUnseen reports whether a VM has left the capacity by failing since the last list. If someone
// else has added one meanwhile, the set looks unchanged to a request that does not list it.
func (w *world) failedUnseen(vm sim.Instance) bool {
	return w.behaviour == sim.Uncounted && vm.State == sim.Failed && !slices.ContainsFunc(w.listed, func(was sim.Instance) bool { return was.VMID == vm.VMID && was.State == sim.Failed })
}

// expectedRange is what expectedNodes may be after a fresh reading of the set. It is one number
// unless something is under way or has gone wrong.
func (w *world) expectedRange(set sim.Set) (least, most int) {
	least = count(set.Instances, func(vm sim.Instance) bool { return w.surelyExpected(set, vm) })
	// A new VM that vanishes, as a spare one does, leaves a placeholder until its operation is polled, and a request does not poll.
	lost := func(vm sim.Instance) bool {
		return !w.deleted[vm.VMID] && slices.ContainsFunc(w.growths, func(g growth) bool { return among(g.created, vm) })
	}
	vanished := count(set.Instances, func(vm sim.Instance) bool { return !stays(vm) && lost(vm) })
	for _, removed := range w.Azure.Snapshot().Removed[w.removals:] {
		if removed.Cause == sim.CauseSpare || lost(removed.Instance) {
			vanished++
		}
	}
	return least, max(count(set.Instances, stays), *set.Capacity) + w.undelivered(set) + vanished
}

// undelivered counts the VMs that our increases asked for and that are not up. Each may have left a placeholder.
func (w *world) undelivered(set sim.Set) (n int) {
	for _, g := range w.growths {
		missing := max(0, g.delta-count(set.Instances, func(vm sim.Instance) bool { return among(g.created, vm) && vm.State == sim.Succeeded }))
		if missing > 0 && slices.ContainsFunc(g.created, isUnlisted) {
			missing = g.delta // if it fails before any VM is listed, nothing tells which of them will come all the same
		}
		n += missing
	}
	return n + w.failures
}

// endGrowths ends the allowances for vanished and unlisted VMs with their operations. Only creation errors outlast those.
func (w *world) endGrowths(view api.Pool) {
	if rec := w.record(); w.nested || len(rec.State.Increases)+len(rec.State.Queued) > 0 {
		return
	}
	errors := seq.Count(view.Instances, func(i api.Instance) bool { return i.Placeholder && i.Phase == api.Failed })
	w.failures, w.growths, w.removals = min(errors, w.undelivered(w.set())), nil, len(w.Azure.Snapshot().Removed)
}

// doubtIncrease notes an increase whose fate headcount cannot know. Someone else's growth may pass
// for it, and so may the failure of that growth.
func (w *world) doubtIncrease(delta int) {
	w.growths = append(w.growths, growth{delta: delta})
}

// checkIncrease judges a capacity that Azure accepted, by the set as it was before.
func (w *world) checkIncrease(before sim.Set, delta int) {
	least, most := w.expectedRange(before)
	started := min(delta, count(before.Instances, func(vm sim.Instance) bool { return isParked(before, vm) }))
	w.require(started == delta || least+delta-started <= maximum, "the maximum: %d were added to %d VMs", delta, least)
	if least+delta == maximum {
		w.met["growth to the maximum"]++
	}
	w.written = &write{least + delta, most + delta}
	created := slices.DeleteFunc(w.set().Instances, func(vm sim.Instance) bool { return among(before.Instances, vm) })
	if slices.ContainsFunc(before.Instances, isUnlisted) {
		created = nil // they may be taken for the unlisted VMs, which leaves this increase's placeholders standing
	}
	w.growths = append(w.growths, growth{delta, created})
}

// checkDelete judges a delete that Azure took, by the set as it was before.
func (w *world) checkDelete(before sim.Set, victims []sim.Instance) {
	// Failed, stopped and unregistered VMs may always go. One that failed but runs is protected once it has a Node.
	protected := count(victims, func(vm sim.Instance) bool {
		return works(vm) && w.calledReal[vm.VMID] && !w.calledFake[vm.VMID] && (vm.State != sim.Failed || len(w.nodesOn(vm)) > 0)
	})
	left := count(before.Instances, func(vm sim.Instance) bool { return works(vm) && !among(victims, vm) })
	if protected > 0 && !w.disturbed {
		w.require(left >= w.minimum, "the minimum: deleting %d working VMs leaves %d of %d", protected, left, w.minimum)
		if left == w.minimum && left > 0 {
			w.met["delete to the minimum"]++
		}
	}
	w.noteDeleting(victims)
	least, most := w.expectedRange(before)
	sure := count(victims, func(vm sim.Instance) bool { return w.surelyExpected(before, vm) })
	w.written = &write{least - sure, most - sure}
	if w.behaviour == sim.Lagging {
		// A delete need not list the set, and VMs that refill lagging places leave its capacity as it was.
		shown := slices.DeleteFunc(slices.Clone(w.listed), isUnlisted)
		w.written.least -= count(before.Instances, func(vm sim.Instance) bool { return w.surelyExpected(before, vm) && !among(shown, vm) })
	}
	if w.behaviour == sim.Uncounted {
		// A failed VM passes for the holder of a place whose VM the last list did not show, though its increase had ended.
		w.written.least -= min(count(w.listed, isUnlisted), count(w.listed, func(was sim.Instance) bool { return was.State == sim.Failed }))
		// The capacity does not show someone else's delete of a failed VM.
		w.written.most += count(w.listed, func(was sim.Instance) bool {
			return was.State == sim.Failed && !w.deleted[was.VMID] && !among(seq.Filter(before.Instances, stays), was)
		})
	}
	for _, vm := range victims {
		w.deleted[vm.VMID] = true
	}
}

// checkExpected judges the answer to a request that wrote to Azure undisturbed.
func (w *world) checkExpected(view api.Pool) {
	if w.written == nil || w.disturbed {
		return
	}
	least, most := w.written.least, w.written.most
	w.require(least <= view.ExpectedNodes && view.ExpectedNodes <= most, "expectedNodes is %d, and Azure's VMs allow %d to %d", view.ExpectedNodes, least, most)
	if least == most {
		w.met["exact expectedNodes"]++
	}
}

// checkExpectedAtRest allows no more than the VMs, and the failures of ours that left none.
func (w *world) checkExpectedAtRest(view api.Pool, set sim.Set) {
	extra := view.ExpectedNodes - len(set.Instances)
	w.require(extra >= 0 && extra <= w.undelivered(set), "at rest expectedNodes is %d, with %d VMs and %d that never came", view.ExpectedNodes, len(set.Instances), w.undelivered(set))
}

func (w *world) noteCapacity(capacity int) {
	w.capacities = append(w.capacities, capacityAt{capacity, w.Clock.Now()})
}

// noteReply carries the last capacity over a reply that states none, since no answer changes nothing.
func (w *world) noteReply(response *http.Response) {
	var set struct{ SKU *struct{ Capacity *int } }
	body, _ := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	if json.Unmarshal(body, &set) == nil && set.SKU != nil && set.SKU.Capacity == nil {
		view, _ := w.view()
		w.noteCapacity(w.highestCapacity(view.ObservedAt))
		w.met["no capacity"]++
	}
}

func (w *world) highestCapacity(since time.Time) (highest int) {
	for _, c := range w.capacities {
		if !c.at.Before(since) {
			highest = max(highest, c.capacity)
		}
	}
	return highest
}

// checkTarget allows no target above every capacity that Azure has had since the pool was last read.
func (w *world) checkTarget(view api.Pool) {
	highest := w.highestCapacity(view.ObservedAt) + w.queuedDelta(view)
	w.require(view.TargetSize <= highest, "the target is %d, and the capacity has been at most %d since it was read", view.TargetSize, highest)
}
