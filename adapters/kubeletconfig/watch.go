package kubeletconfig

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/kubeapi"
	"headcount.dev/headcount/internal/kubelet"
)

// Watch tells emit of each KubeletConfig that appears, goes, or changes its spec, suffix or finalizers,
// until the context ends. While the cluster has no such CRD it only waits for one, and Configs makes no call.
func (c *Client) Watch(ctx context.Context, emit func(events.Change)) error {
	defer c.absent.Store(false)
	tell := func(what events.What, object any) {
		if name, err := cache.DeletionHandlingMetaNamespaceKeyFunc(object); err == nil {
			emit(events.Change{Kind: events.KubeletConfig, Name: name, What: what})
		}
	}
	kubeapi.FollowCRD(ctx, c.client, configs+"."+group, func(ctx context.Context, served []string) {
		if c.absent.Store(len(served) == 0); len(served) == 0 {
			return
		}
		_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: kubeapi.ListWatch(c.resource(configs), ""),
			ObjectType:    &unstructured.Unstructured{},
			Handler: cache.ResourceEventHandlerFuncs{
				AddFunc:    func(object any) { tell(events.Added, object) },
				DeleteFunc: func(object any) { tell(events.Deleted, object) },
				UpdateFunc: func(before, now any) {
					if edited(before.(*unstructured.Unstructured), now.(*unstructured.Unstructured)) {
						tell(events.Edited, now)
					}
				},
			},
		})
		informer.RunWithContext(ctx)
	})
	return nil
}

func edited(before, now *unstructured.Unstructured) bool {
	old, had := before.GetAnnotations()[kubelet.SuffixAnnotation]
	suffix, has := now.GetAnnotations()[kubelet.SuffixAnnotation]
	return had != has || old != suffix || before.GetUID() != now.GetUID() || before.GetGeneration() != now.GetGeneration() ||
		!slices.Equal(before.GetFinalizers(), now.GetFinalizers())
}
