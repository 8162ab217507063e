package sandbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"headcount.dev/headcount/handlers"
)

// Clock is virtual time. It moves only when told to.
type Clock struct {
	mu  sync.Mutex
	now time.Time
}

// Now implements handlers.Clock.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// Sleep implements handlers.Clock. It moves the clock forward, and returns at once.
func (c *Clock) Sleep(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(max(0, d))
}

// Queue holds rechecks until the clock reaches them.
type Queue struct {
	clock   *Clock
	mu      sync.Mutex
	waiting []waiting
}

type waiting struct {
	task handlers.Task
	at   time.Time
}

// Send implements handlers.Queue.
func (q *Queue) Send(_ context.Context, task handlers.Task, delay time.Duration) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, waiting{task, q.clock.Now().Add(delay)})
	slices.SortStableFunc(q.waiting, func(a, b waiting) int { return a.at.Compare(b.at) })
	return nil
}

// next takes out the first task, if it is due by the given time.
func (q *Queue) next(by time.Time) (waiting, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 || q.waiting[0].at.After(by) {
		return waiting{}, false
	}
	first := q.waiting[0]
	q.waiting = q.waiting[1:]
	return first, true
}
