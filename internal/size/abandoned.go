package size

import (
	"maps"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
)

// Abandoned are the creation errors that an autoscaler has stopped waiting for.
//
// When the autoscaler cannot delete a failed instance, it asks for a decrease. It then skips its loop for all pools until the
// target size moves. So these instances are left out of the size that it is told, and stay in the list so that it can still
// delete them.
//
// This is one autoscaler's view and not a fact about the pool, so it is not stored. The methods return a new value and never
// change the old one.
type Abandoned map[pool.Key]bool

// CreationFailed reports whether the autoscaler is shown the instance as a creation error.
func CreationFailed(i api.Instance) bool {
	return i.Phase == api.Failed && i.Error != nil
}

// With returns a copy of the set that has up to n more of the pool's creation errors.
func (a Abandoned) With(p api.Pool, n int) Abandoned {
	more := Abandoned{}
	maps.Copy(more, a)
	for _, instance := range p.Instances {
		if CreationFailed(instance) && len(more) < len(a)+n {
			more[pool.KeyOf(instance.ProviderID)] = true
		}
	}
	return more
}

// Still returns the abandoned instances that are still creation errors in a newer view of the pool.
func (a Abandoned) Still(p api.Pool) Abandoned {
	still := Abandoned{}
	for _, instance := range p.Instances {
		if CreationFailed(instance) && a[pool.KeyOf(instance.ProviderID)] {
			still[pool.KeyOf(instance.ProviderID)] = true
		}
	}
	return still
}

// Size is the size that the autoscaler is told.
func (a Abandoned) Size(p api.Pool) int {
	return p.ExpectedNodes - len(a)
}

// Minimum is the minimum that the autoscaler is told.
func (a Abandoned) Minimum(p api.Pool) int {
	return max(p.MinSize, p.ScaleDownFloor-len(a))
}

// Maximum is the maximum that the autoscaler is told.
func (a Abandoned) Maximum(p api.Pool) int {
	if p.LimitedBy == nil {
		return p.ReachableSize
	}
	return p.ReachableSize - len(a)
}

// Frozen raises a pool's scale-down floor to its size. It is for times when no delete could be carried out.
func Frozen(p api.Pool) api.Pool {
	if p.Scalable && p.ExpectedNodes > p.MinSize {
		p.ScaleDownFloor = p.ExpectedNodes
	}
	return p
}
