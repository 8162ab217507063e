package kubeapi

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
)

// ListWatch feeds an informer with a resource's unstructured objects: all of them if name is empty,
// or else the one with that name, which is all that a role with resourceNames allows.
func ListWatch(resource dynamic.ResourceInterface, name string) *cache.ListWatch {
	narrow := func(options metav1.ListOptions) metav1.ListOptions {
		if name != "" {
			options.FieldSelector = "metadata.name=" + name
		}
		return options
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return resource.List(ctx, narrow(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return resource.Watch(ctx, narrow(options))
		},
	}
}
