package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"headcount.dev/headcount/adapters/capi"
	"headcount.dev/headcount/adapters/kubeletconfig"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
)

// Objects holds the Kubernetes objects other than Nodes, for the real adapters to read.
type Objects struct {
	client *fake.FakeDynamicClient
	writes int
}

// The adapter reads either version's fields, so Cluster API objects are all kept under this one.
const clusterAPI, clusterAPIVersion = "cluster.x-k8s.io", "v1beta2"

func newObjects() *Objects {
	lists := map[schema.GroupVersionResource]string{}
	serve := func(group, version string, kinds ...string) {
		for _, kind := range kinds {
			lists[resourceOf(schema.GroupVersionKind{Group: group, Version: version, Kind: kind})] = kind + "List"
		}
	}
	serve(clusterAPI, clusterAPIVersion, "Machine", "MachineSet", "MachineDeployment")
	serve("machineconfiguration.openshift.io", "v1", "KubeletConfig", "MachineConfigPool")
	return &Objects{client: fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), lists)}
}

func (o *Objects) join(deps *jobs.Deps, cluster string) {
	o.client.PrependReactor("update", "*", o.scale)
	nodes := deps.Cluster
	o.client.PrependReactor("get", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
		_, err := nodes.Node(context.Background(), action.(clienttesting.GetAction).GetName())
		return true, &unstructured.Unstructured{}, err
	})
	machines := capi.New(o.client, capi.Options{Probe: true, Cluster: cluster})
	deps.Backends = []handlers.Backend{machines.Shadow(deps.Backends[0]), machines}
	deps.KubeletConfigs = kubeletconfig.New(o.client)
}

// Put creates or replaces an object. One with a deletionTimestamp and "finalizers: []" is removed.
func (o *Objects) Put(ctx context.Context, object *unstructured.Unstructured) error {
	object = object.DeepCopy()
	group := object.GroupVersionKind().Group
	if group == clusterAPI {
		object.SetAPIVersion(clusterAPI + "/" + clusterAPIVersion)
	}
	if group == clusterAPI || group == "infrastructure."+clusterAPI {
		object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
	}
	o.stamp(object)
	client := o.client.Resource(resourceOf(object.GroupVersionKind())).Namespace(object.GetNamespace())
	if finalizers := object.GetFinalizers(); object.GetDeletionTimestamp() != nil && finalizers != nil && len(finalizers) == 0 {
		return client.Delete(ctx, object.GetName(), metav1.DeleteOptions{})
	}
	_, err := client.Create(ctx, object, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		_, err = client.Update(ctx, object, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("storing %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}

// scale is the scale subresource, which the fake client would take for the whole object.
func (o *Objects) scale(action clienttesting.Action) (bool, runtime.Object, error) {
	if action.GetSubresource() != "scale" {
		return false, nil, nil
	}
	scale := action.(clienttesting.UpdateAction).GetObject().(*unstructured.Unstructured)
	stored, err := o.client.Tracker().Get(action.GetResource(), action.GetNamespace(), scale.GetName())
	if err != nil {
		return true, nil, err
	}
	object := stored.(*unstructured.Unstructured)
	replicas, _, _ := unstructured.NestedInt64(scale.Object, "spec", "replicas")
	if err := unstructured.SetNestedField(object.Object, replicas, "spec", "replicas"); err != nil {
		return true, nil, err
	}
	o.stamp(object)
	return true, scale, o.client.Tracker().Update(action.GetResource(), object, action.GetNamespace())
}

// stamp gives each write a resourceVersion of its own, which the fake client does not.
func (o *Objects) stamp(object *unstructured.Unstructured) {
	o.writes++
	object.SetResourceVersion(strconv.Itoa(o.writes))
}

func resourceOf(kind schema.GroupVersionKind) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return resource
}
