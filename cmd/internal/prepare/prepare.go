// Package prepare is the chart's hook. It does what a template cannot do without seeing the cluster:
// it makes the Secrets only if they are missing, and moves the ledger if its store is about to change.
package prepare

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

const (
	// appName is the name of headcount's Deployment, ConfigMap and PersistentVolumeClaim, and the label of its pods.
	appName = "headcount"
	claims  = "persistentvolumeclaims"
)

// Plan is what the chart asks for. A part that is empty is not done.
type Plan struct {
	Namespace    string            `json:"namespace"`
	Labels       map[string]string `json:"labels"` // for the Secrets
	Tokens       string            `json:"tokens"` // the name of their Secret
	Certificates *Certificates     `json:"certificates"`
	Ledger       *Ledger           `json:"ledger"`
}

// namespace is the namespace of the Helm release.
type namespace struct {
	name   string
	client dynamic.Interface
	log    *slog.Logger
}

// Run carries out a plan. A repeat changes nothing.
func Run(ctx context.Context, client dynamic.Interface, plan Plan, log *slog.Logger) error {
	ns := namespace{plan.Namespace, client, log}
	if err := ignoreNotFound(ns.keep(ctx, claims, appName)); err != nil {
		return fmt.Errorf("keeping the volume: %w", err)
	}
	if plan.Tokens != "" {
		if err := ns.ensureTokens(ctx, plan.Tokens, plan.Labels); err != nil {
			return fmt.Errorf("making the tokens: %w", err)
		}
	}
	if plan.Certificates != nil {
		if err := ns.ensureCertificates(ctx, *plan.Certificates, plan.Labels); err != nil {
			return fmt.Errorf("making the certificates: %w", err)
		}
	}
	if plan.Ledger != nil {
		if err := ns.followStore(ctx, *plan.Ledger); err != nil {
			return fmt.Errorf("moving the ledger: %w\nTo start with an empty ledger instead, empty the new store (for the volume, delete the claim %s) "+
				"and set the value moveLedger to false", err, appName)
		}
	}
	return nil
}

func (ns namespace) core(resource string) dynamic.ResourceInterface {
	return ns.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: resource}).Namespace(ns.name)
}

// keep stops Helm and Argo CD from deleting an object that the chart once had, and no longer renders.
func (ns namespace) keep(ctx context.Context, resource, name string) error {
	return ns.annotate(ctx, resource, name, map[string]string{
		"helm.sh/resource-policy":            "keep",
		"argocd.argoproj.io/sync-options":    "Prune=false,Delete=false",
		"argocd.argoproj.io/compare-options": "IgnoreExtraneous",
	})
}

func (ns namespace) annotate(ctx context.Context, resource, name string, annotations map[string]string) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": annotations}})
	if err == nil {
		_, err = ns.core(resource).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
