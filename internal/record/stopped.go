package record

import (
	"time"

	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/size"
)

const (
	// replacePause is how long deallocated instances are left alone after a delete has failed.
	replacePause = time.Minute
	// evictionTime is how long an eviction says something about the supply of spot VMs.
	evictionTime = 5 * time.Minute
)

// HasReplaceable reports whether a deallocated instance is to be deleted, and may be now.
func (r *Record) HasReplaceable(env pool.Env) bool {
	return r.ReplaceHold.Left(env.Now) == 0 && len(r.Replaceable(env)) > 0
}

// HoldReplacement notes that a delete has failed.
func (r *Record) HoldReplacement(env pool.Env) {
	if len(r.Replaceable(env)) > 0 {
		r.ReplaceHold = pool.StartTimer(env.Now, replacePause)
	}
}

// Replace deletes those of the chosen instances that are still deallocated, and still have no Ready Node.
func (f Fresh) Replace(chosen []pool.Instance) (*size.Write, error) {
	w, err := f.adopt(f.size.PlanReplacement(f.env, chosen))
	// One eviction proves little. After several, asking for their replacements would only cost the pods a failed try.
	if w != nil && f.record.newEvictions(f.env) > 1 {
		f.record.Growth.EvictedAt = f.env.Now
	}
	return w, err
}

// newEvictions counts the spot VMs that were deallocated lately, and have not been taken for a shortage yet.
func (r *Record) newEvictions(env pool.Env) int {
	return seq.Count(r.Instances, func(i pool.Instance) bool {
		return i.Deallocated && i.DeallocatedAt.After(r.Growth.EvictedAt) && env.Age(i.DeallocatedAt) < evictionTime
	})
}
