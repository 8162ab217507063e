// Package pace decides when a pool, a group or a job may be read, and when to come back to it. All that it knows is in a
// Schedule, which is stored, so its limits hold across invocations and processes.
package pace

import (
	"slices"
	"time"

	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/text"
)

const (
	// lateTime is how late a queued recheck may be before it counts as lost.
	lateTime = time.Minute
	// lastRetry is the longest wait for a job's retry. After that the job is left to the sweep.
	lastRetry = 32 * time.Second
	// lingerTime is how long a list of many pages is put off after a Node has changed, in case more Nodes follow.
	lingerTime = 5 * time.Second
	maxSeen    = 64
)

// Paced gives a stored document a schedule. The documents of groups and jobs embed it, whereas a pool's record has its own
// field.
type Paced struct {
	Schedule Schedule `json:"schedule"`
}

// Pacing returns the schedule.
func (p *Paced) Pacing() *Schedule {
	return &p.Schedule
}

// Schedule decides when one pool, group or job is read. It merges many events into one read, and keeps the reads within a
// budget.
type Schedule struct {
	Latest     Lease      `json:"epoch"`               // goes up whenever a lease begins or ends
	Term       pool.Timer `json:"claim,omitzero"`      // set while that lease is held
	ForRequest bool       `json:"exclusive,omitempty"` // a scaling request holds it

	Budget Bucket `json:"budget,omitzero"` // the calls that background reads may make
	Lists  Bucket `json:"lists,omitzero"`  // our estimate of Azure's own bucket for lists
	Cost   int    `json:"cost,omitempty"`  // the calls that the last reading took, which is our guess for the next

	SetReads  Bucket `json:"setReads,omitzero"`   // background reads of the set itself, with or without its list
	SetWanted bool   `json:"setWanted,omitempty"` // an event has come since the set itself was last read

	Wanted     bool       `json:"wanted,omitempty"` // something has happened since the last reading began
	Urgent     bool       `json:"urgent,omitempty"` // the next read may ignore the budget
	Seen       []string   `json:"seen,omitempty"`   // the last events that made a read wanted
	Linger     pool.Timer `json:"linger,omitzero"`  // runs while that read waits for more Nodes to change
	ParentRead pool.Timer `json:"turn,omitzero"`    // set while that read has reserved a turn at AKS's rate limit, and runs until the turn comes
	RetryAfter RetryAfter `json:"hold,omitzero"`
	Backoff    pool.Timer `json:"backoff,omitzero"`
	Booked     time.Time  `json:"queued,omitzero"` // when the recheck on the queue is due
	Fault      string     `json:"fault,omitempty"` // why the last reading failed
}

// Want asks for a read, unless all of the given events are copies of earlier ones. An event without an ID is always new.
func (s *Schedule) Want(events ...string) {
	fresh := s.unseen(events)
	if len(events) > 0 && len(fresh) == 0 {
		return
	}
	// While a read is wanted anyway, remembering more events would only cost a write for each.
	if !s.Wanted {
		s.Seen = seq.Last(append(s.Seen, seq.Filter(fresh, func(event string) bool { return event != "" })...), maxSeen)
	}
	s.Wanted = true
}

func (s *Schedule) unseen(events []string) []string {
	return seq.Filter(events, func(event string) bool { return !slices.Contains(s.Seen, event) })
}

// ExpectMore is called before Want when Nodes have changed. Nodes come and go in waves, and the budget has room for only one
// list of many pages. So such a list waits a little, instead of starting at the first Node.
func (s *Schedule) ExpectMore(now time.Time) {
	if s.Cost > 1 && !s.NeedsRead() {
		s.Linger = pool.StartTimer(now, lingerTime)
	}
}

// NeedsRead reports whether a read is wanted, or was begun and never stored.
func (s *Schedule) NeedsRead() bool {
	return s.Wanted || s.Term != pool.Timer{}
}

// Wait is how long a background read must wait for our own budget, Azure's limit on lists, a Retry-After and the current lease.
func (s *Schedule) Wait(now time.Time) time.Duration {
	wait := max(s.RetryAfter.Left(now), s.Term.Left(now), s.UntilList(now, s.Cost))
	switch {
	case s.Urgent:
		return wait
	case s.NeedsRead():
		return max(wait, s.untilBudget(now, 0), s.SetReads.Wait(now, budgetRate(), 1), s.Linger.Left(now), s.ParentRead.Left(now))
	}
	return max(wait, s.untilBudget(now, budgetReserve), s.SetReads.Wait(now, budgetRate(), 1))
}

// NextRead is Wait, or the back-off if that is longer. A read that an event has asked for skips the back-off, unless reads are
// failing.
func (s *Schedule) NextRead(now time.Time) time.Duration {
	if s.Urgent || (s.NeedsRead() && s.Fault == "") {
		return s.Wait(now)
	}
	return max(s.Wait(now), s.Backoff.Left(now))
}

// BackOff doubles the time to the next recheck, or starts again from the shortest.
func (s *Schedule) BackOff(now time.Time, restart bool) {
	if restart {
		s.Backoff = pool.Timer{}
	}
	s.Backoff = Backoff(s.Backoff, now)
}

// Note remembers whether a call failed, and obeys its Retry-After.
func (s *Schedule) Note(now time.Time, err error) {
	if s.Fault = ""; err != nil {
		s.Fault = text.Clip(err.Error(), 400)
	}
	s.RetryAfter.Obey(now, err)
}

// Restart forgets the lease and the recheck of a process that has died.
func (s *Schedule) Restart() {
	if s.Booked = (time.Time{}); s.NeedsRead() {
		s.Revoke()
	}
}

// Book records a recheck after the given wait, and returns its time. The caller must then put the recheck on the queue, or call
// Unbook. The time is zero if a recheck that comes soon enough is recorded already.
func (s *Schedule) Book(now time.Time, wait time.Duration) time.Time {
	due := now.Add(wait)
	if s.Booked.After(now.Add(-lateTime)) && s.Booked.Before(due.Add(time.Second)) {
		return time.Time{}
	}
	s.Booked = due
	return due
}

// Unbook notes that the recheck for the given time has arrived, or never will.
func (s *Schedule) Unbook(due time.Time) {
	if s.Booked.Equal(due) {
		s.Booked = time.Time{}
	}
}

// Retry schedules another run of a job that has left work undone. An event starts a series of five tries, from 2 to 32 seconds
// apart, which replaces any earlier series. A sweep schedules none, since the next sweep will run the job anyway.
func (s *Schedule) Retry(now time.Time, cause Cause) time.Time {
	if cause == Sweep || (cause == Recheck && s.Backoff.For >= lastRetry) {
		return time.Time{}
	}
	s.BackOff(now, cause == Event)
	return s.Book(now, s.Backoff.For)
}
