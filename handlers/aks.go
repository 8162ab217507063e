package handlers

import (
	"context"
	"errors"
	"fmt"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/size"
)

// aksJob keeps the notices about the AKS cluster. It goes by what a sweep's lists have read, so only a sweep runs it.
const aksJob = "aks"

// AKS is the cluster whose agent pools a Backend joins to their sets.
type AKS interface {
	// Notices says what the last look at the cluster showed that no pool does. It reports false if there has been none.
	Notices() (notices []api.Notice, looked bool)
}

func (r *Reconciler) surveyAKS() job {
	return job{name: aksJob, run: func(_ context.Context, last findings) (findings, error) {
		if notices, looked := r.deps.AKS.Notices(); looked {
			return findings{Notices: notices}, nil
		}
		return last, nil
	}}
}

// restore brings AKS's count back after a scale-up of ours has failed.
func (r *Reconciler) restore(ctx context.Context, doc *document) error {
	_, err := r.scale(ctx, doc, request{
		deletes: true, patient: true, once: true, decide: record.Fresh.Restore, barred: (*record.Record).BarsResize,
	})
	if err == nil || size.MayQueue(err) {
		return nil // a later pass tries again
	}
	return errors.Join(fmt.Errorf("restoring the count after a failed scale-up: %w", err), r.update(ctx, doc, (*record.Record).PauseRestore))
}
