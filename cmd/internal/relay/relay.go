// Package relay gathers what the watches see into batches, and delivers them until it succeeds.
package relay

import (
	"context"
	"log/slog"
	"time"

	"k8s.io/client-go/util/workqueue"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/fault"
)

const (
	// MaxPending bounds memory while nothing can be delivered. The sweep repairs what is dropped past it.
	MaxPending = 50_000
	maxBatch   = 1000
	// linger lets a burst, such as a pool's Nodes joining, become one batch.
	linger     = 100 * time.Millisecond
	firstPause = 500 * time.Millisecond
	lastPause  = 30 * time.Second
)

// Relay holds the changes that wait, each once.
type Relay struct {
	queue   workqueue.TypedInterface[events.Change]
	deliver func(context.Context, []events.Change) error
	dropped func()
	log     *slog.Logger
}

// New returns a Relay that calls dropped for each change that it has to give up.
func New(deliver func(context.Context, []events.Change) error, dropped func(), log *slog.Logger) *Relay {
	return &Relay{queue: workqueue.NewTyped[events.Change](), deliver: deliver, dropped: dropped, log: log}
}

// Add takes a change, and never blocks.
func (r *Relay) Add(change events.Change) {
	if r.queue.Len() >= MaxPending {
		r.dropped()
		return
	}
	r.queue.Add(change)
}

// Pending counts the changes that wait.
func (r *Relay) Pending() int {
	return r.queue.Len()
}

// Run delivers until ctx ends.
func (r *Relay) Run(ctx context.Context) {
	defer context.AfterFunc(ctx, r.queue.ShutDown)()
	for pause := firstPause; ctx.Err() == nil; {
		batch := r.take(ctx)
		if len(batch) == 0 {
			return
		}
		err := r.deliver(ctx, batch)
		hopeless := fault.Is(err, fault.Invalid) || fault.Is(err, fault.TooLarge)
		for _, change := range batch {
			if hopeless {
				r.dropped()
			} else if err != nil {
				r.queue.Add(change) // to the back, so that a batch that keeps failing holds up no other
			}
			r.queue.Done(change)
		}
		if err == nil {
			pause = firstPause
		} else if ctx.Err() == nil {
			r.log.LogAttrs(ctx, slog.LevelWarn, "changes not delivered", slog.Int("pending", r.Pending()), slog.String("error", err.Error()))
			sleep(ctx, max(pause, min(fault.Of(err).RetryAfter, lastPause)))
			pause = min(2*pause, lastPause)
		}
	}
}

func (r *Relay) take(ctx context.Context) []events.Change {
	var batch []events.Change
	for len(batch) == 0 || (len(batch) < maxBatch && r.queue.Len() > 0) {
		change, stopped := r.queue.Get()
		if stopped {
			return nil
		}
		if batch = append(batch, change); len(batch) == 1 {
			sleep(ctx, linger)
		}
	}
	return batch
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
