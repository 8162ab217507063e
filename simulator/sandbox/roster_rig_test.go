package sandbox_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"headcount.dev/headcount/adapters/roster"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/simulator/sandbox"
	"headcount.dev/headcount/simulator/sim"
)

const uniformPool, flexiblePool pool.ID = "rg:uniform", "rg:flexible"

// rosterRig is a Functions app with two pools of three Nodes each. It counts the app's calls, and can come between them.
type rosterRig struct {
	*sandbox.Sandbox
	t      *testing.T
	store  ledger.Store // without the counting
	config jobs.Config
	deps   handlers.Deps // without the roster

	calls       rosterCalls
	rosterReads atomic.Int64
	afterCall   func()
	afterPut    func(key string)
}

type rosterCalls struct{ wholeLists, nodeReads, rosterWrites int }

func newRosterRig(t *testing.T, rules settings.Rules) *rosterRig {
	r := &rosterRig{t: t, afterCall: func() {}, afterPut: func(string) {}}
	rules.FullRefresh = 30 * time.Minute
	box, err := sandbox.New(sandbox.Options{
		Start: time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC), Azure: sim.Config{Groups: []string{"rg"}},
		Settings: settings.Offline{Rules: rules},
		Wrap: func(deps *handlers.Deps) {
			r.store = deps.Store
			deps.Store, deps.Cluster = tappedStore{deps.Store, r}, tappedCluster{deps.Cluster.(*sandbox.Cluster), r}
			r.deps = *deps
		},
	})
	r.must(err)
	r.Sandbox, r.config = box, rules.Config(box.Azure.Subscription(), "")
	r.config.Workers = 1 // so that a story repeats
	r.Reconciler = r.startInstance()
	for _, id := range []pool.ID{uniformPool, flexiblePool} {
		r.must(r.Azure.Apply(sim.Change{Do: sim.CreateSet, Set: string(id), Capacity: new(3), Flexible: id == flexiblePool, Tags: map[string]string{"min": "0", "max": "900"}}))
		set, _ := r.Azure.Set(string(id))
		r.Join(set)
	}
	r.must(r.Heartbeat(t.Context(), "first"))
	r.must(r.Sweep(t.Context()))
	return r
}

// startInstance starts one more instance of the Functions app.
func (r *rosterRig) startInstance() *handlers.Reconciler {
	deps := jobs.Deps{Deps: r.deps}
	roster.Install(&deps, r.config.Config, tappedCluster{r.Cluster, r})
	return jobs.NewReconciler(r.config, deps)
}

func (r *rosterRig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// waitHeard lets time pass with heartbeats, and no sweep.
func (r *rosterRig) waitHeard(d time.Duration, token string) {
	for range d / time.Minute {
		r.Clock.Sleep(time.Minute)
		r.must(r.Heartbeat(r.t.Context(), token))
	}
}

func (r *rosterRig) vms(id pool.ID) []sim.Instance {
	set, _ := r.Azure.Set(string(id))
	return set.Instances
}

func (r *rosterRig) record(id pool.ID) *record.Record {
	rec, err := ledger.Read[record.Record](r.t.Context(), r.store, "pools/"+string(id))
	r.must(err)
	return rec
}

// edit changes a Node, and returns what the agent would tell.
func (r *rosterRig) edit(name string, what events.What, change func(*nodes.Node)) events.Change {
	node, _ := r.Cluster.Get(name)
	node.Name = name
	change(&node)
	r.Cluster.Put(node)
	return events.Change{Kind: events.Node, Name: name, ProviderID: node.ProviderID, Pool: node.Pool(), What: what}
}

// state is all that the records say of Nodes, and all that the Nodes say.
func (r *rosterRig) state() string {
	var b strings.Builder
	for _, id := range []pool.ID{uniformPool, flexiblePool} {
		rec := r.record(id)
		fmt.Fprintln(&b, id, rec.State.Nodes.Unread, rec.State.Nodes.Unlisted, rec.State.Nodes.Clashes)
		for _, instance := range rec.State.Instances {
			fmt.Fprintln(&b, instance.Name, instance.Node, instance.OtherNodes)
		}
	}
	for _, name := range r.Cluster.Names() {
		node, _ := r.Cluster.Get(name)
		fmt.Fprintln(&b, name, node.Shutdown, node.Annotations)
	}
	return b.String()
}

// drift is what a sweep that knows no roster, and lists the Nodes, finds to repair.
func (r *rosterRig) drift() []string {
	before, deps := strings.Split(r.state(), "\n"), r.deps
	deps.Store, deps.Cluster = r.store, r.Cluster
	r.must(jobs.NewReconciler(r.config, jobs.Deps{Deps: deps}).Sweep(r.t.Context()))
	var drift []string
	for n, line := range strings.Split(r.state(), "\n") {
		if !slices.Contains(before, line) {
			drift = append(drift, before[min(n, len(before)-1)]+" should be "+line)
		}
	}
	return drift
}

type tappedStore struct {
	ledger.Store
	r *rosterRig
}

func (s tappedStore) Get(ctx context.Context, key string) ([]byte, string, error) {
	if strings.HasPrefix(key, "nodes/") {
		s.r.rosterReads.Add(1)
	}
	return s.Store.Get(ctx, key)
}

func (s tappedStore) Put(ctx context.Context, key string, value []byte, version string) (string, error) {
	if strings.HasPrefix(key, "nodes/") {
		s.r.calls.rosterWrites++
	}
	version, err := s.Store.Put(ctx, key, value, version)
	s.r.afterPut(key)
	s.r.afterCall()
	return version, err
}

type tappedCluster struct {
	*sandbox.Cluster
	r *rosterRig
}

func (c tappedCluster) Nodes(ctx context.Context, live bool) (nodes.Snapshot, error) {
	defer c.r.afterCall()
	c.r.calls.wholeLists++
	return c.Cluster.Nodes(ctx, live)
}

func (c tappedCluster) ListNodes(ctx context.Context) (nodes.List, error) {
	defer c.r.afterCall()
	c.r.calls.wholeLists++
	return c.Cluster.ListNodes(ctx)
}

func (c tappedCluster) ListNode(ctx context.Context, name string) (nodes.List, error) {
	defer c.r.afterCall()
	c.r.calls.nodeReads++
	return c.Cluster.ListNode(ctx, name)
}

func (c tappedCluster) Annotate(ctx context.Context, node *nodes.Node, annotations map[string]string) error {
	defer c.r.afterCall()
	return c.Cluster.Annotate(ctx, node, annotations)
}
