package sandbox_test

import (
	"fmt"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/simulator/sim"
)

func unready(node *nodes.Node) { node.Ready = false }

// cost returns the calls of some work.
func (r *rosterRig) cost(work func() error) rosterCalls {
	r.t.Helper()
	r.calls = rosterCalls{}
	r.must(work())
	return r.calls
}

func (r *rosterRig) sweep() error { return r.Sweep(r.t.Context()) }

func (r *rosterRig) tell(changes ...events.Change) func() error {
	return func() error { return r.Tell(r.t.Context(), changes...) }
}

func (r *rosterRig) wantLists(when string, want int, work func() error) {
	r.t.Helper()
	if got := r.cost(work).wholeLists; got != want {
		r.t.Errorf("%s: %d whole lists, want %d", when, got, want)
	}
}

func (r *rosterRig) wantNoDrift() {
	r.t.Helper()
	if drift := r.drift(); len(drift) > 0 {
		r.t.Errorf("a whole list finds more to repair: %q", drift)
	}
}

func TestRosterReadsOnlyWhatAnEventNames(t *testing.T) {
	r := newRosterRig(t, settings.Rules{})
	if got := r.cost(r.tell(r.edit(r.vms(flexiblePool)[0].NodeName, events.Readiness, unready))); got != (rosterCalls{nodeReads: 1, rosterWrites: 1}) {
		t.Errorf("a Node event costs %+v", got)
	}
	if got := r.cost(r.tell(events.Change{Kind: events.Pool, Pool: uniformPool})); got != (rosterCalls{}) {
		t.Errorf("an Azure event costs %+v", got)
	}
	r.rosterReads.Store(0)
	if got := r.cost(r.sweep); got != (rosterCalls{}) || r.rosterReads.Load() > 0 {
		t.Errorf("an idle sweep costs %+v and %d reads", got, r.rosterReads.Load())
	}
	r.wantNoDrift()
}

func TestRosterIsRenewedWhenItMayBeWrong(t *testing.T) {
	spoil := func(key string, value []byte) func(*rosterRig) {
		return func(r *rosterRig) {
			_, version, err := r.store.Get(t.Context(), key)
			r.must(err)
			if value == nil {
				r.must(r.store.Delete(t.Context(), key, version))
			} else {
				_, err = r.store.Put(t.Context(), key, value, version)
				r.must(err)
			}
			r.must(r.Heartbeat(t.Context(), "first"))
		}
	}
	for name, cause := range map[string]func(*rosterRig){
		"a new token":      func(r *rosterRig) { r.must(r.Heartbeat(t.Context(), "second")) },
		"a missing shard":  spoil("nodes/shards/07", nil),
		"a corrupt shard":  spoil("nodes/shards/07", []byte("{")),
		"a corrupt head":   spoil("nodes/head", []byte("{")),
		"the full refresh": func(r *rosterRig) { r.waitHeard(r.config.FullRefresh, "first") },
		"the end of a silence": func(r *rosterRig) {
			r.Clock.Sleep(2 * time.Minute)
			r.must(r.Heartbeat(t.Context(), "first"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRosterRig(t, settings.Rules{})
			r.edit(r.vms(uniformPool)[0].NodeName, events.Readiness, unready)
			cause(r)
			r.wantLists("the first sweep", 1, r.sweep)
			r.wantLists("the second", 0, r.sweep)
			r.wantNoDrift()
		})
	}
}

func TestRosterIsNotTrustedByARefresh(t *testing.T) {
	r := newRosterRig(t, settings.Rules{})
	r.edit(r.vms(uniformPool)[0].NodeName, events.Readiness, unready)
	r.wantLists("a refresh of two pools", 1, func() error { return r.Refresh(t.Context()) })
	r.wantNoDrift()
}

func TestRosterWithoutHeartbeats(t *testing.T) {
	r := newRosterRig(t, settings.Rules{})
	r.Clock.Sleep(2 * time.Minute)
	r.wantLists("an event", 0, r.tell(r.edit(r.vms(uniformPool)[0].NodeName, events.Readiness, unready)))
	for range 2 {
		r.edit(r.vms(uniformPool)[1].NodeName, events.Edited, func(*nodes.Node) {}) // as a kubelet's status report does
		if got := r.cost(r.sweep); got != (rosterCalls{wholeLists: 1, rosterWrites: 1}) {
			t.Errorf("an idle sweep costs %+v", got)
		}
	}
}

func TestRosterTakesABurst(t *testing.T) {
	r := newRosterRig(t, settings.Rules{})
	var added, listed []events.Change
	for n := range 150 {
		change := r.edit(fmt.Sprint("other", n), events.Added, unready)
		added = append(added, change)
		change.What = events.Listed
		listed = append(listed, change)
	}
	if got := r.cost(r.tell(added...)); got.wholeLists != 1 || got.nodeReads != 0 {
		t.Errorf("many new Nodes cost %+v", got)
	}
	listed = append(listed, r.edit("unknown", events.Listed, unready))
	if got := r.cost(r.tell(listed...)); got != (rosterCalls{nodeReads: 1, rosterWrites: 1}) {
		t.Errorf("an agent that starts costs %+v", got)
	}
}

func TestRosterIsNoProof(t *testing.T) {
	r := newRosterRig(t, settings.Rules{Scaling: true})
	vm := r.vms(uniformPool)[0]
	r.edit("twin", events.Added, func(node *nodes.Node) { node.ProviderID, node.Ready = vm.ProviderID, true })
	// While the list is on its way, an event stores something newer in the record.
	r.afterCall = func() {
		if r.calls.wholeLists > 0 {
			r.afterCall = func() {}
			r.must(r.Tell(t.Context(), r.edit(vm.NodeName, events.Readiness, unready)))
		}
	}
	r.calls = rosterCalls{}
	_, err := r.DeleteNodes(t.Context(), uniformPool, []api.NodeRef{{Name: vm.NodeName, ProviderID: vm.ProviderID}}, pool.Request{})
	if !fault.Is(err, fault.Refused) {
		t.Errorf("deleting a VM whose second Node nobody has reported: %v", err)
	}
	if link := r.record(uniformPool).State.Instances[0].Node; link.Name != vm.NodeName || link.Ready {
		t.Errorf("the older list has made the link %+v", link)
	}
}

func TestRosterDoesNotHideAnOutage(t *testing.T) {
	r := newRosterRig(t, settings.Rules{})
	change := r.edit(r.vms(uniformPool)[0].NodeName, events.Readiness, unready)
	r.Cluster.SetDown(true)
	r.must(r.Tell(t.Context(), change))
	if r.sweep() == nil || !r.record(uniformPool).State.Nodes.Unread {
		t.Error("the cluster passes for up")
	}
	r.Cluster.SetDown(false)
	r.wantLists("the first sweep after it", 1, r.sweep)
	r.wantLists("the second", 0, r.sweep)
	r.wantNoDrift()
}

func TestRosterLearnsOfWritesAfterACrash(t *testing.T) {
	r := newRosterRig(t, settings.Rules{})
	name, tag := r.vms(uniformPool)[0].NodeName, optionTag+unneededTime
	r.must(r.Azure.Apply(sim.Change{Do: sim.SetTags, Set: string(uniformPool), Tags: map[string]string{tag: "1m"}}))
	r.afterCall = func() {
		if node, _ := r.Cluster.Get(name); node.Annotations[nodes.OptionAnnotation+unneededTime].Ours {
			r.afterCall = func() {}
			panic(storyCrash{})
		}
	}
	func() {
		defer func() { _ = recover() }()
		t.Errorf("no crash: %v", r.sweep())
	}()
	r.must(r.Azure.Apply(sim.Change{Do: sim.RemoveTags, Set: string(uniformPool), Keys: []string{tag}}))
	r.waitHeard(10*time.Minute, "first")
	r.wantLists("the next sweep", 0, r.sweep)
	r.wantNoDrift()
	if left, err := r.store.List(t.Context(), "nodes/intents/"); err != nil || len(left) > 0 {
		t.Errorf("intents are left: %v, %v", left, err)
	}
}

func TestRosterOutlivesARestoredCluster(t *testing.T) {
	r := newRosterRig(t, settings.Rules{})
	name := r.vms(uniformPool)[0].NodeName
	shard, err := ledger.Open(t.Context(), r.store, fmt.Sprintf("nodes/shards/%02d", nodes.ShardOf(name)), func(bool) *nodes.Shard { return nil })
	r.must(err)
	r.must(shard.Update(t.Context(), func(s *nodes.Shard) { s.Listed = 1e6 }))
	r.wantLists("the first event", 1, r.tell(r.edit(name, events.Readiness, unready)))
	r.wantNoDrift()
	r.wantLists("the second", 0, r.tell(r.edit(name, events.Readiness, func(node *nodes.Node) { node.Ready = true })))
}

func TestRosterFollowsInitializingAndDeleting(t *testing.T) {
	r := newRosterRig(t, settings.Rules{InitializeNodes: true, DeleteGoneNodes: true})
	vm := r.vms(uniformPool)[0]
	r.Cluster.Remove(vm.NodeName)
	r.wantLists("initializing", 0, r.tell(r.edit(vm.NodeName, events.Added, func(node *nodes.Node) { node.Uninitialized = true })))
	if node, _ := r.Cluster.Get(vm.NodeName); node.Uninitialized || node.Pool() != uniformPool {
		t.Errorf("the new Node is %+v", node)
	}

	// The roster has the Node as unready, but it is not.
	r.edit(vm.NodeName, events.Readiness, func(node *nodes.Node) { node.Ready = true })
	r.must(r.Azure.Apply(sim.Change{Do: sim.DeleteInstance, Set: string(uniformPool), Instance: vm.ID, Instant: true}))
	r.Clock.Sleep(time.Minute)
	r.wantLists("losing its VM", 0, r.sweep)
	if _, exists := r.Cluster.Get(vm.NodeName); !exists {
		t.Fatal("a Ready Node was deleted")
	}
	r.wantLists("deleting", 0, r.tell(r.edit(vm.NodeName, events.Readiness, unready)))
	if _, exists := r.Cluster.Get(vm.NodeName); exists {
		t.Error("the Node is still there")
	}
}

func TestRosterInADryRun(t *testing.T) {
	r := newRosterRig(t, settings.Rules{DryRun: true})
	if got := r.cost(r.sweep); got != (rosterCalls{}) {
		t.Errorf("a sweep costs %+v", got)
	}
	if node, _ := r.Cluster.Get(r.vms(uniformPool)[0].NodeName); len(node.Annotations) > 0 {
		t.Errorf("a Node has %v", node.Annotations)
	}
}
