package handlers

import (
	"context"
	"fmt"
	"time"

	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/remedy"
	"headcount.dev/headcount/internal/remedy/queue"
	"headcount.dev/headcount/internal/remedy/replace"
	"headcount.dev/headcount/internal/remedy/resend"
	"headcount.dev/headcount/internal/remedy/restore"
	"headcount.dev/headcount/internal/size"
)

// remedies lists the writes that headcount starts by itself, in the order in which a pass tries them.
// To add one, give it a package under internal/remedy and name it here.
func remedies() remedy.List {
	return remedy.List{resend.Remedy{}, replace.Remedy{}, queue.Remedy{}, restore.Remedy{}}
}

// bookRecheck schedules a recheck for whatever the pool or one of the remedies needs next.
func bookRecheck(rec *record.Record, env pool.Env) time.Time {
	return rec.BookRecheck(env, remedies().Waits(env, rec)...)
}

// try makes a remedy's request once. A request that only has to wait is not a failure.
func (p *pass) try(ctx context.Context, try remedy.Try) error {
	if _, err := p.scaler().scale(ctx, p.doc, request{Request: try.Request, once: true}); err != nil && !size.MayQueue(err) {
		return fmt.Errorf("remedy %s: %w", try.Remedy, err)
	}
	return nil
}
