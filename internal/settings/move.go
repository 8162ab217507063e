package settings

import "errors"

// Move is the settings of the move-ledger command: how to reach the stores, and which cluster this is.
type Move struct {
	Cloud                   Cloud       `envconfig:"HEADCOUNT_CLOUD" default:"AzurePublic" desc:"AzurePublic, AzureUSGovernment or AzureChina"`
	StorageConnectionString string      `envconfig:"HEADCOUNT_STORAGE_CONNECTION_STRING" desc:"for the container, instead of the identity"`
	ClusterName             ClusterName `envconfig:"HEADCOUNT_CLUSTER_NAME" desc:"identifies the cluster if its API server cannot"`
	AKSCluster              AKSCluster  `envconfig:"HEADCOUNT_AKS_CLUSTER" desc:"resource ID of the AKS cluster, for the same purpose"`
	FormerCluster           string      `envconfig:"HEADCOUNT_FORMER_CLUSTER" desc:"ID of a cluster that this one replaces, whose ledger it may take over"`
}

func (Move) check() error { return nil }

// Of returns the settings that headcount would have on one of the two stores. Errors name the command's argument, FROM or TO.
func (s Move) Of(argument, store string) (Reconciler, error) {
	r := Reconciler{
		State: State{Store: store, StorageConnectionString: s.StorageConnectionString, FormerCluster: s.FormerCluster},
		Rules: Rules{ClusterName: s.ClusterName, AKSCluster: s.AKSCluster},
	}
	if wrong, ok := errors.AsType[*Error](r.State.check()); ok {
		return r, Wrong(argument, "%s", wrong.Problem)
	}
	return r, nil
}
