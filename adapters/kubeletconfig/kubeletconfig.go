// Package kubeletconfig reads, watches and annotates OpenShift's KubeletConfigs.
package kubeletconfig

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/kubeapi"
	"headcount.dev/headcount/internal/kubelet"
)

const (
	group    = "machineconfiguration.openshift.io"
	configs  = "kubeletconfigs"
	pools    = "machineconfigpools"
	callTime = 10 * time.Second

	fieldManager = "headcount"
)

// Client is one cluster's KubeletConfigs and MachineConfigPools.
type Client struct {
	client dynamic.Interface
	absent atomic.Bool // a running Watch knows that there is no CRD
}

// New returns a Client. It makes no call.
func New(client dynamic.Interface) *Client {
	return &Client{client: client}
}

// Configs lists the KubeletConfigs by name. A cluster without their CRD has none.
func (c *Client) Configs(ctx context.Context) ([]kubelet.Config, error) {
	if c.absent.Load() {
		return nil, nil
	}
	items, err := c.list(ctx, configs)
	var all []kubelet.Config
	for _, item := range items {
		config := kubelet.Config{Name: item.GetName(), ResourceVersion: item.GetResourceVersion(), Finalizers: item.GetFinalizers(), Selects: selectorOf(item)}
		if suffix, ok := item.GetAnnotations()[kubelet.SuffixAnnotation]; ok {
			config.Suffix = &suffix
		}
		all = append(all, config)
	}
	return all, err
}

// Pools lists the MachineConfigPools by name. A cluster without their CRD has none.
func (c *Client) Pools(ctx context.Context) ([]kubelet.Pool, error) {
	items, err := c.list(ctx, pools)
	var all []kubelet.Pool
	for _, item := range items {
		all = append(all, kubelet.Pool{Name: item.GetName(), Labels: item.GetLabels()})
	}
	return all, err
}

// SetEmptySuffix fails with fault.Conflict if the config has changed at all since it was listed.
func (c *Client) SetEmptySuffix(ctx context.Context, config kubelet.Config) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"resourceVersion": config.ResourceVersion,
		"annotations":     map[string]string{kubelet.SuffixAnnotation: ""},
	}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	_, err = c.resource(configs).Patch(ctx, config.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	return kubeapi.Classify(err)
}

func (c *Client) resource(name string) dynamic.ResourceInterface {
	return c.client.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: name})
}

func (c *Client) list(ctx context.Context, resource string) ([]unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	list, err := c.resource(resource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fault.Ignore(kubeapi.Classify(err), fault.NotFound)
	}
	slices.SortFunc(list.Items, func(a, b unstructured.Unstructured) int { return strings.Compare(a.GetName(), b.GetName()) })
	return list.Items, nil
}

// selectorOf returns nil if it is unclear what a selector selects. That includes an empty selector, which selects every pool by
// Kubernetes' convention, but none in the operator.
func selectorOf(config unstructured.Unstructured) func(map[string]string) bool {
	var parsed struct {
		Spec struct {
			Selector metav1.LabelSelector `json:"machineConfigPoolSelector"`
		} `json:"spec"`
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(config.Object, &parsed) != nil {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(&parsed.Spec.Selector)
	if err != nil || selector.Empty() {
		return nil
	}
	return func(poolLabels map[string]string) bool { return selector.Matches(labels.Set(poolLabels)) }
}
