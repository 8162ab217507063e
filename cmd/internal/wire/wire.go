// Package wire builds the adapters that the settings ask for. Building one makes no call.
package wire

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"headcount.dev/headcount/adapters/aks"
	"headcount.dev/headcount/adapters/azure"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/loopback"
	"headcount.dev/headcount/internal/settings"
)

// Wiring builds the adapters of one process, which share a credential.
type Wiring struct {
	log   *slog.Logger
	cloud cloud.Configuration
	chain func() (*azidentity.DefaultAzureCredential, error)
}

// New returns a Wiring.
func New(log *slog.Logger, name settings.Cloud) *Wiring {
	c := cloudOf(name)
	return &Wiring{log: log, cloud: c, chain: sync.OnceValues(func() (*azidentity.DefaultAzureCredential, error) {
		return azidentity.NewDefaultAzureCredential(chainOptions(c))
	})}
}

// credential is nil for a loopback endpoint, or one that has a key: then no chain is ever built.
func (w *Wiring) credential(endpoint, key string) (azcore.TokenCredential, error) {
	if key != "" || loopback.URL(endpoint) {
		return nil, nil
	}
	chain, err := w.chain()
	if err != nil {
		return nil, fmt.Errorf("building the Azure credential: %w", err)
	}
	return chain, nil
}

// Sources connects the sources of truth. The caller adds the store, the queue and the observer.
func (w *Wiring) Sources(scope settings.Azure, rules settings.Rules, kubernetes Kubernetes, onCall func(method string, status int)) (jobs.Deps, error) {
	if scope.Unused() {
		return w.clusterAPIAlone(kubernetes)
	}
	sets, pools, err := w.azureBackends(scope, rules, onCall)
	if err != nil {
		return jobs.Deps{}, err
	}
	deps := jobs.Deps{Deps: handlers.Deps{Backends: []handlers.Backend{sets}, Compute: sets, Clock: wallClock{}, Log: w.log}}
	if pools != nil {
		deps.Backends[0], deps.AKSCluster = pools, pools
	}
	if kubernetes.Nodes == nil {
		w.log.Warn("there is no cluster to talk to: no Node is annotated, and no instance is reported as a creation error")
		return deps, nil
	}
	deps.Cluster, deps.Statuses, deps.KubeletConfigs = kubernetes.Nodes, kubernetes.Nodes, kubernetes.kubeletConfigs
	deps.Backends = []handlers.Backend{kubernetes.machines.Shadow(deps.Backends[0]), kubernetes.machines}
	return deps, nil
}

// clusterAPIAlone has no VMs to read, so the settings refuse the jobs that would.
func (w *Wiring) clusterAPIAlone(kubernetes Kubernetes) (jobs.Deps, error) {
	if kubernetes.Nodes == nil {
		return jobs.Deps{}, settings.Wrong("KUBECONFIG", "without Azure all pools are Cluster API's, and there is no cluster; run in one, or name one")
	}
	return jobs.Deps{Deps: handlers.Deps{
		Backends: []handlers.Backend{kubernetes.machines}, Cluster: kubernetes.Nodes,
		Clock: wallClock{}, Log: w.log,
	}, Statuses: kubernetes.Nodes, KubeletConfigs: kubernetes.kubeletConfigs}, nil
}

// azureBackends connects the scale sets and, if an AKS cluster is named, its agent pools. Without one, pools is nil.
func (w *Wiring) azureBackends(scope settings.Azure, rules settings.Rules, onCall func(method string, status int)) (sets *azure.Backend, pools *aks.Backend, err error) {
	options := w.azureOptions(scope, rules)
	options.OnCall = onCall
	if options.Credential, err = w.credential(scope.ARMEndpoint, ""); err != nil {
		return nil, nil, err
	}
	if sets, err = azure.New(options); err != nil || rules.AKSCluster.Name == "" {
		return sets, nil, err
	}
	pools, err = aks.New(sets, options, rules.AKSCluster.Cluster)
	return sets, pools, err
}

func (w *Wiring) azureOptions(scope settings.Azure, rules settings.Rules) azure.Options {
	return azure.Options{
		Subscription: scope.SubscriptionID, Groups: scope.ResourceGroups, DiscoveryTags: rules.DiscoveryTags.Filter,
		ScaleAKSPools: rules.ScaleAKSPools, ScaleCAPZSets: rules.ScaleCAPZSets,
		Cloud: w.cloud, Endpoint: scope.ARMEndpoint,
	}
}

type wallClock struct{}

func (wallClock) Now() time.Time        { return time.Now() }
func (wallClock) Sleep(d time.Duration) { time.Sleep(d) }
