package timeline

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/azureid"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/simulator/sim"
)

func underEachBehaviour(t *testing.T, spot string, test func(*rig)) {
	for _, behaviour := range sim.Behaviours() {
		t.Run(string(behaviour), func(t *testing.T) { test(newRig(t, behaviour, spot)) })
	}
}

func (r *rig) deleteNode(name string) {
	r.t.Helper()
	node, _ := r.Cluster.Get(name)
	_, err := r.DeleteNodes(r.t.Context(), web, []api.NodeRef{{Name: name, ProviderID: node.ProviderID}}, r.autoscaler())
	r.must(err)
	r.settle("delete")
}

func TestEachOperationIsOneEntryWithItsActorAndItsCall(t *testing.T) {
	underEachBehaviour(t, "", func(r *rig) {
		r.mangle = func(all []events.Trigger) []events.Trigger { return slices.Repeat(all, 2) }
		r.increase(r.autoscaler(), 2)
		r.increase(pool.Request{}, 1)
		r.deleteNode("web000000")
		r.change(sim.Change{Do: sim.Resize, Capacity: new(7)})
		r.change(sim.Change{Do: sim.Deallocate, Instance: "1"})
		r.change(sim.Change{Do: sim.Start, Instance: "1"})
		r.change(sim.Change{Do: sim.DeleteInstance, Instance: "2"})
		r.change(sim.Change{Do: sim.SetTags, Tags: map[string]string{"max": "12", optionTag: "10m"}})
		_, err := r.Pause(r.t.Context(), web, api.Up, 5*time.Minute, "drivers", pool.Request{})
		r.must(err)
		r.settle("")
		r.change(sim.Change{Do: sim.DeleteSet})
		r.want(
			"size 3>5 autoscaler #increase: increase by 2",
			"size 5>6 api #increase: increase by 1",
			"size 6>5 autoscaler #delete: delete of instance 0 (Node web000000)",
			"size 5>7 outside #resize: the capacity went from 5 to 7",
			"stop outside #deallocate: instance 1 stopped (Node web000001)",
			"start outside #start: instance 1 started (Node web000001)",
			"removal 7>6 outside #deleteInstance: instance 2 removed (Node web000002)",
			"bounds outside #setTags: max went from 9 to 12",
			"options outside #setTags: scaledownunneededtime went from none to 10m0s",
			"pause api: scaling up is paused until 2026-01-05T04:17:01Z: drivers",
			"pause headcount: scaling up is no longer paused",
			"pool 6>0 outside #deleteSet: the set was deleted",
		)
	})
}

func TestEventsThatComeLateStillFindTheirEntries(t *testing.T) {
	r := newRig(t, sim.Counted, "")
	var held []events.Trigger
	r.mangle = func(all []events.Trigger) []events.Trigger { held = append(held, all...); return nil }
	r.increase(r.autoscaler(), 1)
	r.change(sim.Change{Do: sim.Resize, Capacity: new(6)})
	r.change(sim.Change{Do: sim.DeleteSet})
	r.want("size 3>4 autoscaler: increase by 1", "size 4>6 outside: the capacity went from 4 to 6", "pool 6>0 outside: the set was deleted")
	if command := r.ask(api.HistoryQuery{Limit: 1}).Entries[0].Command; !strings.Contains(command, `--resource-group "rg" --start-time 2026-01-05T03:`) {
		t.Errorf("without an event, the command is %q", command)
	}

	slices.Reverse(held)
	_, err := r.Handle(t.Context(), held)
	r.must(err)
	r.want("size 3>4 autoscaler #increase: increase by 1", "size 4>6 outside #resize: the capacity went from 4 to 6", "pool 6>0 outside #deleteSet: the set was deleted")
	if last := r.ask(api.HistoryQuery{Limit: 1}).Entries[0]; !strings.Contains(last.Command, "--correlation-id "+last.CorrelationID) {
		t.Errorf("the command is %q", last.Command)
	}
}

func TestTwoEventsThatFitAreBothNamed(t *testing.T) {
	r := newRig(t, sim.Counted, "")
	r.apply(sim.Change{Do: sim.SetTags, Tags: map[string]string{"owner": "shop"}})
	first := r.raised("owner")
	r.apply(sim.Change{Do: sim.SetTags, Tags: map[string]string{"min": "1"}})
	_, err := r.Handle(t.Context(), append(first, r.raised("min")...))
	r.must(err)
	r.want("bounds outside ?owner ?min: min went from 0 to 1")
}

func TestAChangeWhoseEventIsLostIsNotBlamedOnAnotherCall(t *testing.T) {
	r := newRig(t, sim.Counted, "")
	r.apply(sim.Change{Do: sim.SetTags, Tags: map[string]string{"owner": "web"}})
	r.Clock.Sleep(time.Second) // an event is older than the reading that it prompts
	r.settle("earlier")
	r.apply(sim.Change{Do: sim.SetTags, TagsAPI: true, Tags: map[string]string{"max": "12"}})
	denied := r.raised("denied")
	denied[0].Failed = true
	r.mangle = func(all []events.Trigger) []events.Trigger { return append(all, denied...) }
	r.settle("")
	r.change(sim.Change{Do: sim.SetTags, TagsAPI: true, Tags: map[string]string{"owner": "shop"}})
	r.want("bounds outside: max went from 9 to 12")
}

func TestBoundsThatDoNotCountAreShownAsWritten(t *testing.T) {
	r := newRig(t, sim.Counted, "")
	r.change(sim.Change{Do: sim.SetTags, Tags: map[string]string{"max": "1O"}})
	r.change(sim.Change{Do: sim.SetTags, Tags: map[string]string{"max": "10"}})
	r.change(sim.Change{Do: sim.RemoveTags, Keys: []string{"min"}})
	r.want(
		"bounds outside #setTags: max went from 9 to 1O, so the pool has no valid bounds",
		"bounds outside #setTags: max went from 1O to 10",
		"bounds outside #removeTags: min went from 0 to none, so the pool has no valid bounds",
	)
}

func TestAResizeComesBeforeTheFailuresThatItBrings(t *testing.T) {
	r := newRig(t, sim.Counted, "")
	r.apply(sim.Change{Do: sim.FailCreates, Code: "OSProvisioningTimedOut"})
	r.change(sim.Change{Do: sim.Resize, Capacity: new(5)})
	r.want("size 3>5 outside #resize: the capacity went from 3 to 5", "failure azure: instances 3, 4 failed: OSProvisioningTimedOut")
}

func TestAnEntryNamesTheNodesOfItsInstances(t *testing.T) {
	r := newRig(t, sim.Counted, "")
	r.change(sim.Change{Do: sim.Resize, Capacity: new(1)})
	r.want("removal 3>1 outside #resize: instances 1, 2 removed (Nodes web000001, web000002)")
	if nodes := r.ask(api.HistoryQuery{Limit: 1}).Entries[0].Nodes; !slices.Equal(nodes, []string{"web000001", "web000002"}) {
		t.Errorf("its Nodes are %q", nodes)
	}
}

func TestARequestThatWaitedOrGotNoAnswerIsStillTheAutoscalers(t *testing.T) {
	underEachBehaviour(t, "", func(r *rig) {
		r.apply(sim.Change{Do: sim.FailRequests, Status: http.StatusTooManyRequests, RetryAfter: sim.Duration(20 * time.Second)})
		r.increase(r.autoscaler(), 1)
		r.apply(sim.Change{Do: sim.LoseReplies})
		r.increase(r.autoscaler(), 2)
		r.want(
			"size 3>4 autoscaler #increase: increase by 1, which had to wait",
			"size 4>6 autoscaler #increase: increase by 2",
		)
	})
}

func TestADisplacedDeleteIsBlamedOnNoOutsider(t *testing.T) {
	underEachBehaviour(t, "", func(r *rig) {
		r.apply(sim.Change{Do: sim.DisplaceDeletes})
		r.deleteNode("web000001")
		lines := slices.DeleteFunc(r.lines(), func(line string) bool {
			return strings.Contains(line, "azure?") && strings.HasSuffix(line, "superseded a delete of ours")
		})
		if !slices.Equal(lines, []string{"size 3>2 autoscaler #delete: delete of instance 1 (Node web000001)"}) {
			r.t.Errorf("got %q", lines)
		}
	})
}

func TestFailuresAreAzures(t *testing.T) {
	underEachBehaviour(t, "", func(r *rig) {
		r.apply(sim.Change{Do: sim.FailCreates, Code: "AllocationFailed"})
		r.increase(r.autoscaler(), 2)
		lines := r.lines()
		if len(lines) != 2 || !strings.HasPrefix(lines[1], "shortage") || !strings.Contains(lines[1], " azure: ") || !strings.Contains(lines[1], "AllocationFailed") {
			r.t.Errorf("got %q", lines)
		}
	})
}

func TestTheDeleteOfAFailedInstanceHasTheDropThatFollows(t *testing.T) {
	for _, behaviour := range []sim.Behaviour{sim.Counted, sim.Lagging} {
		r := newRig(t, behaviour, "")
		r.apply(sim.Change{Do: sim.FailCreates, Code: "OSProvisioningTimedOut"})
		r.increase(r.autoscaler(), 1)
		set, _ := r.Azure.Set(web)
		_, err := r.DeleteNodes(r.t.Context(), web, []api.NodeRef{{ProviderID: set.Instances[3].ProviderID, Annotations: map[string]string{api.FakeNodeAnnotation: ""}}}, r.autoscaler())
		r.must(err)
		r.settle("delete")
		if lines := r.lines(); !slices.Equal(lines[2:], []string{"size 4>3 autoscaler #delete: delete of instance 3"}) {
			t.Errorf("%s: got %q", behaviour, lines)
		}
	}
}

func TestAnEvictionIsAGuessUntilAzureSaysSo(t *testing.T) {
	underEachBehaviour(t, "Delete", func(r *rig) {
		r.change(sim.Change{Do: sim.Evict, Instance: "0", Notify: true})
		r.change(sim.Change{Do: sim.Evict, Instance: "1"})
		r.change(sim.Change{Do: sim.DeleteInstance, Instance: "2"})
		r.want(
			"eviction 3>2 azure: instance 0 evicted and removed (Node web000000)",
			"eviction 2>1 azure?: instance 1 evicted and removed (Node web000001)",
			"removal 1>0 outside #deleteInstance: instance 2 removed (Node web000002)",
		)
	})
}

func TestOnAKSTheCallIsTheOneOnTheAgentPool(t *testing.T) {
	rules := settings.Rules{ScaleAKSPools: true}
	rules.AKSCluster.Cluster = azureid.Cluster{Subscription: sim.DefaultSubscription, Group: "ops", Name: "prod"}
	r := start(t, sim.Counted, rules, sim.Change{Do: sim.CreateCluster, Cluster: "ops:prod", Group: "rg"},
		sim.Change{Do: sim.CreateSet, AgentPool: "shop", Capacity: new(3), Tags: map[string]string{"min": "1", "max": "9"}})
	r.increase(r.autoscaler(), 1)
	r.deleteNode("web000000")
	r.change(sim.Change{Do: sim.UpdatePool, Capacity: new(5)})
	r.want(
		"size 3>4 autoscaler #increase: increase by 1",
		"size 4>3 autoscaler #delete: delete of instance 0 (Node web000000)",
		"size 3>5 outside #updatePool: the capacity went from 3 to 5",
	)
	for _, e := range r.ask(api.HistoryQuery{}).Entries[1:] {
		if !strings.Contains(e.Operation, "/agentPools/") {
			t.Errorf("%s has the operation %q", e.Cause, e.Operation)
		}
	}
}

func TestQueries(t *testing.T) {
	r := newRig(t, sim.Counted, "")
	r.change(sim.Change{Do: sim.CreateSet, Set: "rg:aks-gpu-17-vmss", Capacity: new(1)})
	r.increase(pool.Request{}, 1)
	for _, c := range []struct {
		query api.HistoryQuery
		want  string
	}{
		{api.HistoryQuery{}, "web aks-gpu-17-vmss web"},
		{api.HistoryQuery{Pool: "GPU"}, "aks-gpu-17-vmss"},
		{api.HistoryQuery{Since: " 10M\r"}, "web"},
		{api.HistoryQuery{Since: "2026-01-05T04:05:00 01:00", Until: "10m"}, "aks-gpu-17-vmss"},
		{api.HistoryQuery{Limit: 2}, "aks-gpu-17-vmss web truncated"},
		{api.HistoryQuery{Pool: "rg:"}, "Invalid"},
		{api.HistoryQuery{Pool: "cpu"}, "NotFound"},
		{api.HistoryQuery{Since: "yesterday"}, "Invalid"},
		{api.HistoryQuery{Since: "-1h"}, "Invalid"},
		{api.HistoryQuery{Since: "1h", Until: "2h"}, "Invalid"},
		{api.HistoryQuery{Limit: 1001}, "Invalid"},
	} {
		timeline, err := r.History(t.Context(), c.query)
		got := string(api.KindOf(err))
		for _, e := range timeline.Entries {
			got += " " + e.Pool.Name()
		}
		if timeline.Truncated {
			got += " truncated"
		}
		if strings.TrimSpace(got) != c.want {
			t.Errorf("%+v gives %q, want %q", c.query, got, c.want)
		}
	}
}
