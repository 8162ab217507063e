// Package heartbeat tells the app that the agent has reported every change, so that sweeps need not list the Nodes.
package heartbeat

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/work"
)

const (
	interval = 30 * time.Second
	// pollInterval is how often a heartbeat that is due checks whether it can be sent.
	pollInterval = 50 * time.Millisecond
)

// Heart tracks the changes that have not reached the app yet. They may be delivered in any order, and several at once.
type Heart struct {
	// Calls says when the autoscaler last called, if the agent serves one. Set it before Run.
	Calls func() (since time.Time, called bool)

	mu          sync.Mutex
	token       string // A new token tells the app that it may have missed changes.
	seen        int    // how many changes there have been
	undelivered map[events.Change]span
}

// span has the sequence numbers of the first and the last undelivered occurrence of a change.
type span struct{ first, last int }

// New returns a Heart with a token of its own.
func New() *Heart {
	return &Heart{token: rand.Text(), undelivered: map[events.Change]span{}}
}

// Saw records a change. Call it before the change is queued for delivery.
func (h *Heart) Saw(change events.Change) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.seen++
	s, undelivered := h.undelivered[change]
	if s.last = h.seen; !undelivered {
		s.first = h.seen
	}
	h.undelivered[change] = s
}

// Delivering records that a delivery begins. Call the returned function if the delivery succeeds.
func (h *Heart) Delivering(batch []events.Change) (delivered func()) {
	began := h.count()
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, change := range batch {
			if s := h.undelivered[change]; s.last > began {
				h.undelivered[change] = span{first: max(s.first, began+1), last: s.last} // The app may have read the Node before it changed again.
			} else {
				delete(h.undelivered, change)
			}
		}
	}
}

// Dropped records that a change was given up. The new token makes the app list all Nodes, which covers every earlier change.
func (h *Heart) Dropped() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.token = rand.Text()
	clear(h.undelivered)
}

// Run sends a heartbeat at once and then at each interval, until ctx ends. Each waits until the Nodes are
// watched and all earlier changes are delivered. It does not wait for later ones, which may never stop coming.
func (h *Heart) Run(ctx context.Context, watching func() bool, send func(context.Context, []events.Change) error, log *slog.Logger) {
	await := func(done func() bool) bool {
		for ctx.Err() == nil && !done() {
			work.Sleep(ctx, pollInterval)
		}
		return ctx.Err() == nil
	}
	for await(watching) {
		earlier := h.count()
		if !await(func() bool { return !h.hasUndelivered(earlier) }) {
			return
		}
		if err := send(ctx, []events.Change{h.beat()}); err != nil && ctx.Err() == nil {
			log.LogAttrs(ctx, slog.LevelWarn, "heartbeat not delivered", slog.String("error", err.Error()))
		}
		work.Sleep(ctx, interval)
	}
}

func (h *Heart) count() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seen
}

// hasUndelivered reports whether one of the first count changes has not been delivered yet.
func (h *Heart) hasUndelivered(count int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.undelivered {
		if s.first <= count {
			return true
		}
	}
	return false
}

func (h *Heart) beat() events.Change {
	h.mu.Lock()
	defer h.mu.Unlock()
	beat := events.Change{Kind: events.Heartbeat, Name: h.token}
	if h.Calls != nil {
		beat.Autoscaler = events.NotCalling
		// Each call is reported in two heartbeats, in case one is lost.
		if at, called := h.Calls(); called && time.Since(at) <= 2*interval {
			beat.Autoscaler = events.Calling
		}
	}
	return beat
}
