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

	// ClaimTime is how long a reader or a scaling request that has died keeps others waiting.
	ClaimTime = 15 * time.Second

	// lateTime is how late a queued recheck may be before it counts as lost.
	lateTime = time.Minute
	maxSeen  = 64
)

// Ticket orders readings without a clock: only the holder of the latest may store what it read.
type Ticket int64

// Schedule coalesces and rations the reads of one pool or group. It lives in the store, so it holds
// across invocations and processes.
type Schedule struct {
	Epoch     Ticket    `json:"epoch"`
	Wanted    bool      `json:"wanted,omitempty"`    // something happened that no reading has covered
	Urgent    bool      `json:"urgent,omitempty"`    // the next read may pass the budget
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
	if s.Urgent {
		over = 0
	}
	return max(s.Hold.Left(now), s.Claim.Left(now), time.Duration(over*float64(budgetRefill)).Round(time.Millisecond))
}

func (s *Schedule) spent(now time.Time) float64 {
	return max(0, s.Spent-float64(max(0, now.Sub(s.SpentAt)))/float64(budgetRefill))
}

// Begin draws the ticket for a reading that starts now. The caller has checked that it may.
func (s *Schedule) Begin(now time.Time, exclusive bool) Ticket {
	s.Epoch++
	s.Wanted, s.Urgent, s.Claim, s.Exclusive = false, false, StartTimer(now, ClaimTime), exclusive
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
	if s.Exclusive {
		s.Spent = min(s.Spent, budgetBurst)
	} else {
		s.Release(ticket)
	}
	return true
}

// Renew gives a claim the full time again.
func (s *Schedule) Renew(now time.Time, ticket Ticket) {
	if ticket == s.Epoch {
		s.Claim = StartTimer(now, ClaimTime)
	}
}

// Release ends a claim.
func (s *Schedule) Release(ticket Ticket) {
	if ticket == s.Epoch {
		s.Epoch++
		s.Claim, s.Exclusive = Timer{}, false
	}
}

// Fail ends a reading that took cost calls and got no answer.
func (s *Schedule) Fail(now time.Time, ticket Ticket, cost int, err error) {
	s.Spent, s.Cost = s.Spent+float64(max(0, cost-1)), max(s.Cost, cost)
	if fault.Is(err, fault.Throttled) && s.Cost > 1 {
		// Retry-After promises one call. Without room for all pages, each try would only empty the bucket again.
		s.Spent = max(s.Spent, budgetBurst)
	}
	s.Hold.Obey(now, err)
	if ticket == s.Epoch {
		s.Release(ticket)
		s.Pace(now, s.Fault == "")
		s.Want()
		s.Note(now, err)
	}
}

// Note keeps how a call went that needed no ticket.
func (s *Schedule) Note(now time.Time, err error) {
	if s.Fault = ""; err != nil {
		s.Fault = text.Clip(err.Error(), 400)
	}
	s.Hold.Obey(now, err)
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
	if s.Urgent || (s.Owed() && s.Fault == "") {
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
