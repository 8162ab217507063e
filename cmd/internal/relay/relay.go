// Package relay gathers what the watches see into batches, and delivers them until it succeeds.
//
// It sends one batch at a time, so that a burst of changes makes few batches. If a delivery is slow,
// for example because one pool's backend hangs, the next batch starts without waiting for it.
package relay

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/work"
)

const (
	// MaxPending bounds memory while nothing can be delivered. Further changes are dropped, and the sweep makes up for them.
	MaxPending = 50_000
	maxBatch   = 1000
	// maxDeliveries bounds the batches under way, and so the load on a receiver that is slow for every pool.
	maxDeliveries = 8
	// linger lets a burst, such as a pool's Nodes joining, become one batch.
	linger = 100 * time.Millisecond
	// patience is how long a delivery keeps the next one waiting.
	patience = 400 * time.Millisecond
	// changeTime is added to patience for each change. A large batch is slow even when nothing hangs, and several at once take much memory.
	changeTime = 2 * time.Millisecond
	firstPause = 500 * time.Millisecond
	lastPause  = 30 * time.Second
)

// Relay holds the changes that wait, each once.
type Relay struct {
	deliver func(context.Context, []events.Change) error
	dropped func()
	log     *slog.Logger
	news    chan struct{} // a batch may have become ready

	mu      sync.Mutex
	backlog backlog
	pause   time.Duration // after the next failure
	resume  time.Time     // when the last pause ends
}

// New returns a Relay that calls dropped for each change that it has to give up. It calls both functions concurrently.
func New(deliver func(context.Context, []events.Change) error, dropped func(), log *slog.Logger) *Relay {
	return &Relay{deliver: deliver, dropped: dropped, log: log, news: make(chan struct{}, 1), backlog: newBacklog(), pause: firstPause}
}

// Add takes a change, and never blocks.
func (r *Relay) Add(change events.Change) {
	r.mu.Lock()
	room := r.backlog.size() < MaxPending || r.backlog.waits[change]
	if room {
		r.backlog.add(change)
	}
	r.mu.Unlock()
	if !room {
		r.dropped()
	}
	r.wake()
}

// Pending counts the changes that wait or are being delivered.
func (r *Relay) Pending() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.backlog.size()
}

// Run delivers until ctx ends, and then waits for the deliveries under way.
func (r *Relay) Run(ctx context.Context) {
	var deliveries sync.WaitGroup
	defer deliveries.Wait()
	for {
		b, ok := r.next(ctx)
		if !ok {
			return
		}
		awaited, done := context.WithTimeout(ctx, patience+time.Duration(len(b.changes))*changeTime)
		deliveries.Go(func() {
			defer done()
			r.send(ctx, b)
		})
		<-awaited.Done()
	}
}

// next waits for a batch. It reports false once ctx has ended.
func (r *Relay) next(ctx context.Context) (batch, bool) {
	for lingered := false; ctx.Err() == nil; {
		r.mu.Lock()
		ready, wait := r.backlog.ready(), time.Until(r.resume)
		if ready && wait <= 0 && lingered {
			defer r.mu.Unlock()
			return r.backlog.take(), true
		}
		r.mu.Unlock()
		if lingered = ready; ready {
			work.Sleep(ctx, max(wait, linger))
			continue
		}
		select {
		case <-ctx.Done():
		case <-r.news:
		}
	}
	return batch{}, false
}

func (r *Relay) send(ctx context.Context, b batch) {
	err := r.deliver(ctx, b.changes)
	hopeless := fault.Is(err, fault.Invalid) || fault.Is(err, fault.TooLarge)
	if hopeless {
		for range b.changes {
			r.dropped() // They are reported before they leave the backlog, so that they never look delivered.
		}
	}
	r.mu.Lock()
	r.backlog.finish(b, err != nil && !hopeless)
	if err == nil {
		r.pause = firstPause
	} else {
		r.resume = time.Now().Add(max(r.pause, min(fault.Of(err).RetryAfter, lastPause)))
		r.pause = min(2*r.pause, lastPause)
	}
	r.mu.Unlock()
	r.wake()
	if err != nil && ctx.Err() == nil {
		r.log.LogAttrs(ctx, slog.LevelWarn, "changes not delivered", slog.Int("pending", r.Pending()), slog.String("error", err.Error()))
	}
}

func (r *Relay) wake() {
	select {
	case r.news <- struct{}{}:
	default:
	}
}
