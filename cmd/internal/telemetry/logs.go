package telemetry

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/reason"
)

// Logs writes what the metrics would show as log lines, because Prometheus cannot scrape a Functions app.
type Logs struct {
	Log *slog.Logger
}

// Received implements handlers.Observer.
func (l Logs) Received(outcome handlers.Outcome, lag time.Duration) {
	l.Log.Info("event", slog.String("outcome", string(outcome)), slog.Float64("lagSeconds", lag.Seconds()))
}

// Changed implements handlers.Observer. The handlers log each change themselves.
func (Logs) Changed(handlers.Change) {}

// Called logs a request to Azure.
func (l Logs) Called(method string, status int) {
	l.Log.Info("azure", slog.String("method", method), slog.Int("status", status))
}

// Logged is a Reconciler that logs each pool's figures after a sweep.
type Logged struct {
	*handlers.Reconciler
	Log *slog.Logger
}

// Sweep sweeps, and then logs the pools. It logs "swept" only for a sweep that succeeded, and leaves a failure for its caller to log.
func (l Logged) Sweep(ctx context.Context) error {
	sweepErr := l.Reconciler.Sweep(ctx)
	overview, err := l.Pools(ctx, "")
	if err != nil {
		l.Log.LogAttrs(ctx, slog.LevelWarn, "pools not logged", slog.String("error", err.Error()))
	}
	if sweepErr == nil {
		l.Log.LogAttrs(ctx, slog.LevelInfo, "swept", slog.Int("pools", len(overview.Pools)), slog.Bool("incomplete", overview.Incomplete || err != nil),
			slog.Bool("autoscalerSilent", reasonsOfNotices(overview)[reason.AutoscalerSilent] > 0))
	}
	for _, v := range overview.Pools {
		attrs := []slog.Attr{
			slog.String("pool", string(v.ID)), slog.Int("targetSize", v.TargetSize), slog.Int("observedCapacity", v.ObservedCapacity),
			slog.Int("expectedNodes", v.ExpectedNodes), slog.Int("ageSeconds", v.AgeSeconds), slog.Int("warnings", len(v.Problems)),
			slog.Int("outboxDepth", v.OutboxDepth), slog.Int("droppedEvents", v.DroppedEvents), slog.Int("reachableSize", v.ReachableSize),
		}
		if len(v.Problems) > 0 {
			attrs = append(attrs, slog.String("problems", strings.Join(slices.Sorted(maps.Keys(reasonsOf(v))), ",")))
		}
		if v.LimitedBy != nil {
			attrs = append(attrs, slog.String("limitedBy", string(v.LimitedBy.Reason)))
		}
		if v.ScaleUpError != nil {
			attrs = append(attrs, slog.String("scaleUpError", codeLabel(v.ScaleUpError)))
		}
		counts := v.CountPhases()
		for _, phase := range pool.Phases() {
			attrs = append(attrs, slog.Int(strings.ToLower(string(phase)), counts[phase]))
		}
		l.Log.LogAttrs(ctx, slog.LevelInfo, "pool", attrs...)
	}
	return sweepErr
}
