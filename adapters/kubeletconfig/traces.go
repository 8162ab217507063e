package kubeletconfig

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"headcount.dev/headcount/internal/cleanup"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/kubelet"
)

// Traces is the cleanup.Source for KubeletConfigs. The suffixes that we set are only listed and never removed, so it is not an
// error if the user may not read them.
func (c *Client) Traces(ctx context.Context) ([]cleanup.Trace, error) {
	items, err := c.list(ctx, configs)
	if err = fault.Ignore(err, fault.Rejected); err != nil {
		return nil, fmt.Errorf("listing KubeletConfigs: %w", err)
	}
	var traces []cleanup.Trace
	for _, config := range items {
		if slices.ContainsFunc(config.GetManagedFields(), setSuffix) {
			item := cleanup.Object{Kind: config.GetKind(), Name: config.GetName()}.Item(cleanup.Annotation, kubelet.SuffixAnnotation, "")
			traces = append(traces, cleanup.Trace{Items: []cleanup.Item{item.Keep("it ties the config to its MachineConfig")}})
		}
	}
	return traces, nil
}

func setSuffix(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == fieldManager && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.Raw, []byte(kubelet.SuffixAnnotation))
}
