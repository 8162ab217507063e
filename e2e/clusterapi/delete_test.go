package clusterapi

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"headcount.dev/headcount/adapters/capi"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/testenv"
)

func fakeNode(providerID string) []api.NodeRef {
	return []api.NodeRef{{Name: providerID, ProviderID: providerID, Annotations: map[string]string{"k8s.io/cluster-autoscaler/fake-node-reason": "create-error"}}}
}

func deleteRepeated(t *testing.T, s *space) {
	id := s.deployment(4, "a", "b", "c", "d")
	r := s.rig(id)
	view, err := r.DeleteNodes(t.Context(), id, s.refs("b"), pool.Request{})
	must(t, err)
	must(t, same("the answer", "target 3, expected 3: Running Deleting Running Running", summary(view)))

	// The controller is down for an hour, and then the ledger is lost too.
	r.Sleep(time.Hour)
	r.want(id, "target 3, expected 3: Running Deleting Running Running")
	must(t, r.delete(id, s.refs("b")))
	must(t, s.rig(id).delete(id, s.refs("b")))
	s.want(3, "b")
	must(t, r.delete(id, s.refs("b", "c")))
	s.want(2, "b", "c")

	s.beginDeleting("b")
	s.remove("Machine", "c")
	must(t, r.delete(id, s.refs("b", "c")))
	s.want(2, "b")
	r.want(id, "target 2, expected 2: Running Deleting Running")
}

func deleteOfFailedMachine(t *testing.T, s *space) {
	id := s.deployment(2, "a")
	s.pending("web-1", "b")
	s.fail("b")
	r := s.rig(id)
	r.want(id, "target 2, expected 2: Running Failed/ProvisioningFailed")
	view, err := r.DeleteNodes(t.Context(), id, fakeNode(s.madeUpID("b")), pool.Request{})
	must(t, err)
	must(t, same("the size before a reading", 2, view.TargetSize))
	must(t, r.delete(id, fakeNode(s.madeUpID("b"))))
	r.want(id, "target 1, expected 1: Running Deleting")
	s.remove("Machine", "b")
	r.want(id, "target 1, expected 1: Running")
	must(t, r.delete(id, fakeNode(s.madeUpID("b"))))
	s.want(1)
	must(t, same("writes of replicas", 1, r.scaled()))
}

func deleteWithLostReply(t *testing.T, s *space) {
	id := s.deployment(3, "a", "b", "c")
	r := s.rig(id)
	r.on("/machines/b", 1, loseReply)
	must(t, r.delete(id, s.refs("b")))
	s.want(2, "b")
	r.on("/scale", 1, loseReply)
	must(t, r.delete(id, s.refs("a")))
	s.want(1, "a", "b")
	r.want(id, "target 1, expected 1: Deleting Deleting Running")
}

// client-go repeats a write after a 5xx with Retry-After, and then sees a conflict with itself.
func deleteThatTheClientRepeats(t *testing.T, s *space) {
	id := s.deployment(3, "a", "b", "c")
	r := s.rig(id)
	r.on("/scale", 1, func(w http.ResponseWriter, request *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), request)
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	must(t, r.delete(id, s.refs("b")))
	s.want(2, "b")
	var statuses []int
	for _, write := range r.proxy.Writes() {
		statuses = append(statuses, write.Status)
	}
	must(t, same("the mark, the write and its repeat", []int{200, 200, 409}, statuses))
}

func deleteAfterConflict(t *testing.T, s *space) {
	id := s.deployment(3, "a", "b", "c")
	r := s.rig(id)
	r.on("/scale", 1, first(func() {
		s.patch("MachineDeployment", "web", "spec: {replicas: 4}")
		s.pending("web-1", "d")
	}))
	must(t, r.delete(id, s.refs("b")))
	s.want(3, "b")
	must(t, same("writes of replicas", 1, r.scaled()))
}

// crashDeleting leaves things as a process does that dies between the two steps.
func crashDeleting(t *testing.T, s *space, id pool.ID, machine string) {
	r := s.rig(id)
	r.on("/scale", -1, testenv.Down)
	wantFault(t, r.delete(id, s.refs(machine)), fault.Unavailable, "")
}

func deleteAfterCrash(t *testing.T, s *space) {
	id := s.deployment(4, "a", "b", "c", "d")
	must(t, s.rig(id).delete(id, s.refs("c")))
	crashDeleting(t, s, id, "b")
	s.want(3, "b", "c")
	r := s.rig(id)
	r.want(id, "target 3, expected 3: Running Running Deleting Running")
	must(t, r.delete(id, s.refs("b")))
	must(t, r.delete(id, s.refs("b")))
	s.want(2, "b", "c")
}

// The first Machine may be back at work, and the controller would take it before the second.
func deleteOfAnotherAfterCrash(t *testing.T, s *space) {
	id := s.deployment(3, "a", "b", "c")
	crashDeleting(t, s, id, "a")
	s.want(3, "a")
	must(t, s.rig(id).delete(id, s.refs("c")))
	s.want(2, "c")
}

func deleteForbidden(t *testing.T, s *space) {
	id := s.deployment(4, "a", "b", "c", "d")
	s.annotate("Machine", "c", deleteMachine, "yes")
	r := s.rig(id)
	for _, refused := range []string{"/scale", "/machines/b"} {
		r.on(refused, -1, answer(http.StatusForbidden))
		wantFault(t, r.delete(id, s.refs("a", "b", "c")), fault.Rejected, "Forbidden")
		s.want(4, "c")
		r.want(id, "target 4, expected 4: Running Running Running Running")
	}
}

func deletesRefused(t *testing.T, outer *space) {
	for _, test := range []struct {
		name, words string
		arrange     func(*space)
		fake        bool
		unforeseen  bool // the autoscaler would not ask
	}{
		{name: "rollout", words: "rolling out", arrange: func(s *space) {
			s.create("MachineSet", "web-2", ownedBy("MachineDeployment", "web"), "spec: {replicas: 1}")
		}},
		{name: "end of a rollout", words: "rolling out", arrange: func(s *space) {
			s.create("MachineSet", "web-0", ownedBy("MachineDeployment", "web"), "spec: {replicas: 0}")
			s.running("web-0", "old")
		}},
		{name: "spec.paused", words: "paused", arrange: func(s *space) { s.patch("MachineDeployment", "web", "spec: {paused: true}") }},
		{name: "paused MachineSet", words: "web-1 is paused", arrange: func(s *space) { s.annotate("MachineSet", "web-1", "cluster.x-k8s.io/paused", "") }},
		{name: "paused Cluster", words: "paused", arrange: func(s *space) {
			s.patch("MachineDeployment", "web", "status: {conditions: [{type: Paused, status: 'True'}]}")
		}},
		{name: "pool being deleted", words: "being deleted", arrange: func(s *space) {
			s.patch("MachineDeployment", "web", "metadata: {finalizers: [example.com/hold]}")
			s.remove("MachineDeployment", "web")
		}},
		{name: "someone else's annotation", words: "someone else", arrange: func(s *space) { s.annotate("Machine", "a", deleteMachine, "yes") }},
		{name: "a Machine is missing", words: "remove none", arrange: func(s *space) { s.beginDeleting("c") }},
		{name: "minimum", words: "minimum of 3", arrange: func(s *space) { s.annotate("MachineDeployment", "web", minSize, "3") }},
		{name: "another pool's Machine", words: "not in pool", unforeseen: true, arrange: func(s *space) {
			s.patch("Machine", "b", "metadata: {"+ownedBy("MachineSet", "other")+"}")
		}},
		{name: "fake node that has a Node", words: "nobody has drained", arrange: func(*space) {}, fake: true, unforeseen: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := outer.home.newSpace(t)
			id := s.deployment(3, "a", "b", "c")
			test.arrange(s)
			r, nodes := s.rig(id), s.refs("b")
			view := r.read(id)
			before := summary(view)
			if !test.unforeseen && max(view.MinSize, view.ScaleDownFloor) < view.ExpectedNodes {
				t.Errorf("the autoscaler would drain a Node of %+v", view)
			}
			if test.fake {
				nodes = fakeNode(s.providerID("b"))
			}
			wantFault(t, r.delete(id, nodes), fault.Refused, test.words)
			must(t, same("writes", nil, r.proxy.Writes()))
			r.want(id, before)
		})
	}
}

// To the autoscaler of a management cluster, every workload cluster's Machines are unregistered.
func deleteElsewhere(t *testing.T, s *space) {
	id := s.deployment(2)
	for _, name := range []string{"a", "b"} {
		s.pending("web-1", name)
		s.patch("Machine", name, "{spec: {providerID: '"+s.providerID(name)+"'}, status: {nodeRef: {name: elsewhere}}}")
	}
	r := newRig(t, s.home, capi.Options{})
	r.read(id)
	wantFault(t, r.delete(id, fakeNode(s.providerID("b"))), fault.Refused, "HEADCOUNT_CLUSTER_API_CLUSTER")
	s.want(2)
	s.join("a", s.providerID("a"))
	must(t, r.delete(id, fakeNode(s.providerID("b"))))
	s.want(1, "b")
}
