package prepare

import (
	"context"
	"log/slog"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// These annotations on the PersistentVolumeClaim record the last move of the ledger. The chart reads them too.
const (
	movedFrom = "headcount.dev/moved-from"
	movedTo   = "headcount.dev/moved-to"
)

// Ledger says where the ledger is to be, and how to get it there.
type Ledger struct {
	Store string                     `json:"store"`
	File  string                     `json:"file"`  // the store on the volume
	Claim *unstructured.Unstructured `json:"claim"` // for the volume
	Mover corev1.Pod                 `json:"mover"` // This pod mounts the volume and runs move-ledger. followStore adds the two stores to its arguments.
}

// followStore moves the ledger onto the volume or off it. Only one pod can have the volume, and two
// ledgers must never be in use, so headcount is stopped first. The upgrade then starts it again.
func (ns namespace) followStore(ctx context.Context, to Ledger) error {
	from, err := ns.currentStore(ctx)
	if from == "" || (from == to.File) == (to.Store == to.File) {
		return err
	}
	ns.log.Info("moving the ledger", slog.String("from", from), slog.String("to", to.Store))
	if _, err := ns.core(claims).Create(ctx, to.Claim, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	to.Mover.Spec.Containers[0].Args = append(to.Mover.Spec.Containers[0].Args, from, to.Store)
	if err := ns.whileStopped(ctx, func(ctx context.Context) error { return ns.runPod(ctx, &to.Mover) }); err != nil {
		return err
	}
	return ns.annotate(ctx, claims, appName, map[string]string{movedFrom: from, movedTo: to.Store})
}

// currentStore returns the store that headcount uses now. It returns "" before the first install, and for an agent.
func (ns namespace) currentStore(ctx context.Context) (string, error) {
	settings, err := ns.core("configmaps").Get(ctx, appName, metav1.GetOptions{})
	if err != nil {
		return "", ignoreNotFound(err)
	}
	store, _, _ := unstructured.NestedString(settings.Object, "data", "HEADCOUNT_STORE")
	switch claim, err := ns.core(claims).Get(ctx, appName, metav1.GetOptions{}); {
	case ignoreNotFound(err) != nil:
		return "", err
	case err == nil && claim.GetAnnotations()[movedFrom] == store:
		return claim.GetAnnotations()[movedTo], nil // An earlier upgrade moved the ledger, but stopped before it updated the ConfigMap.
	}
	return store, nil
}
