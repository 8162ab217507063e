// Package kind lists the kinds of pool. Each has a package below this one, with its rules and its stored state.
//
// To add a kind, implement size.Kind in a new package, and add it to States and to States.Of, which can recognise its pools by
// their Set.Resource. Then write an adapter that implements handlers.Backend, and connect it in cmd/internal/wire.
package kind

import (
	"headcount.dev/headcount/internal/kind/aks"
	"headcount.dev/headcount/internal/kind/clusterapi"
	"headcount.dev/headcount/internal/kind/scaleset"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

// States holds what each kind stores in a pool's record. Only the field of the pool's own kind is in use.
type States struct {
	ScaleSet   scaleset.Kind   `json:"-"`
	AKS        aks.Kind        `json:"aks,omitzero"`
	ClusterAPI clusterapi.Kind `json:"clusterAPI,omitzero"`
}

var _ size.Kinds = (*States)(nil)

// Of returns the kind of the pool that has this set.
func (k *States) Of(set pool.Set) size.Kind {
	switch {
	case set.AgentPool.Exists():
		return &k.AKS
	case set.Replaces:
		return &k.ClusterAPI
	default:
		return k.ScaleSet
	}
}

// Reset implements size.Kinds.
func (k *States) Reset() {
	*k = States{}
}
