package sandbox

import (
	"context"

	"headcount.dev/headcount/events"
)

// Lose empties the queue, as a crash or a poisoned message would.
func (q *Queue) Lose() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = nil
}

// Heartbeat says what the agent does when it has told every change since it took this token.
func (s *Sandbox) Heartbeat(ctx context.Context, token string) error {
	return s.Tell(ctx, events.Change{Kind: events.Heartbeat, Name: token})
}

// InFlight reports whether anything in simulated Azure will still change as time passes.
func (s *Sandbox) InFlight() bool {
	_, ok := s.Azure.NextChange()
	return ok
}
