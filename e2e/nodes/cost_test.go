package nodes

import (
	"context"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/testenv/nodetest"
	"headcount.dev/headcount/simulator/sim"
)

// bill counts calls: Azure's by kind, and the API server's by method and resource.
type bill map[string]int

// "Extra" is measured against the same story, in the same cluster, with initialization, Node deletion
// and the guard off and no Cluster API backend. Both runs must also equal the stated bill, which has
// only what the ledger and the annotations need.
func costScenarios() []scenario {
	everything := setup{Config: jobs.Config{Config: handlers.Config{DeleteGoneNodes: true}, InitializeNodes: true}, clusterAPI: true}
	guarded := everything
	guarded.KubeletConfig = guardedName
	// Four passes. The two that a Node's event prompts each read the pool.
	azure := bill{"listSets": 2, "getSet": 2, "listVMs": 2}
	var all []scenario
	for name, s := range map[string]setup{"off": {}, "on": everything} {
		all = append(all, scenario{"no extra call under Functions, with the jobs " + name, func(w *world) {
			w.equal("calls", w.story(w.startWith(s), false), azure.and(bill{"GET nodes": 4, "PATCH nodes": 1}))
		}})
	}
	for name, s := range map[string]setup{"off": {}, "on": guarded} {
		all = append(all, scenario{"no extra call beside the watches, with the jobs " + name, func(w *world) {
			w.equal("calls", w.story(w.startWith(s), true), azure.and(bill{"PATCH nodes": 1}))
		}})
	}
	all = append(all, scenario{"with a roster, an event reads only its Node", func(w *world) {
		s := everything
		s.roster = true
		// Two sweeps without a heartbeat, two events, and the Node that was written.
		w.equal("calls", w.story(w.startWith(s), false), azure.and(bill{"GET nodes": 2, "GET one Node": 3, "PATCH nodes": 1}))
	}})
	return append(all, scenario{"under Functions, naming a KubeletConfig costs one list a sweep", func(w *world) {
		w.equal("calls", w.story(w.startWith(guarded), false), azure.and(bill{"GET nodes": 4, "PATCH nodes": 1, "GET kubeletconfigs": 2}))
	}})
}

func (b bill) and(more bill) bill {
	for call, count := range b {
		more[call] += count
	}
	return more
}

// story bills what follows a first sweep: a sweep, a Node that joins, one that is no longer Ready, and a sweep.
func (w *world) story(a *app, watched bool) bill {
	w.Helper()
	vms := w.create("gpu", 3, sim.Change{})
	names := w.join(true, vms[:2]...)
	tell := func(what events.What, name string) { a.tell(what, name) }
	if watched {
		changes := w.watch(a)
		tell = func(events.What, string) { a.handle(<-changes) }
	}
	a.sweep()
	w.azure.ResetCounts()
	w.api.Reset()

	a.sweepLater(pastGrace)
	w.admin.Create(nodetest.Node(vms[2].NodeName, vms[2].ProviderID, true))
	tell(events.Added, vms[2].NodeName)
	w.admin.SetCondition(names[0], corev1.NodeReady, false)
	tell(events.Readiness, names[0])
	a.recheckFor(time.Minute)
	a.sweep()

	calls := bill{}
	for call, count := range w.azure.Counts().ByKind {
		calls[string(call)] = count
	}
	for _, request := range w.api.Requests() {
		// /api/v1/<resource>/… or /apis/<group>/<version>/<resource>/…
		parts := strings.Split(request.Path, "/")
		if parts[1] == "apis" {
			parts = parts[1:]
		}
		if parts[3] == "nodes" && request.Query.Has("fieldSelector") {
			parts[3] = "one Node"
		}
		if !request.Query.Has("watch") {
			calls[request.Method+" "+parts[3]]++
		}
	}
	return calls
}

// watch runs the watches as serve does, and returns what they tell after their first lists.
func (w *world) watch(a *app) <-chan events.Change {
	w.Helper()
	changes := make(chan events.Change, 100)
	var running sync.WaitGroup
	w.Cleanup(running.Wait)
	for _, watch := range []func(context.Context, func(events.Change)) error{a.cluster.Watch, a.configs.Watch, a.machines.Watch} {
		running.Go(func() {
			err := watch(w.Context(), func(change events.Change) {
				if change.What != events.Listed {
					changes <- change
				}
			})
			if err != nil {
				w.Error(err)
			}
		})
	}
	w.await("the Nodes and both CRDs to be watched", func() any {
		open := map[string]bool{}
		for _, request := range w.api.Requests() {
			if request.Query.Has("watch") {
				open[request.Query.Get("fieldSelector")] = true
			}
		}
		return len(open) == 3 && a.cluster.Synced()
	}, true)
	w.await("the absence of KubeletConfigs to be known", func() any {
		w.api.Reset()
		_, err := a.configs.Configs(w.Context())
		return err == nil && len(w.api.Requests()) == 0
	}, true)
	return changes
}
