package handlers

import (
	"context"
	"errors"
	"fmt"

	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/size"
)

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
