package sandbox_test

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/simulator/sim"
)

// step does one random thing, as a caller, another writer, Azure or the cluster would.
func (w *world) step() {
	ctx := w.t.Context()
	switch n := w.random.IntN(100); {
	case n < 14:
		w.increase()
	case n < 30:
		w.deleteNodes()
	case n < 32:
		_, err := w.Decrease(w.asRequest(0), poolID, 1+w.random.IntN(2), pool.Request{})
		w.note("decrease: %v", err)
	case n < 48:
		w.home.changeAzure()
	case n < 64:
		w.home.arrangeFault()
	case n < 72:
		w.changeCluster()
	case n < 80:
		delivery := sim.Delivery{Loss: 0.3, Repeat: 0.3, Reorder: 0.5, Seed: w.random.Uint64()}
		for _, body := range delivery.Mangle(w.Azure.TakeEvents()) {
			triggers, err := events.Parse(body)
			w.require(err == nil, "parsing an event: %v", err)
			w.note("event about %s%s", triggers[0].Pool, triggers[0].Instance)
			_, err = w.Handle(ctx, triggers)
			w.require(err == nil, "an event was neither done nor queued: %v", err)
		}
	case n < 86:
		w.note("sweep")
		if w.random.IntN(4) > 0 {
			_ = w.Heartbeat(ctx, "token")
		}
		_ = w.Sweep(ctx)
	default:
		wait := pick(w, time.Second, 4*time.Second, 7*time.Second, 35*time.Second, 35*time.Second, 6*time.Minute)
		if w.nested {
			wait = min(wait, 35*time.Second) // a call that is held up for minutes times out
		}
		w.note("wait %s", wait)
		_ = w.Wait(ctx, wait)
	}
}

func (w *world) increase() {
	delta := 1 + w.random.IntN(2)
	w.key = fmt.Sprint("key-", delta, "-", w.random.IntN(3))
	key := w.key
	w.note("increase by %d as %s", delta, key)
	w.growing, w.deltas[key] = delta, delta
	ctx, request := w.asRequest(delta), w.mayWait()
	request.IdempotencyKey = key
	if request.Async {
		w.note("  willing to wait")
		w.doubtIncrease(delta) // it may be queued, and then fail
	}
	view, err := w.Increase(ctx, poolID, delta, request)
	w.growing = 0
	w.note("  %v", err)
	if err == nil {
		w.met["increase"]++
		w.checkExpected(view)
	}
}

func (w *world) deleteNodes() {
	view, _ := w.view()
	if len(view.Instances) == 0 {
		return
	}
	ctx, request := w.asRequest(0), w.mayWait()
	var nodes []api.NodeRef
	fake := map[string]bool{}
	for range 1 + w.random.IntN(2) {
		chosen := pick(w, view.Instances...)
		if n := slices.IndexFunc(view.Instances, func(i api.Instance) bool { return i.Phase == api.Failed }); n >= 0 && w.random.IntN(2) == 0 {
			chosen = view.Instances[n]
		}
		id := strings.ToLower(path.Base(chosen.ProviderID))
		if _, repeated := fake[id]; !repeated {
			fake[id] = w.random.IntN(4) == 0 || (chosen.Error != nil && w.random.IntN(2) == 0) || (chosen.Node == "" && w.random.IntN(2) == 0)
		}
		var vm sim.Instance
		if n := slices.IndexFunc(w.set().Instances, func(i sim.Instance) bool { return i.ID == id }); n >= 0 {
			vm = w.set().Instances[n]
		}
		node := api.NodeRef{ProviderID: pick(w, chosen.ProviderID, strings.ToUpper(chosen.ProviderID))}
		if fake[id] {
			w.calledFake[vm.VMID] = true
			node.Annotations = map[string]string{api.FakeNodeAnnotation: pick(w, "", "create-error", "unregistered")}
		} else {
			node.Name = w.drain(vm)
		}
		w.asked[vm.VMID], w.pending[vm.VMID] = true, w.pending[vm.VMID] || request.Async
		// A delete that is queued is judged by the last reading, which may not show a failure yet.
		if !fake[id] && (vm.State != sim.Failed || w.overlapIn > 0 || w.nested || request.Async) && !chosen.Placeholder {
			w.countedDown[cmp.Or(vm.VMID, id)] = true
		}
		nodes = append(nodes, node)
	}
	w.note("delete (true is fake) %v, drained %v, willing to wait %t", fake, w.drained, request.Async)
	w.sent, w.named = nil, fake
	view, err := w.DeleteNodes(ctx, poolID, nodes, request)
	if w.note("  %v", err); err == nil && !w.disturbed {
		w.notePromised(nodes)
	}
	for words, what := range map[string]string{
		"by now": "fake delete refused", "could be Node": "lookalike refused", "which is Ready": "twin refused",
		"its name means": "wrong name refused", "is protected": "protected", "no instance of pool": "out of sight",
	} {
		if err != nil && strings.Contains(err.Error(), words) {
			w.met[what]++
		}
	}
	if err != nil || len(w.sent) == 0 || w.disturbed || w.anyQueued() || !strings.HasSuffix(view.Operations[len(view.Operations)-1].Kind, "delete") {
		return
	}
	healthy := 0
	for _, victim := range w.sent {
		if victim.State == sim.Failed {
			w.met["failed delete"]++
		} else if !fake[victim.ID] {
			w.met["healthy delete"]++
			healthy++
		}
	}
	w.checkCountDown(view, healthy)
	w.checkExpected(view)
}

func (w *world) changeAzure() {
	set := w.set()
	change := sim.Change{Do: pick(w, sim.SetTags, sim.SetTags, sim.RemoveTags, sim.Resize, sim.DeleteInstance, sim.Evict, sim.Deallocate, sim.FailInstance, sim.FailInstance, sim.Protect), Set: string(poolID)}
	switch {
	case change.Do == sim.SetTags:
		w.minutes++
		change.TagsAPI = pick(w, true, false)
		disabled := pick(w, "true", "false", "maybe")
		change.Tags = map[string]string{optionTag + unneededTime: fmt.Sprint(w.minutes, "m"), optionTag + scaleDownDisabled: disabled}
		if w.options = map[string]string{unneededTime: fmt.Sprint(w.minutes, "m0s")}; disabled != "maybe" {
			w.options[scaleDownDisabled] = disabled
		}
	case change.Do == sim.RemoveTags:
		change.Keys = []string{optionTag + scaleDownDisabled}
		delete(w.options, scaleDownDisabled)
	case change.Do == sim.Resize || len(set.Instances) == 0:
		// The number that it shows already can fill empty places, and may leave the ETag unmoved.
		change.Do, change.Capacity = sim.Resize, pick(w, new(w.random.IntN(7)), new(w.random.IntN(7)), set.Capacity)
	default:
		vm := pick(w, set.Instances...)
		if change.Instance = vm.ID; change.Do == sim.FailInstance {
			change.Power = pick(w, "", "", sim.Running)
		}
		if change.Do == sim.DeleteInstance && vm.Unlisted {
			return // nobody can name it
		}
	}
	w.apply(change)
}

func (w *world) arrangeFault() {
	lie := sim.Change{Do: sim.MisreportCapacity, Capacity: pick(w, nil, new(0))}
	if w.hides {
		lie = sim.Change{Do: sim.DelayListing, For: sim.Duration(20 * time.Second)}
	}
	w.apply(pick(w, lie,
		sim.Change{Do: sim.FailCreates, Code: "AllocationFailed"}, sim.Change{Do: sim.FailCreates, Code: "OSProvisioningTimedOut", Count: 1},
		sim.Change{Do: sim.FailCreates, Code: "VMExtensionProvisioningError", Power: pick(w, sim.Running, sim.Running, sim.Deallocated)},
		sim.Change{Do: sim.SetQuota, Quota: "lowPriorityCores", FreeCores: new(w.random.IntN(10))}, sim.Change{Do: sim.SellOut, Size: w.set().Size},
		sim.Change{Do: sim.FailDeletes}, sim.Change{Do: sim.DisplaceDeletes}, sim.Change{Do: sim.SlowDeletes, For: sim.Duration(10 * time.Minute)},
		sim.Change{Do: sim.Race, Capacity: new(w.random.IntN(7))}, sim.Change{Do: sim.LoseReplies},
		sim.Change{Do: sim.GarbleReplies, Call: pick(w, sim.CallPatch, sim.CallDelete, sim.CallPoll, sim.CallListVMs)},
		sim.Change{Do: sim.FailRequests, Status: 429, RetryAfter: sim.Duration(5 * time.Second), Call: pick(w, "", sim.CallPatch, sim.CallDelete)},
		sim.Change{Do: sim.FailRequests, Status: pick(w, 403, 500), Call: pick(w, "", sim.CallPatch, sim.CallDelete, sim.CallPoll)},
		sim.Change{Do: sim.FailRequests, Status: 503, Call: sim.CallListVMs, Page: 2},
	))
}

func (w *world) changeCluster() {
	changes := w.join()
	if names := w.Cluster.Names(); len(changes) == 0 && len(names) > 0 {
		node, _ := w.Cluster.Get(pick(w, names...))
		changes = []events.Change{{Kind: events.Node, Name: node.Name, ProviderID: node.ProviderID, What: events.Readiness}}
		if node.Cordoned && w.anyQueued() && !w.nested {
			w.note("Node %s is put back to work", node.Name)
			w.cordon(node.Name, false)
			w.putBack = true
			return
		}
		switch w.random.IntN(8) {
		case 0:
			w.foreign[node.Name] = pick(w, "true", "false")
			node.Annotations[nodes.ScaleDownAnnotation] = nodes.Annotation{Value: w.foreign[node.Name]}
		case 1:
			delete(node.Annotations, nodes.PhaseAnnotation)
		case 2:
			w.Cluster.SetDown(pick(w, true, false))
		case 3, 4:
			node.Ready = w.registerAgain(node)
			w.putBack = w.putBack || w.anyQueued()
		case 5:
			node.Traits = w.withPassingTaint(node.Traits)
		default:
			node.Ready = !node.Ready
		}
		w.Cluster.Put(node)
		w.note("Node %s changes: Ready %t, %v", node.Name, node.Ready, node.Annotations)
	}
	if w.random.IntN(3) > 0 {
		_ = w.Tell(w.t.Context(), changes...)
	}
}
