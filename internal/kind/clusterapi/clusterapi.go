// Package clusterapi is the kind of pool that is a MachineSet or a MachineDeployment.
// Its controller makes the Machines match the replicas exactly.
package clusterapi

import (
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

// stallTime is how long the controller may take to create a Machine. It usually takes seconds.
const stallTime = 2 * time.Minute

// Kind implements size.Kind, and is stored in the pool's record.
type Kind struct {
	size.Defaults
	OwedSince time.Time `json:"owedSince,omitzero"` // set while the controller has Machines to create
}

// Traits implements size.Kind.
func (*Kind) Traits(set pool.Set) size.Traits {
	return size.Traits{Replaces: true, Actor: api.ActorClusterAPI, ETag: set.ETag, Manager: set.Manager}
}

// AfterReading implements size.Kind.
func (k *Kind) AfterReading(s size.Snapshot) {
	switch {
	case !size.AwaitsController(s):
		k.OwedSince = time.Time{}
	case k.OwedSince.IsZero():
		k.OwedSince = s.Now
	}
}

// Stalled reports whether the controller has had Machines to create for longer than that should take.
func (k *Kind) Stalled(env pool.Env) bool {
	return !k.OwedSince.IsZero() && env.Age(k.OwedSince) > stallTime
}
