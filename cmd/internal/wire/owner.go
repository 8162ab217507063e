package wire

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"headcount.dev/headcount/adapters/bolt"
	"headcount.dev/headcount/adapters/kube"
	"headcount.dev/headcount/cmd/internal/doctor"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/ledger/owner"
	"headcount.dev/headcount/internal/loopback"
	"headcount.dev/headcount/internal/settings"
)

// identifyTime bounds what an API server that hangs adds to the first use of the store.
const identifyTime = 2 * time.Second

// identify returns the function that says which cluster this is. The cluster is nil if there is no API server to ask.
func identify(s settings.Reconciler, cluster *kube.Cluster) owner.Identify {
	bySettings := owner.Claim{Cluster: owner.Cluster{Name: s.NameOfCluster()}, Succeeds: s.FormerCluster}
	if s.AKSCluster.Name != "" {
		bySettings.AKS = s.AKSCluster.String()
	}
	var whole atomic.Pointer[owner.Claim]
	if cluster == nil {
		whole.Store(&bySettings)
	}
	return func(ctx context.Context) (claim owner.Claim, err error) {
		if known := whole.Load(); known != nil {
			return *known, nil
		}
		ctx, cancel := context.WithTimeout(ctx, identifyTime)
		defer cancel()
		claim = bySettings
		if claim.UID, err = cluster.UID(ctx); err == nil {
			whole.Store(&claim)
		}
		return claim, err
	}
}

// Claim says which cluster this is, for a command that has no other use for the cluster. It calls the API server,
// and leaves the UID out if that does not tell it.
func (w *Wiring) Claim(ctx context.Context, s settings.Reconciler) (owner.Claim, error) {
	config, err := w.workloadConfig(s.Cluster, loopback.URL(s.ARMEndpoint))
	var cluster *kube.Cluster
	if config != nil {
		cluster, err = kube.New(config)
	}
	claim, _ := identify(s, cluster)(ctx)
	return claim, err
}

// inspectUnopened looks at a store that this process does not use, and so makes no claim to its ledger.
func (w *Wiring) inspectUnopened(s settings.Reconciler) (doctor.Inspect, error) {
	checkOwner := func(ctx context.Context, store ledger.Store) error {
		claim, err := w.Claim(ctx, s)
		return cmp.Or(err, owner.Check(ctx, store, claim))
	}
	if !s.InBlobs() {
		return func(ctx context.Context) (string, error) {
			exists, err := bolt.Inspect(s.Store, func(file *bolt.Store) error { return checkOwner(ctx, file) })
			if !exists {
				return "the first start will create the file", err
			}
			return "the file is sound", err
		}, nil
	}
	blobs, _, err := w.Store("HEADCOUNT_STORE", s.State) // a container has nothing to close
	return func(ctx context.Context) (string, error) {
		if err := checkOwner(ctx, blobs); err != nil {
			return "", err
		}
		return inspectStore(blobs)(ctx)
	}, err
}
