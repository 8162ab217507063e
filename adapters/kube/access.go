package kube

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"headcount.dev/headcount/internal/kubeapi"
	"headcount.dev/headcount/internal/rights"
)

// reviewStatus has the fields of a SelfSubjectReview and of a SelfSubjectAccessReview.
type reviewStatus struct {
	Allowed  bool
	UserInfo struct{ Username string }
}

// Whoami returns our user name on the API server, or "" if the server does not tell, as before Kubernetes 1.28.
func (c *Cluster) Whoami(ctx context.Context) (string, error) {
	status, err := c.review(ctx, "authentication.k8s.io/v1/selfsubjectreviews", map[string]any{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return "", nil
	}
	return status.UserInfo.Username, kubeapi.Classify(err)
}

// Allowed asks the API server whether we have a permission.
func (c *Cluster) Allowed(ctx context.Context, access rights.Access) (bool, error) {
	status, err := c.review(ctx, "authorization.k8s.io/v1/selfsubjectaccessreviews", map[string]any{"spec": map[string]any{"resourceAttributes": access}})
	return status.Allowed, kubeapi.Classify(err)
}

// review creates a review object, which the API server answers and does not store.
func (c *Cluster) review(ctx context.Context, path string, question any) (reviewStatus, error) {
	body, err := json.Marshal(question)
	if err != nil {
		return reviewStatus{}, err
	}
	body, err = bounded(c.client.Post()).AbsPath("/apis", path).Body(body).
		SetHeader("Content-Type", runtime.ContentTypeJSON).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
	var answer struct{ Status reviewStatus }
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer.Status, err
}

// Serves reports whether the API server has an API group. Anyone may ask that.
func (c *Cluster) Serves(ctx context.Context, apiGroup string) (bool, error) {
	_, err := bounded(c.client.Get()).AbsPath("/apis", apiGroup).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, kubeapi.Classify(err)
}

// ProviderIDs calls visit with the providerID of every Node. It keeps only one page of Nodes in memory.
func (c *Cluster) ProviderIDs(ctx context.Context, visit func(providerID string)) error {
	_, err := c.list(ctx, "", func(node *corev1.Node) { visit(node.Spec.ProviderID) })
	return kubeapi.Classify(err)
}

// UID identifies the cluster. Kubernetes has no cluster ID, so this is the UID of kube-system, which cannot be deleted.
func (c *Cluster) UID(ctx context.Context) (string, error) {
	var namespace corev1.Namespace
	err := bounded(c.client.Get()).Resource("namespaces").Name(metav1.NamespaceSystem).Do(ctx).Into(&namespace)
	return string(namespace.UID), kubeapi.Classify(err)
}
