package pace

import "time"

// Cause is why someone wants to read.
type Cause int

// The causes.
const (
	Event        Cause = iota // something may have changed
	Recheck                   // a recheck has come back from the queue
	Listed                    // a sweep has found the pool in its group's list
	Sweep                     // a sweep is about to list the group, or run the job, in any case
	Request                   // a caller waits for the pool to be scaled
	AsyncRequest              // an asynchronous request, which is queued or can be
)

// Scales reports whether the cause is a scaling request.
func (c Cause) Scales() bool {
	return c == Request || c == AsyncRequest
}

// Admit decides whether a read may start now. The changing argument says that the last reading showed work in progress, such as
// VMs being created. That is worth another read even if no event asks for one.
func Admit(s Schedule, cause Cause, changing bool, now time.Time) bool {
	switch cause {
	case Event:
		return s.NeedsRead() && s.Wait(now) == 0
	case Recheck:
		return (s.NeedsRead() || changing) && s.NextRead(now) == 0
	case Listed:
		return (s.NeedsRead() || changing) && s.Wait(now) == 0
	case Sweep:
		// A sweep lists the group anyway, so that list may as well count as the read that was needed.
		return s.NeedsRead() && s.RetryAfter.Left(now) == 0
	case Request:
		// A request ignores the budget and interrupts a background read, but it waits for another request.
		return s.RetryAfter.Left(now) == 0 && !s.Scaling(now)
	case AsyncRequest:
		// An asynchronous request also waits for a list of many pages. If every request interrupted that list, a busy pool would never
		// be listed.
		return s.RetryAfter.Left(now) == 0 && !s.Scaling(now) && (s.Cost <= 1 || s.Term.Left(now) == 0)
	}
	return false
}
