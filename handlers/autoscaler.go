package handlers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers/supplystore"
	"headcount.dev/headcount/internal/autoscaler"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/seq"
)

// Where another autoscaler scales the sets, each sweep holds its status against the ledger. Only trouble
// is stored, so while the two agree this costs one read of a ConfigMap and no write.

const (
	autoscalerJob = "autoscaler"
	// quotaLeftTime is how long the quota that explains a back-off is kept.
	quotaLeftTime = 10 * time.Minute
)

// comparison is what the job remembers.
type comparison struct {
	Drifts     map[pool.ID]autoscaler.Drift `json:"drifts,omitempty"`
	QuotasLeft map[pool.ID]string           `json:"quotasLeft,omitempty"` // for each pool in back-off
	QuotaRead  pool.Timer                   `json:"quotaRead,omitzero"`
}

func (r *Reconciler) comparesAutoscaler() bool {
	return r.deps.Cluster != nil && r.config.AutoscalerStatus != ""
}

// readStatus fails with api.NotFound if there is none to read.
func (r *Reconciler) readStatus(ctx context.Context) (autoscaler.Status, error) {
	if !r.comparesAutoscaler() {
		return autoscaler.Status{}, fault.New(fault.NotFound, "no autoscaler's status is read")
	}
	namespace, name, _ := strings.Cut(r.config.AutoscalerStatus, "/")
	return r.deps.Cluster.AutoscalerStatus(ctx, namespace, name)
}

// compareAutoscaler is the job. It needs every group's list, so only a sweep runs it. Without a current status it finds nothing.
func (in *invocation) compareAutoscaler(seen survey) job {
	return job{name: autoscalerJob, run: func(ctx context.Context, last findings) (found findings, _ error) {
		sets := in.scaledByOthers(seen)
		if clusterAnswers := in.censusErr == nil; len(sets) == 0 || !clusterAnswers {
			return found, nil
		}
		status, err := in.readStatus(ctx)
		note := func(format string, args ...any) {
			found.Notes = append(found.Notes, fmt.Sprintf("the autoscaler's status is not compared with Azure: "+format, args...))
		}
		switch {
		case fault.Is(err, fault.Rejected) && slices.ContainsFunc(sets, pool.MadeByAKS):
			note("headcount may not get ConfigMap %s; allow that, or set HEADCOUNT_AUTOSCALER_STATUS=off", in.config.AutoscalerStatus)
		case fault.Is(err, fault.Invalid):
			note("ConfigMap %s: %v", in.config.AutoscalerStatus, err)
		case err != nil:
			in.postpone(fault.Ignore(fault.Ignore(err, fault.NotFound), fault.Rejected))
		}
		sets = seq.Filter(sets, func(set pool.Set) bool { _, named := status.Groups[set.ID.Name()]; return named })
		if len(sets) > 0 && status.Stale(in.env().Now) {
			note("it was last written at %s, so that autoscaler may have stopped", status.At.Format(time.RFC3339))
			return found, nil
		}
		// The status gives no resource group.
		sets = seq.Filter(sets, func(set pool.Set) bool {
			namesakes := seen.ids(func(other pool.Set) bool {
				return isScaleSet(other) && !other.Excluded && other.ID.Name() == set.ID.Name()
			})
			if len(namesakes) > 1 && namesakes[0] == string(set.ID) {
				note("its group %s could be any of %s", set.ID.Name(), strings.Join(namesakes, ", "))
			}
			return len(namesakes) == 1
		})
		return found, in.compare(ctx, status, sets, seen, last.Comparison, &found)
	}}
}

// scaledByOthers lists the scale sets that we do not scale, each once and as it was listed.
func (r *Reconciler) scaledByOthers(seen survey) []pool.Set {
	policy := r.env().Policy
	sets := seq.Filter(seen.sets, func(set pool.Set) bool {
		_, err := pool.BoundsOf(policy, set)
		return isScaleSet(set) && !set.Excluded && (!policy.Scaling || set.Manager != "" || err != nil)
	})
	slices.SortStableFunc(sets, func(a, b pool.Set) int { return strings.Compare(string(a.ID), string(b.ID)) })
	return slices.CompactFunc(sets, func(a, b pool.Set) bool { return a.ID == b.ID })
}

func (in *invocation) compare(ctx context.Context, status autoscaler.Status, sets []pool.Set, seen survey, last comparison, found *findings) error {
	env, quotas := in.env(), supplystore.NewReader(in.deps.Compute, in.env)
	next := comparison{Drifts: map[pool.ID]autoscaler.Drift{}, QuotasLeft: map[pool.ID]string{}}
	if last.QuotaRead.Left(env.Now) == 0 {
		last.QuotasLeft, last.QuotaRead = nil, pool.StartTimer(env.Now, quotaLeftTime)
	}
	for _, set := range sets {
		group := status.Groups[set.ID.Name()]
		// A capacity that this sweep could not read proves as little as an old status.
		suspect := set.Capacity != nil && *set.Capacity != group.Target && slices.Contains(seen.groups, set.ID.Group())
		if !suspect && !group.BackedOff {
			continue
		}
		rec, err := ledger.Read[record.Record](ctx, in.deps.Store, poolPrefix+string(set.ID))
		switch {
		case fault.Is(err, fault.NotFound) || ledger.Unreadable(err) || (err == nil && !rec.Visible()):
			continue
		case err != nil:
			return err
		}
		if suspect && autoscaler.Differs(env, group, rec) {
			drift := last.Drifts[set.ID].Follow(status.At, group)
			if next.Drifts[set.ID] = drift; drift.Lasted(status.At) || in.looksOnce {
				found.Notices = append(found.Notices, drift.Notice(rec, drift.Lasted(status.At)))
			}
		}
		if group.BackedOff {
			left, known := last.QuotasLeft[set.ID]
			if !known {
				holding := supplystore.UsageUpTo(rec, group.Max)
				left = autoscaler.QuotaLeft(quotas.Read(ctx, holding).Quotas(env), holding.Max-holding.Held)
			}
			next.QuotasLeft[set.ID], next.QuotaRead = left, last.QuotaRead
			found.Notices = append(found.Notices, autoscaler.BackoffNotice(env, group, rec, left))
		}
	}
	if len(next.Drifts)+len(next.QuotasLeft) > 0 {
		found.Comparison = next
	}
	return nil
}

// withAutoscalerTrouble gives a pool the warnings that the job has for it.
func withAutoscalerTrouble(view api.Pool, notices []api.Notice) api.Pool {
	for _, notice := range notices {
		if notice.Name == string(view.ID) {
			view.Warnings, view.AutoscalerTrouble = append(view.Warnings, notice.Message), append(view.AutoscalerTrouble, notice.Reason)
		}
	}
	return view
}

// readAutoscalerTrouble is for the view of one pool, which does without if the store fails.
func (r *Reconciler) readAutoscalerTrouble(ctx context.Context, view api.Pool) []api.Notice {
	if r.comparesAutoscaler() && (!view.Scalable || view.DryRun) {
		if state, err := ledger.Read[jobState](ctx, r.deps.Store, jobPrefix+autoscalerJob); err == nil {
			return state.Notices
		}
	}
	return nil
}
