package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"headcount.dev/headcount/internal/kubeapi"
)

// UID identifies the cluster. Kubernetes has no cluster ID, so this is the UID of kube-system, which cannot be deleted.
func (c *Cluster) UID(ctx context.Context) (string, error) {
	var namespace corev1.Namespace
	err := bounded(c.client.Get()).Resource("namespaces").Name(metav1.NamespaceSystem).Do(ctx).Into(&namespace)
	return string(namespace.UID), kubeapi.Classify(err)
}
