package clusterapi

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"headcount.dev/headcount/adapters/capi"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/testenv"
)

// TestBackend shares one API server among its cases, which each get a namespace.
func TestBackend(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "cluster-api")
	c.serveVersion(t, "v1beta2")
	for _, test := range []struct {
		name string
		run  func(*testing.T, *space)
	}{
		{"which objects are pools", whichObjectsArePools},
		{"a pool that loses its bounds", poolLosesItsBounds},
		{"a failed read changes nothing", failedReadChangesNothing},
		{"the watch names what matters", watchNamesWhatMatters},
		{"increase", increase},
		{"increase after a conflict", increaseAfterConflict},
		{"increase with a lost reply", increaseWithLostReply},
		{"increase while a Machine is deleting", increaseWhileDeleting},
		{"increase before the controller deletes", increaseBeforeTheControllerDeletes},
		{"delete while the MachineSet lags", deleteWhileTheSetLags},
		{"giving up placeholders lowers replicas", placeholdersLowerReplicas},
		{"increase of a paused pool", increaseOfPausedPool},
		{"a lone MachineSet scales", loneMachineSetScales},
		{"delete, repeated", deleteRepeated},
		{"delete of a failed Machine", deleteOfFailedMachine},
		{"delete with a lost reply", deleteWithLostReply},
		{"delete that the client repeats", deleteThatTheClientRepeats},
		{"delete after a conflict", deleteAfterConflict},
		{"delete after a crash", deleteAfterCrash},
		{"delete of another Machine after a crash", deleteOfAnotherAfterCrash},
		{"delete that is forbidden", deleteForbidden},
		{"deletes that are refused", deletesRefused},
		{"delete of another cluster's Machine", deleteElsewhere},
		{"cleanup after a crash", cleanupAfterCrash},
		{"cleanup while the pool changes", cleanupWhileThePoolChanges},
		{"cleanup of another cluster's Machine", cleanupElsewhere},
		{"a Flexible set of Machines", flexibleSetOfMachines},
		{"a Flexible set while Machines cannot be read", flexibleSetWhileUnreadable},
		{"a Flexible set where Cluster API is not in use", flexibleSetWithoutClusterAPI},
		{"sets with the provider's tag", setsWithProviderTag},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, c.newSpace(t)) })
	}
}

func whichObjectsArePools(t *testing.T, s *space) {
	web := s.deployment(1, "a")
	s.create("MachineSet", "lone", bounded, "spec: {clusterName: shop, replicas: 1}")
	s.running("lone", "b")
	s.create("MachineDeployment", "unbounded", "", "spec: {clusterName: shop, replicas: 1}")
	s.create("MachineDeployment", "half", `annotations: {`+maxSize+`: "3"}`, "spec: {clusterName: shop, replicas: 1}")
	s.create("MachineDeployment", "neighbour", bounded, "spec: {clusterName: other, replicas: 1}")
	namesake := s.home.newSpace(t).deployment(0)
	lone := pool.ID("machineset:" + s.name + ":lone")

	r := newRig(t, s.home, capi.Options{Cluster: s.name + "/shop", Probe: true})
	must(t, r.Sweep(t.Context()))
	r.prompt(namesake)
	must(t, same("pools", []pool.ID{web, lone}, r.ids()))
	for id, machine := range map[pool.ID]string{web: "a", lone: "b"} {
		want := []api.Instance{{ProviderID: s.providerID(machine), Phase: api.Running, Node: s.node(machine)}}
		must(t, same("instances", want, r.read(id).Instances))
	}
	_, err := r.Increase(t.Context(), pool.NewID(web.Group(), "neighbour"), 1, pool.Request{})
	wantFault(t, err, fault.NotFound, "no pool")
	for _, request := range r.proxy.Requests() {
		if !strings.Contains(request.Path, "/namespaces/"+s.name+"/") {
			t.Errorf("%s is outside the namespace", request.Path)
		}
	}
}

func poolLosesItsBounds(t *testing.T, s *space) {
	id := s.deployment(1, "a")
	r := s.rig(id)
	must(t, same("pool annotation", string(id), s.nodeAnnotations("a")[nodes.PoolAnnotation]))
	s.annotate("MachineDeployment", "web", maxSize, nil)
	r.prompt(id)
	must(t, same("pools", nil, r.ids()))
	must(t, same("annotations", nil, s.nodeAnnotations("a")))
}

func failedReadChangesNothing(t *testing.T, s *space) {
	id := s.deployment(2, "a", "b")
	r := s.rig(id)
	for _, resource := range []string{"machinedeployments", "machinesets", "machines"} {
		for _, misbehave := range []testenv.Fault{answer(http.StatusForbidden), answer(http.StatusNotFound), answer(http.StatusBadGateway), testenv.Garbage} {
			r.on(resource, -1, misbehave)
			view := r.read(id)
			must(t, same("the pool", "target 2, expected 2: Running Running", summary(view)))
			if !strings.Contains(fmt.Sprint(view.Warnings), "last good record") {
				t.Fatalf("with %s unreadable, the warnings are %q", resource, view.Warnings)
			}
			r.heal()
			r.read(id)
		}
	}
}

func watchNamesWhatMatters(t *testing.T, s *space) {
	web := s.deployment(1, "a")
	s.create("MachineSet", "lone", bounded, "spec: {clusterName: shop, replicas: 1}")
	s.create("MachineSet", "unbounded", "", "spec: {clusterName: shop, replicas: 1}")
	lone := pool.ID("machineset:" + s.name + ":lone")
	r := newRig(t, s.home, capi.Options{Cluster: s.name + "/shop"})
	take := r.watch()
	await := func(id pool.ID) (named []pool.ID) {
		t.Helper()
		testenv.Eventually(t, "a change", func() error {
			named = append(named, take()...)
			return same(string(id)+" is named", true, slices.Contains(named, id))
		})
		return named
	}
	var atStart []pool.ID
	testenv.Eventually(t, "the first list", func() error {
		atStart = append(atStart, take()...)
		return same("pools", []pool.ID{web, lone}, slices.Sorted(slices.Values(atStart)))
	})
	groups, err := r.backend.Groups(t.Context())
	must(t, err)
	must(t, same("groups", []string{web.Group(), lone.Group()}, groups))

	// One watch delivers in order, so the last change shows that those before it were dropped.
	s.patch("Machine", "a", "status: {lastUpdated: now, conditions: [{type: Ready, status: 'True'}]}")
	s.pending("unbounded", "x")
	s.pending("lone", "b")
	must(t, same("pools named", []pool.ID{lone}, await(lone)))

	for _, change := range []func(){
		func() { s.pending("web-1", "c") },
		func() { s.fail("c") },
		func() { s.remove("Machine", "c") },
		func() { s.annotate("Machine", "a", deleteMachine, "yes") },
		func() { s.patch("MachineDeployment", "web", "spec: {replicas: 2}") },
		func() { s.annotate("MachineDeployment", "web", maxSize, nil) },
		func() { s.annotate("MachineDeployment", "web", maxSize, "4") },
		func() { s.remove("MachineDeployment", "web") },
	} {
		change()
		must(t, same("pools named", []pool.ID{web}, await(web)))
	}
}
