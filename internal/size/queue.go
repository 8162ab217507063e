package size

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

// A request that cannot be written now can be queued. It then counts toward the pool's size as if the backend had accepted it. A
// queued increase is stored only as its placeholders, in State.Queued, so several increases merge by themselves. A queued delete
// is a Delete whose stage is Queued.

const (
	// QueueTime is how long an increase may stay queued. It is shorter than the 15 minutes that the autoscaler waits for a new Node.
	QueueTime = 10 * time.Minute
	// askAgainTime is the Retry-After for a caller whose request cannot be queued. Most such waits are for a delete to end.
	askAgainTime = 15 * time.Second
)

// notNow marks an error whose cause will pass by itself.
type notNow struct{ error }

func (e notNow) Unwrap() error { return e.error }

// NotNow is the error for a request that may go through later.
func NotNow(format string, args ...any) error {
	return notNow{&fault.Error{Kind: fault.Unavailable, Message: fmt.Sprintf(format, args...), RetryAfter: askAgainTime}}
}

// MayQueue reports whether a request that met this error is worth queueing.
func MayQueue(err error) bool {
	_, later := errors.AsType[notNow](err)
	return later || fault.Is(err, fault.Conflict) || (fault.Is(err, fault.Throttled) && fault.Of(err).RetryAfter < QueueTime)
}

// QueueIncrease queues a request, unless it has taken effect before.
func QueueIncrease(s Snapshot, request Receipt) ([]Fact, error) {
	if done, err := s.Receipts.Done(request); done || err != nil {
		return nil, err
	}
	if err := s.CheckIncrease(request.Delta); err != nil {
		return nil, err
	}
	// If an earlier write for this request got no answer, the placeholders are tied to that write until we know whether it took
	// effect.
	var sent int64
	if n := slices.IndexFunc(s.Increases, func(i Increase) bool { return request.Key != "" && i.Request.Key == request.Key }); n >= 0 {
		sent, s.Increases[n].Queued = s.Increases[n].ID, true
	}
	for range min(request.Delta, maxPlaceholders-len(s.Queued)) {
		s.Queued = append(s.Queued, Placeholder{Serial: s.Next(s.Now), Increase: sent, QueuedAt: s.Now, AskedAt: s.Now})
	}
	s.Receipts.add(request)
	return []Fact{{Kind: IncreaseQueued, Count: request.Delta}}, nil
}

// Unsent counts the queued placeholders for which no write is under way.
func (s *State) Unsent() int {
	return seq.Count(s.Queued, s.unsent)
}

func (s *State) unsent(p Placeholder) bool {
	return !slices.ContainsFunc(s.Increases, func(i Increase) bool { return i.ID == p.Increase })
}

// PlanQueuedIncrease plans one write for all the unsent placeholders. Those that no longer fit in the pool fail, newest first.
func (f Fresh) PlanQueuedIncrease() (Plan, []Fact, error) {
	s := f.state
	if n := nextRepeat(s); n >= 0 {
		if plan, err := f.planRepeat(s.Increases[n]); err == nil && s.CheckIncrease(0) == nil {
			return plan, nil, nil
		}
	}
	bounds, err := s.writable()
	fits, why := 0, err
	if err == nil {
		fits, why = s.Unsent()+s.room(bounds), errors.New("the pool has reached its maximum meanwhile")
	}
	facts := FailQueuedBeyond(s, fits, pool.NewFailure("NoLongerPossible", why.Error()))
	if s.Unsent() == 0 {
		return Plan{}, facts, nil
	}
	plan, err := f.planWrite(Receipt{Delta: s.Unsent()}, s.room(bounds))
	if err == nil {
		plan.increase.Queued = true
	}
	return plan, facts, err
}

// FailQueuedBeyond keeps the oldest of the unsent placeholders, as many as fit, and fails the others.
func FailQueuedBeyond(s Snapshot, fits int, failure *api.Failure) []Fact {
	over := seq.Last(seq.Filter(s.Queued, s.unsent), max(0, s.Unsent()-fits))
	return failQueued(s, failure, func(p Placeholder) bool { return slices.Contains(over, p) })
}

// dequeue moves the matching placeholders out of the queue, and returns how many there were.
func dequeue(s Snapshot, failure *api.Failure, match func(Placeholder) bool) int {
	moved := seq.Filter(s.Queued, match)
	s.Queued = slices.DeleteFunc(s.Queued, match)
	for _, p := range moved {
		if failure == nil {
			p.QueuedAt = time.Time{}
		} else {
			p.Increase, p.Failure = 0, failure
		}
		s.Placeholders = append(s.Placeholders, p)
	}
	return len(moved)
}

// failQueued turns queued placeholders into creation errors, so that the autoscaler tries another pool.
func failQueued(s Snapshot, failure *api.Failure, match func(Placeholder) bool) []Fact {
	if n := dequeue(s, failure, match); n > 0 {
		return []Fact{{Kind: IncreaseFailed, Count: n, Failure: failure, Unasked: true}}
	}
	return nil
}

func sentIn(i Increase) func(Placeholder) bool {
	return func(p Placeholder) bool { return p.Increase == i.ID }
}

// QueuedSince is when the oldest queued request came. It is zero if there is none.
func (s *State) QueuedSince() time.Time {
	return earliest(queueTimes(s))
}

func queueTimes(s *State) (times []time.Time) {
	if len(s.Queued) > 0 {
		times = append(times, s.Queued[0].QueuedAt)
	}
	for _, d := range s.Deletes {
		if d.Stage == api.Queued {
			times = append(times, d.At)
		}
	}
	return times
}

// ExpireQueued gives up the requests that have been queued for too long.
func ExpireQueued(s Snapshot) []Fact {
	late := errors.New("it could not be sent within 10 minutes")
	facts := failQueued(s, pool.NewFailure("QueuedTooLong", late.Error()), func(p Placeholder) bool { return s.Age(p.QueuedAt) >= QueueTime })
	return append(facts, expireDeletes(s, late)...)
}

// OldestNotOverdue returns when the oldest request was queued, among those that have waited for less than QueueTime. It returns the
// zero time if there is no such request.
func OldestNotOverdue(s Snapshot) time.Time {
	return earliest(seq.Filter(queueTimes(s.State), func(at time.Time) bool { return s.Age(at) < QueueTime }))
}

func earliest(times []time.Time) time.Time {
	if len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}
