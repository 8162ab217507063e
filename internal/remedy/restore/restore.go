// Package restore is the remedy that sets an AKS agent pool's count back after a scale-up of ours has failed.
// It first deletes the creation errors, and then writes the number of instances that are left.
package restore

import (
	"time"

	"headcount.dev/headcount/internal/kind/aks"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/remedy"
	"headcount.dev/headcount/internal/size"
)

const (
	// rollbackTime lets Azure finish rolling back.
	rollbackTime = 30 * time.Second
	// cleanUpTime is how long creation errors are left to the autoscaler, which backs off only if it sees them.
	cleanUpTime = 5 * time.Minute
	// maxCleanUps is how many tries may go to the creation errors. AKS may be unable to delete them, and the count matters more.
	maxCleanUps = 2
)

// Remedy implements remedy.Remedy.
type Remedy struct{}

// Name implements remedy.Remedy.
func (Remedy) Name() string { return "restore" }

// Need implements remedy.Remedy.
func (Remedy) Need(env pool.Env, rec *record.Record) remedy.Need {
	excess := rec.Kinds.AKS.Excess
	if !due(rec.Snapshot(env), excess) {
		return remedy.Need{}
	}
	return remedy.Need{
		Requests: []record.Request{{Async: true, Deletes: true, Blocked: (*record.Record).BlocksResize, Decide: restore}},
		Since:    excess.Since, Delay: rollbackTime, Wait: rec.Throttle.Resize.Left(env.Now),
	}
}

// due reports whether a try is needed and safe. A try is never safe while the pool has deallocated VMs that AKS would delete at
// the next write of the count.
func due(s size.Snapshot, excess *aks.Excess) bool {
	if excess == nil || excess.Tries >= aks.MaxRestoreTries || len(aks.Doomed(s)) > 0 {
		return false
	}
	return size.MayShrink(s) && s.QueuedSince().IsZero() && size.ListIsComplete(s) &&
		(len(size.CreationErrors(s)) == 0 || s.Age(excess.Since) >= cleanUpTime)
}

func restore(f record.Fresh) (*size.Write, error) {
	excess := f.Record.Kinds.AKS.Excess
	if !due(f.Snapshot(), excess) {
		return nil, nil
	}
	excess.Tries++
	if cleanUp := f.PlanCleanUp(); cleanUp.Writes() && excess.Tries <= maxCleanUps {
		return f.Adopt(cleanUp, nil)
	}
	return f.Adopt(f.PlanRestore(), nil)
}
