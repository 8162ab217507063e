// Package quota is the job that reads each region's VM sizes, reservations and quota into the supply.
package quota

import (
	"context"
	"slices"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/supplystore"
	"headcount.dev/headcount/internal/autoscaler"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/supply"
)

// Job keeps the stored supply current.
type Job struct {
	Azure supplystore.Source // It is nil if all pools are Cluster API's.
}

// Info implements handlers.Job. The job needs every group's list, so no event starts it.
func (Job) Info() handlers.JobInfo { return handlers.JobInfo{Name: "supply"} }

// Run implements handlers.Job.
func (j Job) Run(ctx context.Context, run *handlers.JobRun) (handlers.JobResult, error) {
	ours := run.Swept.IDs(func(set pool.Set) bool { return !set.Excluded })
	notices, err := run.Supply().Refresh(ctx, j.Azure, func(id pool.ID) bool {
		_, listed := slices.BinarySearch(ours, string(id))
		return !listed && !run.Swept.Partial
	})
	return handlers.JobResult{Notices: notices}, err
}

// AddUnscaled gives an overview the quota of every scale set, since the stored supply has only those that headcount scales. It
// stores nothing. The readStatus function, which may be nil, supplies the maximum sizes that another autoscaler uses.
func (j Job) AddUnscaled(ctx context.Context, run *handlers.JobRun, overview *api.Overview, readStatus func(context.Context) (autoscaler.Status, error)) error {
	if !slices.ContainsFunc(overview.Preview().Pools, func(p api.Pool) bool { return !p.Scalable && pool.IsScaleSet(p.Resource) }) {
		return nil
	}
	records, err := run.Records(ctx)
	if err != nil {
		return err
	}
	env := run.Env()
	var status autoscaler.Status
	if readStatus != nil {
		status, _ = readStatus(ctx) // The sweep has already reported a failure.
	}
	var usages []supply.PoolUsage
	for _, rec := range records {
		bounds, _ := pool.BoundsOf(env.Policy, rec.State.Set)
		if group, named := status.Groups[rec.State.ID.Name()]; named && !status.Stale(env.Now) {
			bounds.Max = group.Max
		} else if agent := rec.State.Set.AgentPool; agent.Autoscaled && agent.MaxCount > 0 {
			bounds.Max = agent.MaxCount
		}
		if pool.IsScaleSet(rec.State.Set.Resource) {
			usages = append(usages, supplystore.UsageUpTo(rec, bounds.Max))
		}
	}
	shared := supplystore.NewReader(j.Azure, run.Env).Read(ctx, usages...)
	overview.Quotas = shared.Quotas(env)
	if region, why := shared.Unread(); why != "" && len(run.Supply().Read(ctx).Notices()) == 0 {
		overview.Notes = append(overview.Notes, "the quota of "+region+" cannot be read: "+why)
	}
	return nil
}
