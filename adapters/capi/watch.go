package capi

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/kubeapi"
	"headcount.dev/headcount/internal/pool"
)

// resyncTime is how often every pool is reported again, so that a ledger that was wiped finds them.
const resyncTime = 10 * time.Minute

// Watch reports changes to pools and their Machines for as long as the cluster has Cluster API, and
// waits while it has none. It calls emit concurrently, and returns once ctx ends.
func (b *Backend) Watch(ctx context.Context, emit func(events.Change)) error {
	kubeapi.FollowCRD(ctx, b.client, machineCRD, func(ctx context.Context, served []string) {
		defer b.watched.Store(nil)
		w := &watched{backend: b, installed: len(served) > 0, emit: emit}
		if n := slices.IndexFunc(versions(), func(v string) bool { return slices.Contains(served, v) }); n >= 0 {
			w.run(ctx, versions()[n])
			return
		}
		b.watched.Store(w)
		<-ctx.Done()
	})
	return nil
}

// watched is what Watch knows while the CRD stays as it is.
type watched struct {
	backend   *Backend
	installed bool
	emit      func(events.Change)
	stores    map[kind]cache.Store
	synced    atomic.Bool
}

func (w *watched) run(ctx context.Context, version string) {
	w.stores = map[kind]cache.Store{}
	var informers []cache.Controller
	for _, k := range append(poolKinds(), machine) {
		store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: kubeapi.ListWatch(w.backend.resource(k, version, w.backend.namespace), ""),
			ObjectType:    &unstructured.Unstructured{},
			Transform:     slim,
			Handler: cache.ResourceEventHandlerFuncs{
				AddFunc:    func(now any) { w.saw(nil, now) },
				UpdateFunc: w.saw,
				DeleteFunc: func(before any) { w.saw(before, nil) },
			},
		})
		w.stores[k], informers = store, append(informers, informer)
	}
	w.backend.watched.Store(w)

	var running sync.WaitGroup
	defer running.Wait()
	var synced []cache.InformerSynced
	for _, informer := range informers {
		running.Go(func() { informer.RunWithContext(ctx) })
		synced = append(synced, informer.HasSynced)
	}
	if !cache.WaitForCacheSync(ctx.Done(), synced...) {
		return
	}
	w.synced.Store(true)
	wait.Until(func() {
		for _, id := range w.pools() {
			w.emit(events.Change{Kind: events.Pool, Pool: id})
		}
	}, resyncTime, ctx.Done())
}

func slim(item any) (any, error) {
	if full, ok := item.(*unstructured.Unstructured); ok {
		return decode(full)
	}
	return item, nil
}

func (w *watched) pools() []pool.ID {
	var objects []*object
	for k, store := range w.stores {
		if k == machine {
			continue
		}
		for _, item := range store.List() {
			objects = append(objects, item.(*object))
		}
	}
	return w.backend.poolsAmong(objects)
}

// saw reports the pools that a change affects. There are two if a Machine or MachineSet has a new owner.
func (w *watched) saw(before, now any) {
	if !w.synced.Load() {
		return // Every pool is about to be reported anyway.
	}
	was, is := w.gistOf(before), w.gistOf(now)
	if reflect.DeepEqual(was, is) {
		return
	}
	for _, id := range slices.Compact([]pool.ID{was.pool, is.pool}) {
		if id != "" {
			w.emit(events.Change{Kind: events.Pool, Pool: id})
		}
	}
}

// gist is the part of an object that can affect a reading of its pool. Most status updates do not change it.
type gist struct {
	pool     pool.ID // empty if the object affects no pool
	set      pool.Set
	instance pool.Instance
	marked   bool
	halted   bool // paused, or being deleted
}

func (w *watched) gistOf(item any) gist {
	if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = missed.Obj
	}
	o, ok := item.(*object)
	switch {
	case !ok:
		return gist{}
	case o.kind() == machine:
		return gist{pool: w.poolOf(o), instance: instanceOf(o, false), marked: o.has(deleteAnnotation)}
	}
	set := w.backend.setOf(o)
	set.ETag = ""
	return gist{pool: w.poolOf(o), set: set, halted: o.paused() || o.deleted()}
}

// poolOf follows an object's owners up to a pool. If an owner is not cached yet, its own arrival reports the pool.
func (w *watched) poolOf(o *object) pool.ID {
	if w.backend.isPool(o) && o.kind() != machine {
		return o.kind().poolID(o.Namespace, o.Name)
	}
	for _, owner := range []struct {
		kind kind
		name string
	}{{machineSet, o.setName()}, {machineDeployment, o.owner(machineDeployment)}, {machineDeployment, o.Labels[deploymentLabel]}} {
		// Owners are of a higher kind, which also rules out a loop.
		if owner.kind == o.kind() || o.kind() == machineDeployment {
			continue
		}
		if item, exists, _ := w.stores[owner.kind].GetByKey(o.Namespace + "/" + owner.name); exists {
			return w.poolOf(item.(*object))
		}
	}
	return ""
}
