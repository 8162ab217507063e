package nodes

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"

	"headcount.dev/headcount/adapters/azure"
	"headcount.dev/headcount/adapters/capi"
	"headcount.dev/headcount/adapters/kube"
	"headcount.dev/headcount/adapters/kubeletconfig"
	"headcount.dev/headcount/adapters/roster"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/handlers/nodewriter"
	"headcount.dev/headcount/internal/ledger"
)

// app is the Reconciler on its real adapters, as under Functions: it has no cache, and the test is its
// agent, timer and queue.
type app struct {
	*handlers.Reconciler
	world    *world
	cluster  *kube.Cluster
	configs  *kubeletconfig.Client
	machines *capi.Backend

	mu      sync.Mutex
	queue   []handlers.Task
	changes []string
}

type setup struct {
	jobs.Config
	discoveryTags map[string]string
	clusterAPI    bool
	roster        bool
	store         ledger.Store // by default an empty one
}

func (w *world) start(config jobs.Config) *app {
	w.Helper()
	return w.startWith(setup{Config: config})
}

func (w *world) startWith(s setup) *app {
	w.Helper()
	backend, err := azure.New(azure.Options{
		Subscription: w.azure.Subscription(), Groups: []string{group}, DiscoveryTags: s.discoveryTags,
		Endpoint: "http://127.0.0.1", HTTP: w.azure.Client(), Now: w.Now,
	})
	w.must(err)
	cluster, err := kube.New(w.api.Config)
	w.must(err)
	client, err := dynamic.NewForConfig(w.api.Config)
	w.must(err)
	a := &app{world: w, cluster: cluster, configs: kubeletconfig.New(client), machines: capi.New(client, capi.Options{})}
	backends := []handlers.Backend{backend}
	if s.clusterAPI {
		backends = []handlers.Backend{a.machines.Shadow(backend), a.machines}
	}
	s.Subscription, s.Filtered, s.Workers = w.azure.Subscription(), len(s.discoveryTags) > 0, 4
	s.FullRefresh, s.GoneNodeGrace = 30*time.Minute, 2*time.Minute
	deps := jobs.Deps{Deps: handlers.Deps{
		Store: cmp.Or[ledger.Store](s.store, &ledger.Memory{}), Queue: a, Backends: backends, Compute: backend, Cluster: cluster,
		Observer: a, Clock: w, Log: slog.New(slog.NewTextHandler(w.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}, KubeletConfigs: a.configs, Statuses: cluster}
	if s.roster {
		roster.Install(&deps, s.Config.Config, cluster)
	}
	a.Reconciler = jobs.NewReconciler(s.Config, deps)
	return a
}

func (a *app) Send(_ context.Context, task handlers.Task, _ time.Duration) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.queue = append(a.queue, task)
	return nil
}

func (a *app) Received(handlers.Outcome, time.Duration) {}

func (a *app) Changed(change handlers.Change) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if change.Action != nodewriter.Annotate || change.Node == "" {
		a.changes = append(a.changes, fmt.Sprint(change.Action, " ", change.Node, change.Object))
	}
}

func (a *app) sweep() {
	a.world.Helper()
	a.world.must(a.Sweep(a.world.Context()))
}

// sweepLater lets time pass first.
func (a *app) sweepLater(d time.Duration) {
	a.world.Helper()
	a.world.Sleep(d)
	a.sweep()
}

// tell posts what the agent would about these Nodes.
func (a *app) tell(what events.What, names ...string) {
	a.world.Helper()
	var changes []events.Change
	for _, name := range names {
		node := kube.Slim(a.world.admin.Get(name))
		changes = append(changes, events.Change{Kind: events.Node, Name: name, ProviderID: node.ProviderID, Pool: node.Pool(), What: what})
	}
	a.handle(changes...)
}

func (a *app) handle(changes ...events.Change) {
	a.world.Helper()
	var triggers []events.Trigger
	for _, change := range changes {
		triggers = append(triggers, change.Trigger())
	}
	_, err := a.Handle(a.world.Context(), triggers)
	a.world.must(err)
}

// recheckFor lets time pass, with no sweep, and delivers the rechecks that fall due.
func (a *app) recheckFor(d time.Duration) {
	w := a.world
	w.Helper()
	end := w.Now().Add(d)
	for len(a.queue) > 0 {
		slices.SortStableFunc(a.queue, func(x, y handlers.Task) int { return x.Due.Compare(y.Due) })
		task := a.queue[0]
		if task.Due.After(end) {
			break
		}
		a.queue = a.queue[1:]
		w.Sleep(task.Due.Add(time.Second).Sub(w.Now())) // Due is rounded down
		w.must(a.Recheck(w.Context(), task))
	}
	w.Sleep(end.Sub(w.Now()))
}

func (a *app) overview() api.Overview {
	a.world.Helper()
	overview, err := a.Pools(a.world.Context(), "")
	a.world.must(err)
	return overview
}
