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
	// pause is how often a heartbeat that is due asks whether it may go.
	pause = 50 * time.Millisecond
)

// Heart keeps count of the changes that the app is owed. They may be delivered in any order, and several at once.
type Heart struct {
	// Calls says when the autoscaler last called, if the agent serves one. Set it before Run.
	Calls func() (since time.Time, called bool)

	mu    sync.Mutex
	token string // a new one tells the app that changes may be missing
	seen  int    // how many changes there have been
	owed  map[events.Change]span
}

// span is the numbers of the first and the last time that a change was seen and not delivered.
type span struct{ first, last int }

// New returns a Heart with a token of its own.
func New() *Heart {
	return &Heart{token: rand.Text(), owed: map[events.Change]span{}}
}

// Saw takes in a change, before it is queued for delivery.
func (h *Heart) Saw(change events.Change) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.seen++
	s, owed := h.owed[change]
	if s.last = h.seen; !owed {
		s.first = h.seen
	}
	h.owed[change] = s
}

// Delivering takes in that a delivery begins. Call the result if it succeeds.
func (h *Heart) Delivering(batch []events.Change) (delivered func()) {
	began := h.count()
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, change := range batch {
			if s := h.owed[change]; s.last > began {
				h.owed[change] = span{first: max(s.first, began+1), last: s.last} // the app may have looked before the repeat
			} else {
				delete(h.owed, change)
			}
		}
	}
}

// Dropped takes in that a change was given up. The list that the new token prompts makes up for all before it.
func (h *Heart) Dropped() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.token = rand.Text()
	clear(h.owed)
}

// Run sends a heartbeat at once and then at each interval, until ctx ends. Each waits until the Nodes are
// watched and all earlier changes are delivered. It does not wait for later ones, which may never stop coming.
func (h *Heart) Run(ctx context.Context, watching func() bool, send func(context.Context, []events.Change) error, log *slog.Logger) {
	await := func(done func() bool) bool {
		for ctx.Err() == nil && !done() {
			work.Sleep(ctx, pause)
		}
		return ctx.Err() == nil
	}
	for await(watching) {
		earlier := h.count()
		if !await(func() bool { return !h.owes(earlier) }) {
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

// owes reports whether one of the first count changes has yet to be delivered.
func (h *Heart) owes(count int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.owed {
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
		// Two heartbeats tell of each call, so that one may be lost.
		if at, called := h.Calls(); called && time.Since(at) <= 2*interval {
			beat.Autoscaler = events.Calling
		}
	}
	return beat
}
