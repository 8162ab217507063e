// Package scaleset is the kind of pool that headcount scales through Azure Compute itself.
package scaleset

import (
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

// Kind implements size.Kind. A scale set takes a write at any time, even while an earlier one is running.
type Kind struct{ size.Defaults }

// Traits implements size.Kind.
func (Kind) Traits(set pool.Set) size.Traits {
	return size.Traits{Paged: !set.Flexible, UsesQuota: true, Actor: api.ActorAzure, ETag: set.ETag, Manager: set.Manager}
}
