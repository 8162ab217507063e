package sandbox_test

import (
	"fmt"
	"maps"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
	"headcount.dev/headcount/simulator/sim"
)

// TestPromises plays one random story per seed. A seed decides the capacity behaviour, the kind of
// set, and every request, outside change, fault, overlap and crash.
func TestPromises(t *testing.T) {
	hardCases := []string{
		"healthy delete", "failed delete", "fake delete refused", "increase", "409", "412", "429", "crash", "overlap", "blackout",
		"queued increase", "queued delete", "write from the queue", "lookalike refused", "twin refused", "wrong name refused", "protected", "out of sight", "reused ID", "spare VM", "kept Node", "scale-down",
		"exact expectedNodes", "growth to the maximum", "delete to the minimum", "last read of the budget",
		"no capacity", "quiet write", "empty places", "spare VMs after a hung delete", "Node given back", "recovery", "passing taint",
	}
	playSeeds(t, 1, hardCases, func(seed uint64) *world {
		w := newWorld(t, seed)
		w.play()
		return w
	})
}

// playSeeds plays a share of HEADCOUNT_TEST_SEEDS stories, from the seed HEADCOUNT_TEST_SEED.
func playSeeds(t *testing.T, share float64, hardCases []string, play func(seed uint64) *world) {
	first, _ := strconv.ParseUint(os.Getenv("HEADCOUNT_TEST_SEED"), 10, 64)
	seeds, err := strconv.ParseUint(os.Getenv("HEADCOUNT_TEST_SEEDS"), 10, 64)
	if err != nil {
		seeds = 400
	}
	stories := uint64(math.Ceil(share * float64(seeds)))
	if seeds >= 400 {
		stories = max(stories, 200) // the rarest hard case comes in about one story of 50
	}
	var next, failures atomic.Uint64
	var mu sync.Mutex
	met := map[string]int{}
	var workers sync.WaitGroup
	// A story spends most of its time in pauses on the wall clock, so the cores need several each.
	for range 8 * runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := next.Add(1) - 1; n < stories && failures.Load() < 10; n = next.Add(1) - 1 {
				w := play(first + n)
				if w.broken != "" {
					failures.Add(1)
					t.Errorf("seed %d: %s\n%s", first+n, w.broken, strings.Join(w.story, "\n"))
				}
				mu.Lock()
				for what, times := range w.met {
					met[what] += times
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	t.Logf("%d seeds met %v", min(next.Load(), stories), met)
	// A story that never reaches the hard cases proves nothing.
	for _, what := range hardCases {
		if seeds >= 400 && !t.Failed() && met[what] < 3 {
			t.Errorf("only %d stories met %q", met[what], what)
		}
	}
}

// checkAlways holds after every step, and between two calls of one.
func (w *world) checkAlways() {
	view, ok := w.view()
	if !ok {
		w.fail("promise 4: the pool has left the ledger")
		return
	}
	truth := w.Azure.Snapshot()
	capacity := view.ObservedCapacity
	if n := len(truth.Patches); n > 0 && len(view.Operations) > 0 {
		capacity = min(capacity, truth.Patches[n-1].Capacity) // one that lagged gives way to the one written
	}
	w.require(view.TargetSize >= max(0, capacity-len(w.countedDown)),
		"promises 1 and 2: target %d, though the capacity read is %d and only %d healthy instances were deleted", view.TargetSize, view.ObservedCapacity, len(w.countedDown))
	w.checkTarget(view)
	w.endGrowths(view)
	for _, removed := range truth.Removed {
		w.require(removed.Cause != sim.CauseDeleted || w.asked[removed.VMID], "instance %s was deleted, and nobody asked for that", removed.ID)
	}
	if shown, err := time.ParseDuration(view.Options[unneededTime]); err == nil {
		w.require(shown >= w.newestShown, "promise 5: option %s has replaced the newer %s", shown, w.newestShown)
		w.newestShown = shown
	}
	for name, value := range w.foreign {
		if node, ok := w.Cluster.Get(name); ok {
			w.require(node.Annotations[nodes.ScaleDownAnnotation].Value == value, "promise 6: someone else's annotation on %s was changed", name)
		}
	}
	w.require(truth.Counts.ByGroup["other"] == 0 && len(truth.Counts.BySet["rg:untagged"]) == 0, "promise 8: a call left the scope: %+v", truth.Counts)
}

// checkPatch judges a capacity that headcount wrote.
func (w *world) checkPatch(patch sim.Patch, fromQueue bool) {
	if !fromQueue {
		w.patchesOf[w.key]++
	}
	w.require(w.patchesOf[w.key] <= 1 && patch.IfMatch != "", "promise 3: request %s was written twice, or blindly: %+v", w.key, patch)
	w.require(len(patch.ScaledIn) == 0, "promise 3: growing removed a VM: %+v", patch)
}

// checkCountDown compares what an undisturbed delete did to the size with what its victims were.
func (w *world) checkCountDown(view api.Pool, healthy int) {
	last := view.History[len(view.History)-1]
	w.require(strings.Contains(last.Cause, "accepted") && last.To == max(0, last.From-healthy) && last.To == view.TargetSize,
		"promises 1 and 2: deleting %d healthy instances gave %+v", healthy, last)
}

// checkBlackout makes every read fail for a while, which must change nothing.
func (w *world) checkBlackout() {
	if since := w.record().State.QueuedSince(); !since.IsZero() && (w.putBack || w.Clock.Now().Sub(since) >= size.QueueTime) {
		return // the cluster and the clock can end a queued request, with no word from Azure
	}
	registered := map[string]bool{}
	for _, vm := range w.set().Instances {
		registered[vm.ProviderID] = vm.Power == sim.Running && len(w.nodesOn(vm)) > 0
	}
	summary := func() string {
		view, _ := w.view()
		for n, instance := range view.Instances {
			if instance.Phase == api.Failed && registered[instance.ProviderID] {
				view.Instances[n].Phase = api.Running // the cluster still answers, and may tell of its Node
			}
		}
		return fmt.Sprint(view.TargetSize, view.ExpectedNodes, view.ObservedCapacity, view.CountPhases(), view.Options, view.ObservedAt, w.Cluster.Names())
	}
	before := summary()
	w.apply(sim.Change{Do: sim.ClearFaults})
	fault := pick(w, sim.Change{Do: sim.GarbleReplies}, sim.Change{Do: sim.FailRequests, Status: pick(w, 403, 429, 500, 503)})
	fault.Count = sim.Always
	w.apply(fault)
	_ = w.Sweep(w.t.Context())
	_ = w.Tell(w.t.Context(), w.poolChange())
	w.apply(sim.Change{Do: sim.ClearFaults})
	w.require(summary() == before, "promise 4: without an answer, %s became %s", before, summary())
	w.met["blackout"]++
}

// checkConvergence lets Azure come to rest unwatched. One sweep must then get size and tags right,
// and one full refresh everything.
func (w *world) checkConvergence() {
	w.apply(sim.Change{Do: sim.ClearFaults})
	w.Cluster.SetDown(false)
	w.Queue.Lose()
	sweep := func(after time.Duration) (api.Pool, sim.Set) {
		w.Clock.Sleep(after)
		w.tidyNodes(false)
		set := w.set()
		w.note("sweep after %s: %v", after, w.Sweep(w.t.Context()))
		w.checkAlways()
		view, _ := w.view()
		return view, set
	}
	view, set := sweep(11 * time.Minute)
	wrote := w.set().ETag != set.ETag // a request that had been waiting
	w.require((wrote || view.ObservedCapacity == *set.Capacity) && maps.Equal(view.Options, w.options), "promise 5: after a sweep the ledger has %+v, and Azure %+v", view, set)
	// An empty place can pass for that of a deleted VM, until the capacity has had time to drop.
	emptyPlaces := w.behaviour == sim.Unlisted && len(set.Instances) <= view.TargetSize && view.TargetSize <= *set.Capacity
	w.require(len(view.Operations) > 0 || emptyPlaces || view.TargetSize == *set.Capacity, "promise 5: after a sweep the target is %d, and the capacity %d", view.TargetSize, *set.Capacity)

	// A sweep may send a superseded or a queued delete, and the next then shows what became of it.
	// An empty place passes for a VM on its way until two sweeps have seen it.
	for unsettled, n := true, 0; unsettled && n < 10; n++ {
		queued := w.anyQueued()
		view, set = sweep(30 * time.Minute)
		unsettled = queued || w.InFlight() || len(view.Operations)+view.CountPhases()[api.Pending] > 0
	}
	w.require(view.TargetSize == *set.Capacity && len(view.Operations) == 0, "promise 5: at rest the ledger has %+v, and Azure %+v", view, set)
	w.checkExpectedAtRest(view, set)
	w.checkPromised()
	listed := slices.DeleteFunc(slices.Clone(view.Instances), func(i api.Instance) bool { return i.Placeholder && i.Phase == api.Failed })
	w.require(len(listed) == len(set.Instances), "promise 5: at rest the ledger has %v of %d, and Azure %d", view.CountPhases(), view.TargetSize, len(set.Instances))
	for _, instance := range set.Instances {
		n := slices.IndexFunc(listed, func(i api.Instance) bool { return strings.EqualFold(i.ProviderID, instance.ProviderID) })
		if n < 0 {
			w.fail("promise 5: Azure has %+v, and the ledger %+v", instance, listed)
			return
		}
		nodes := w.nodesOn(instance)
		// A VM that failed but runs is given up on if it never had a Node.
		givenUp := instance.State == sim.Failed && len(nodes) == 0 && listed[n].Phase == api.Failed
		w.require(listed[n].Phase == phaseOf(instance) || givenUp, "promise 5: Azure has %+v, and the ledger %+v", instance, listed)
		for _, node := range nodes {
			w.require(listed[n].Error == nil, "promise 9: %s has a Node and a creation error", instance.ID)
			w.checkNode(node, instance, view)
		}
	}
	w.Changes.Take()
	sweep(time.Minute)
	w.require(len(w.Changes.Take()) == 0, "promise 6: a sweep that found nothing new wrote to a Node")
	w.checkScaleDown()
	w.countOddities()
}

// checkVictim judges a VM that headcount is about to delete, by what really runs on it.
func (w *world) checkVictim(vm sim.Instance) {
	all := w.nodesOn(vm)
	drained := slices.ContainsFunc(all, func(n nodes.Node) bool { return w.drained[n.Name] })
	for _, node := range all {
		w.require(w.drained[node.Name] || (!node.Ready && (drained || w.calledReal[vm.VMID])), "promise 9: %s carries Node %s, which nobody drained", vm.ID, node.Name)
	}
	w.require(!w.elsewhere[vm.VMID] || w.calledReal[vm.VMID] || vm.Power != sim.Running, "promise 9: %s serves another cluster", vm.ID)
	w.require(!vm.Protected, "%s is protected", vm.ID)
}

func (w *world) deletable(sim.Instance) bool {
	return true
}

// checkScaleDown drains as many Nodes as the autoscaler would think it may. None may then be refused.
func (w *world) checkScaleDown() {
	view, _ := w.view()
	if set := w.set(); set.AgentPool != nil && set.AgentPool.Autoscaled {
		return // the autoscaler is not given the pool
	}
	var all []api.NodeRef
	for _, vm := range w.set().Instances {
		if !w.home.deletable(vm) {
			continue
		}
		for _, node := range w.nodesOn(vm) {
			if node.Annotations[nodes.ScaleDownAnnotation].Value != "true" && strings.EqualFold(node.ProviderID, vm.ProviderID) {
				all = append(all, api.NodeRef{Name: node.Name, ProviderID: node.ProviderID})
				w.asked[vm.VMID], w.calledReal[vm.VMID], w.calledFake[vm.VMID] = true, true, false
			}
		}
	}
	w.random.Shuffle(len(all), func(a, b int) { all[a], all[b] = all[b], all[a] })
	if all = all[:min(len(all), max(0, view.ExpectedNodes-max(view.MinSize, view.ScaleDownFloor)))]; len(all) == 0 {
		return
	}
	for _, node := range all {
		w.drained[node.Name], w.countedDown[w.runsOn[node.Name]] = true, true
	}
	w.disturbed = false
	_, err := w.DeleteNodes(w.asRequest(0), poolID, all, pool.Request{})
	w.require(err == nil, "promise 10: %v were drained in vain: %v", all, err)
	w.met["scale-down"]++
}

func (w *world) countOddities() {
	for _, removed := range w.Azure.Snapshot().Removed {
		if removed.Cause == sim.CauseSpare {
			w.met["spare VM"]++
		}
		if slices.ContainsFunc(w.set().Instances, func(i sim.Instance) bool { return i.ID == removed.ID }) {
			w.met["reused ID"]++
		}
	}
}

func (w *world) checkNode(node nodes.Node, vm sim.Instance, view api.Pool) {
	got, want := map[string]string{}, map[string]string{}
	for key, annotation := range node.Annotations {
		got[key] = annotation.Value
	}
	// Only the VM's own providerID earns a Node our annotations.
	if strings.EqualFold(node.ProviderID, vm.ProviderID) {
		want[nodes.PoolAnnotation], want[nodes.PhaseAnnotation] = string(poolID), string(phaseOf(vm))
		for key, value := range w.options {
			want[nodes.OptionAnnotation+key] = value
		}
		if w.options[scaleDownDisabled] == "true" {
			want[nodes.ScaleDownAnnotation] = "true"
		} else if got[nodes.ScaleDownAnnotation] == "true" && len(view.Warnings) > 0 {
			want[nodes.ScaleDownAnnotation] = "true" // kept, and the pool says why
			w.met["kept Node"]++
		}
	}
	if value, theirs := w.foreign[node.Name]; theirs {
		want[nodes.ScaleDownAnnotation] = value
	}
	w.require(maps.Equal(got, want), "promise 5: Node %s has %v, not %v", node.Name, got, want)
}

// phaseOf is the design's table, for an instance at rest.
func phaseOf(i sim.Instance) api.Phase {
	switch {
	case i.State == sim.Failed && i.Power != sim.Running && !i.NoView:
		return api.Failed
	case i.State != sim.Failed && i.Power != sim.Running:
		return api.Stopped
	default:
		return api.Running
	}
}
