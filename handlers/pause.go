package handlers

import (
	"cmp"
	"context"
	"strings"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/text"
)

const (
	maxPause       = 30 * 24 * time.Hour
	maxPauseReason = 500
)

// Pause stops a pool's scaling for the given time, in one direction or, if that is empty, in both. A downward pause also stops
// the deletion of Nodes. It calls no backend, and works with scaling off. A write that is already on its way still goes ahead.
func (r *Reconciler) Pause(ctx context.Context, id pool.ID, direction api.Direction, length time.Duration, reason string, asked pool.Request) (api.Pool, error) {
	switch {
	case length <= 0 || length > maxPause:
		return api.Pool{}, fault.New(fault.Invalid, "a pause must last more than 0 and at most 720h, not %s", length)
	case len(reason) > maxPauseReason:
		return api.Pool{}, fault.New(fault.TooLarge, "the reason is longer than the limit of %d bytes", maxPauseReason)
	}
	return r.scaler().changePause(ctx, id, direction, asked, func(rec *record.Record, env pool.Env, direction api.Direction) {
		rec.Pause(env, direction, length, text.Printable(strings.TrimSpace(reason)))
	})
}

// Resume ends a pause early. A pool that has none is left as it is.
func (r *Reconciler) Resume(ctx context.Context, id pool.ID, direction api.Direction, asked pool.Request) (api.Pool, error) {
	return r.scaler().changePause(ctx, id, direction, asked, (*record.Record).Resume)
}

func (s scaler) changePause(ctx context.Context, id pool.ID, direction api.Direction, asked pool.Request, change func(*record.Record, pool.Env, api.Direction)) (api.Pool, error) {
	direction = cmp.Or(api.Direction(strings.ToLower(strings.TrimSpace(string(direction)))), api.Both)
	if direction != api.Up && direction != api.Down && direction != api.Both {
		return api.Pool{}, fault.New(fault.Invalid, "the direction must be up, down or all, not %q", text.Clip(string(direction), 40))
	}
	doc, err := s.openVisible(ctx, id)
	if err != nil {
		return api.Pool{}, err
	}
	if err := s.updateAs(ctx, doc, actorOf(asked), func(rec *record.Record, env pool.Env) { change(rec, env, direction) }); err != nil {
		return api.Pool{}, err
	}
	return s.answer(ctx, doc, nil)
}
