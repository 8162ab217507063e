package wire

import (
	"context"
	"io"
	"time"

	"headcount.dev/headcount/adapters/capi"
	"headcount.dev/headcount/adapters/roster"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/ledger/owner"
	"headcount.dev/headcount/internal/loopback"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/settings"
)

// watchTime is enough for a watch, ours or the agent's, to start and report Cluster API's pools.
const watchTime = 2 * time.Minute

// Observer hears of what the handlers do, and of each request to Azure.
type Observer interface {
	handlers.Observer
	Called(method string, status int)
}

// Service is a reconciler on real systems. Close releases its store.
type Service struct {
	io.Closer
	Reconciler *handlers.Reconciler
	Kubernetes Kubernetes
	Guard      *owner.Guard

	store   ledger.Store
	watches bool
}

// Service connects a process that watches the cluster. Its calls are those of jobs.Deps.
func (w *Wiring) Service(s settings.Reconciler, queue handlers.Queue, observer Observer, calls func() (time.Time, bool)) (Service, error) {
	return w.service(s, queue, observer, calls, true)
}

// Functions connects a process that cannot watch, and so keeps the Nodes in the store.
func (w *Wiring) Functions(s settings.Reconciler, queue handlers.Queue, observer Observer) (Service, error) {
	return w.service(s, queue, observer, nil, false)
}

func (w *Wiring) service(s settings.Reconciler, queue handlers.Queue, observer Observer, calls func() (time.Time, bool), watches bool) (service Service, err error) {
	var deps jobs.Deps
	machines := capi.Options{
		Cluster: s.ClusterAPICluster,
		Tracked: func(ctx context.Context) ([]pool.ID, error) { return handlers.Tracked(ctx, deps.Store) },
	}
	if service.Kubernetes, err = w.Kubernetes(s.Cluster, machines, loopback.URL(s.ARMEndpoint)); err != nil {
		return Service{}, err
	}
	if deps, err = w.Sources(s.Azure, s.Rules, service.Kubernetes, observer.Called); err != nil {
		return Service{}, err
	}
	if deps.Topic, err = w.topic(s.State); err != nil {
		return Service{}, err
	}
	var place owner.Place
	if place, service.Closer, err = w.Store("HEADCOUNT_STORE", s.State); err != nil {
		return Service{}, err
	}
	service.Guard = owner.NewGuard(place.Store, identify(s, service.Kubernetes.Nodes), time.Now)
	if deps.Store = service.Guard; s.InBlobs() {
		deps.Cache = ledger.NewCache(service.Guard)
		deps.Store = deps.Cache
	}
	deps.Queue, deps.Observer, deps.Calls = queue, observer, calls
	config := s.Config(s.SubscriptionID, s.KubeletConfig)
	if service.Kubernetes.Nodes != nil {
		config.BoundsGrace = watchTime
		if !watches {
			roster.Install(&deps, config.Config, service.Kubernetes.Nodes)
		}
	}
	service.Reconciler, service.store, service.watches = jobs.NewReconciler(config, deps), deps.Store, watches
	return service, nil
}
