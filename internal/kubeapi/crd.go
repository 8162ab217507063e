package kubeapi

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
)

// FollowCRD calls run with the versions that the named CRD serves, or with none while it is known to
// be absent, and cancels run's context when that changes. Runs never overlap. It returns once ctx has
// ended and run has returned.
func FollowCRD(ctx context.Context, client dynamic.Interface, name string, run func(ctx context.Context, served []string)) {
	changed := make(chan struct{}, 1)
	signal := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: ListWatch(definitions(client), name),
		ObjectType:    &unstructured.Unstructured{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: signal, UpdateFunc: func(_, now any) { signal(now) }, DeleteFunc: signal},
		Transform:     slimDefinition,
	})
	var informing sync.WaitGroup
	defer informing.Wait()
	informing.Go(func() { informer.RunWithContext(ctx) })
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return
	}

	current := func() []string {
		if object, exists, _ := store.GetByKey(name); exists {
			return object.(*definition).served()
		}
		return nil
	}
	for ctx.Err() == nil {
		served := current()
		runCtx, stop := context.WithCancel(ctx)
		var running sync.WaitGroup
		running.Go(func() { run(runCtx, served) })
		for ctx.Err() == nil && slices.Equal(served, current()) {
			select {
			case <-ctx.Done():
			case <-changed:
			}
		}
		stop()
		running.Wait()
	}
}

// Defined asks, once, whether the named CRD exists.
func Defined(ctx context.Context, client dynamic.Interface, name string) (bool, error) {
	list, err := definitions(client).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	if err != nil {
		return false, Classify(err)
	}
	return len(list.Items) > 0, nil
}

func definitions(client dynamic.Interface) dynamic.ResourceInterface {
	return client.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
}

// definition is a CRD without its schemas, which are most of it.
type definition struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Versions []struct {
			Name   string `json:"name"`
			Served bool   `json:"served"`
		} `json:"versions"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func slimDefinition(object any) (any, error) {
	full, ok := object.(*unstructured.Unstructured)
	if !ok {
		return object, nil
	}
	slim := &definition{}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(full.Object, slim)
	slim.ObjectMeta = metav1.ObjectMeta{Name: slim.Name, ResourceVersion: slim.ResourceVersion}
	return slim, err
}

func (d *definition) served() []string {
	established := meta.IsStatusConditionTrue(d.Status.Conditions, "Established")
	var names []string
	for _, version := range d.Spec.Versions {
		if established && version.Served {
			names = append(names, version.Name)
		}
	}
	return names
}
