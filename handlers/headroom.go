package handlers

import (
	"context"
	"errors"
	"slices"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers/supplystore"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/supply"
)

// The stored book has only the pools that we scale. This file reads the quota for any pool, and stores nothing.

// LookOnce is a sweep and its overview, for a process that makes no second one. It tells at once of an autoscaler's
// target that differs, and has the quota of every scale set, whoever scales it. After an error it has what was found.
func (r *Reconciler) LookOnce(ctx context.Context) (api.Overview, error) {
	once := *r
	once.looksOnce = true
	sweepErr := once.Sweep(ctx)
	overview, err := r.Pools(ctx, "")
	if err == nil && slices.ContainsFunc(overview.Preview().Pools, func(p api.Pool) bool { return !p.Scalable && pool.IsScaleSet(p.Resource) }) {
		err = r.addHeadroom(ctx, &overview)
	}
	return overview, errors.Join(sweepErr, err)
}

func (r *Reconciler) addHeadroom(ctx context.Context, overview *api.Overview) error {
	records, err := r.readRecords(ctx)
	if err != nil {
		return err
	}
	env := r.env()
	status, _ := r.readStatus(ctx) // the sweep has told of a failure
	var holdings []supply.Holding
	for _, rec := range records {
		bounds, _ := pool.BoundsOf(env.Policy, rec.Set)
		if group, named := status.Groups[rec.ID.Name()]; named && !status.Stale(env.Now) {
			bounds.Max = group.Max
		} else if agent := rec.Set.Agent; agent.Autoscaled && agent.MaxCount > 0 {
			bounds.Max = agent.MaxCount
		}
		if pool.IsScaleSet(rec.Set.Resource) {
			holdings = append(holdings, supplystore.UsageUpTo(rec, bounds.Max))
		}
	}
	book := supplystore.NewReader(r.deps.Compute, r.env).Read(ctx, holdings...)
	overview.Quotas = book.Quotas(env)
	if region, why := book.Unread(); why != "" && len(r.invoke().supply.Read(ctx).Notices()) == 0 {
		overview.Notes = append(overview.Notes, "the quota of "+region+" cannot be read: "+why)
	}
	return nil
}

const supplyJob = "supply"

func (in *invocation) readSupply(seen survey) job {
	return job{name: supplyJob, run: func(ctx context.Context, _ findings) (found findings, err error) {
		ours := seen.ids(func(set pool.Set) bool { return !set.Excluded })
		found.Notices, err = in.supply.Refresh(ctx, in.deps.Compute, func(id pool.ID) bool {
			_, listed := slices.BinarySearch(ours, string(id))
			return !listed && !seen.partial
		})
		return found, err
	}}
}
