package pool

import (
	"slices"
	"time"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/text"
)

const (
	// Half of Azure's tightest per-set read bucket, which holds 30 and refills 10 a minute.
	budgetBurst  = 15
	budgetRefill = 12 * time.Second
	// Reads that nothing prompted leave this much of the budget to those that an event did.
	budgetReserve = 5

	// ClaimTime is how long a reader or a scaling request may keep others waiting.
	ClaimTime = 15 * time.Second

	firstBackoff = 2 * time.Second
	lastBackoff  = 5 * time.Minute
	// lateTime is how late a queued recheck may be before it counts as lost.
	lateTime = time.Minute
	maxSeen  = 64
)

// Timer runs for a while from a start. Kept that way, it ends even if the clock that started it was wrong.
type Timer struct {
	From time.Time     `json:"from"`
	For  time.Duration `json:"for"`
}

// StartTimer returns a timer that starts now.
func StartTimer(now time.Time, d time.Duration) Timer {
	return Timer{From: now, For: d}
}

// Left is how long the timer still runs.
func (t Timer) Left(now time.Time) time.Duration {
	elapsed := now.Sub(t.From)
	if elapsed.Abs() >= t.For {
		return 0
	}
	return t.For - max(0, elapsed)
}

// Doubled is the next step of a back-off.
func (t Timer) Doubled(now time.Time) Timer {
	return StartTimer(now, min(max(2*t.For, firstBackoff), lastBackoff))
}

// Throttle is the error for a call that a running Retry-After forbids, or nil.
func (t Timer) Throttle(now time.Time) error {
	left := t.Left(now)
	if left == 0 {
		return nil
	}
	return &fault.Error{Kind: fault.Throttled, RetryAfter: left, Message: "the backend asked us to wait; try again in " + left.Round(time.Second).String()}
}

// Ticket orders readings without a clock: only the holder of the latest may store what it read.
type Ticket int64

// Schedule coalesces and rations the reads of one pool or group. It lives in the store, so it holds
// across invocations and processes.
type Schedule struct {
	Epoch     Ticket    `json:"epoch"`
	Wanted    bool      `json:"wanted,omitempty"`    // something happened that no reading has covered
	Claim     Timer     `json:"claim,omitzero"`      // a reading has begun and is not stored
	Exclusive bool      `json:"exclusive,omitempty"` // the claim is a scaling request's, and lasts through its write
	Hold      Timer     `json:"hold,omitzero"`       // the backend's Retry-After
	Backoff   Timer     `json:"backoff,omitzero"`
	Spent     float64   `json:"spent,omitempty"` // of the budget, as of SpentAt
	SpentAt   time.Time `json:"spentAt,omitzero"`
	Cost      int       `json:"cost,omitempty"`  // of the last reading
	Queued    time.Time `json:"queued,omitzero"` // when the recheck on the queue is due
	Seen      []string  `json:"seen,omitempty"`  // the last events that made a read wanted
	Fault     string    `json:"fault,omitempty"` // why the last reading failed
}

// Want notes that a read is needed, unless all of the given events have said so before.
// An event without a name is always new.
func (s *Schedule) Want(events ...string) {
	fresh := slices.DeleteFunc(slices.Clone(events), func(event string) bool { return slices.Contains(s.Seen, event) })
	if len(events) > 0 && len(fresh) == 0 {
		return
	}
	// While a read is wanted anyway, remembering more events would only cost a write for each.
	if !s.Wanted {
		s.Seen = last(append(s.Seen, slices.DeleteFunc(fresh, func(event string) bool { return event == "" })...), maxSeen)
	}
	s.Wanted = true
}

// Owed reports whether a read is wanted, or was begun and never stored.
func (s *Schedule) Owed() bool {
	return s.Wanted || s.Claim != Timer{}
}

// Locked reports whether a scaling request holds the pool.
func (s *Schedule) Locked(now time.Time) bool {
	return s.Exclusive && s.Claim.Left(now) > 0
}

// Wait is how long a background read must wait for the budget, the backend and other readers.
func (s *Schedule) Wait(now time.Time) time.Duration {
	limit := budgetBurst
	if !s.Owed() {
		limit -= budgetReserve
	}
	over := s.spent(now) + float64(min(max(s.Cost, 1), limit)-limit)
	return max(s.Hold.Left(now), s.Claim.Left(now), time.Duration(over*float64(budgetRefill)).Round(time.Millisecond))
}

func (s *Schedule) spent(now time.Time) float64 {
	return max(0, s.Spent-float64(max(0, now.Sub(s.SpentAt)))/float64(budgetRefill))
}

// Begin draws the ticket for a reading that starts now. The caller has checked that it may.
func (s *Schedule) Begin(now time.Time, exclusive bool) Ticket {
	s.Epoch++
	s.Wanted, s.Claim, s.Exclusive = false, StartTimer(now, ClaimTime), exclusive
	// Scaling requests pass the budget by. They slow background reads, but run up no debt.
	s.Spent, s.SpentAt = min(s.spent(now)+1, budgetBurst), now
	return s.Epoch
}

// Finish ends a reading that took cost calls, and reports whether it is still the latest.
func (s *Schedule) Finish(ticket Ticket, cost int) bool {
	if ticket != s.Epoch {
		return false
	}
	s.Spent, s.Cost, s.Fault, s.Hold = max(0, s.Spent+float64(cost-1)), cost, "", Timer{}
	if !s.Exclusive {
		s.Release(ticket)
	}
	return true
}

// Renew gives a scaling request the full time again, for its write.
func (s *Schedule) Renew(now time.Time) {
	s.Claim = StartTimer(now, ClaimTime)
}

// Release ends a claim.
func (s *Schedule) Release(ticket Ticket) {
	if ticket == s.Epoch {
		s.Epoch++
		s.Claim, s.Exclusive = Timer{}, false
	}
}

// Fail ends a reading that got no answer.
func (s *Schedule) Fail(now time.Time, ticket Ticket, err error) {
	s.Throttle(now, err)
	if ticket == s.Epoch {
		s.Release(ticket)
		s.Pace(now, s.Fault == "")
		s.Want()
		s.Note(now, err)
	}
}

// Throttle keeps the Retry-After of an error that has one.
func (s *Schedule) Throttle(now time.Time, err error) {
	if fault.Is(err, fault.Throttled) {
		s.Hold = StartTimer(now, fault.Of(err).RetryAfter)
	}
}

// Note keeps how a call went that needed no ticket.
func (s *Schedule) Note(now time.Time, err error) {
	if s.Fault = ""; err != nil {
		s.Fault = text.Clip(err.Error(), 400)
	}
	s.Throttle(now, err)
}

// Restart forgets the claim and the recheck of a process that has died.
func (s *Schedule) Restart() {
	if s.Queued = (time.Time{}); s.Owed() {
		s.Supersede()
	}
}

// Supersede voids any reading under way, and asks for a new one.
func (s *Schedule) Supersede() {
	s.Epoch++
	s.Wanted, s.Claim, s.Exclusive = true, Timer{}, false
}

// Pace sets the time to the next recheck: short after progress, and doubling while there is none.
func (s *Schedule) Pace(now time.Time, progress bool) {
	if progress {
		s.Backoff = Timer{}
	}
	s.Backoff = s.Backoff.Doubled(now)
}

// NextRead is the wait until a read is both due and allowed.
func (s *Schedule) NextRead(now time.Time) time.Duration {
	if s.Owed() && s.Fault == "" {
		return s.Wait(now)
	}
	return max(s.Wait(now), s.Backoff.Left(now))
}

// Queue notes a recheck after the given wait, and returns when it is due. It reports false if one
// that comes soon enough is on the queue already.
func (s *Schedule) Queue(now time.Time, wait time.Duration) (time.Time, bool) {
	due := now.Add(wait).Truncate(time.Millisecond)
	if s.Queued.After(now.Add(-lateTime)) && s.Queued.Before(due.Add(time.Second)) {
		return s.Queued, false
	}
	s.Queued = due
	return due, true
}

// Dequeue notes that the recheck for the given time has arrived, or never will.
func (s *Schedule) Dequeue(due time.Time) {
	if s.Queued.Equal(due) {
		s.Queued = time.Time{}
	}
}
