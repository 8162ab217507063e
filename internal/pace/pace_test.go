package pace

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
)

func start() time.Time { return time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC) }

func used(calls int) (b Bucket) {
	b.Take(start(), budgetRate(), calls)
	return b
}

func TestAdmit(t *testing.T) {
	now := start()
	minute := pool.StartTimer(now, time.Minute)
	for name, c := range map[string]struct {
		schedule Schedule
		changing bool
		want     string // the initials of the causes that are admitted; Q is a request, and P a patient one
	}{
		"at rest":                      {Schedule{}, false, "QP"},
		"changing":                     {Schedule{}, true, "RLQP"},
		"changing, backing off":        {Schedule{Backoff: minute}, true, "LQP"},
		"changing, only the reserve":   {Schedule{Budget: used(10)}, true, "QP"},
		"wanted":                       {Schedule{Wanted: true, Backoff: minute}, false, "ERLSQP"},
		"wanted, only the reserve":     {Schedule{Wanted: true, Budget: used(14)}, false, "ERLSQP"},
		"wanted, no budget":            {Schedule{Wanted: true, Budget: used(15)}, false, "SQP"},
		"wanted, too many pages":       {Schedule{Wanted: true, Budget: used(6), Cost: 10}, false, "SQP"},
		"urgent, no budget":            {Schedule{Wanted: true, Urgent: true, Budget: used(15)}, false, "ERLSQP"},
		"wanted, after a failure":      {Schedule{Wanted: true, Fault: "no", Backoff: minute}, false, "ELSQP"},
		"throttled":                    {Schedule{Wanted: true, Urgent: true, RetryAfter: RetryAfter{minute}}, true, ""},
		"someone reads":                {Schedule{Wanted: true, Term: minute}, true, "SQP"},
		"someone reads many pages":     {Schedule{Term: minute, Cost: 2}, true, "SQ"},
		"someone scales":               {Schedule{Term: minute, ForRequest: true}, true, "S"},
		"the holder of the lease died": {Schedule{Term: pool.StartTimer(now.Add(-LeaseTime), LeaseTime), ForRequest: true}, false, "ERLSQP"},
	} {
		got := ""
		for cause, initial := range "ERLSQP" {
			if Admit(c.schedule, Cause(cause), c.changing, now) {
				got += string(initial)
			}
		}
		if got != c.want {
			t.Errorf("%s: admitted %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyTheLatestLeaseMayStore(t *testing.T) {
	now := start()
	for name, c := range map[string]struct {
		meanwhile func(*Schedule, Lease)
		want      bool
	}{
		"nothing":          {func(*Schedule, Lease) {}, true},
		"an event":         {func(s *Schedule, _ Lease) { s.Want("e") }, true},
		"a renewal":        {func(s *Schedule, l Lease) { s.Renew(now, l) }, true},
		"a stale release":  {func(s *Schedule, l Lease) { s.Release(l - 1) }, true},
		"a stale failure":  {func(s *Schedule, l Lease) { s.Fail(now, l-1, 1, errors.New("late")) }, true},
		"a request":        {func(s *Schedule, _ Lease) { s.Acquire(now, Request) }, false},
		"a write's answer": {func(s *Schedule, _ Lease) { s.Revoke() }, false},
		"a restart":        {func(s *Schedule, _ Lease) { s.Restart() }, false},
	} {
		s := Schedule{Latest: 7}
		lease := s.Acquire(now, Event)
		c.meanwhile(&s, lease)
		if got := s.Finish(lease, 1); got != c.want {
			t.Errorf("after %s: stored %t", name, got)
		}
	}
}

func TestACopyOfAnEventAsksForNoRead(t *testing.T) {
	for name, c := range map[string]struct {
		events []string
		want   bool
	}{"a copy": {[]string{"a"}, false}, "a copy and news": {[]string{"a", "b"}, true}, "no ID": {[]string{""}, true}, "no event": {nil, true}} {
		var s Schedule
		s.Want("a", "")
		s.Finish(s.Acquire(start(), Event), 1)
		if s.Want(c.events...); s.NeedsRead() != c.want {
			t.Errorf("%s: got %+v", name, s)
		}
	}
}

func TestAFailedReadIsTriedAgainLater(t *testing.T) {
	throttled := &fault.Error{Kind: fault.Throttled, RetryAfter: 30 * time.Second}
	for name, c := range map[string]struct {
		err          error
		times, pages int
		want         time.Duration
	}{
		"once":                  {errors.New("down"), 1, 1, 2 * time.Second},
		"three times":           {errors.New("down"), 3, 1, 8 * time.Second},
		"for long":              {errors.New("down"), 12, 1, 5 * time.Minute},
		"throttled":             {throttled, 1, 1, 30 * time.Second},
		"throttled, many pages": {throttled, 1, 10, time.Minute},
	} {
		var s Schedule
		for range c.times {
			s.Fail(start(), s.Acquire(start(), Event), c.pages, c.err)
		}
		if got := s.NextRead(start()); got != c.want || !s.NeedsRead() {
			t.Errorf("%s: the next read is in %s, want %s", name, got, c.want)
		}
	}
}

func TestBook(t *testing.T) {
	now := start()
	for name, c := range map[string]struct {
		booked time.Time
		want   bool
	}{
		"none is booked":   {time.Time{}, true},
		"an earlier one":   {now.Add(time.Second), false},
		"a later one":      {now.Add(time.Minute), true},
		"one that is late": {now.Add(-time.Second), false},
		"one that is lost": {now.Add(-2 * time.Minute), true},
	} {
		s := Schedule{Booked: c.booked}
		if got := s.Book(now, 10*time.Second); got.Equal(now.Add(10*time.Second)) != c.want || got.IsZero() == c.want {
			t.Errorf("%s: booked %s", name, got)
		}
	}
}

func TestEventsShareOneChainOfRetries(t *testing.T) {
	var s Schedule
	if due := s.Retry(start(), Sweep); !due.IsZero() {
		t.Errorf("a sweep booked %s", due)
	}
	due := s.Retry(start(), Event)
	if second := s.Retry(start(), Event); !second.IsZero() {
		t.Errorf("a second event booked %s", second)
	}
	var waits []time.Duration
	for now := start(); !due.IsZero() && len(waits) < 10; due = s.Retry(now, Recheck) {
		waits, now = append(waits, due.Sub(now)), due
		s.Unbook(due)
	}
	if fmt.Sprint(waits) != "[2s 4s 8s 16s 32s]" {
		t.Errorf("the waits were %v", waits)
	}
}

func TestPolls(t *testing.T) {
	for name, c := range map[string]struct {
		age          time.Duration
		last         pool.Progress
		want         time.Duration
		earlyOnEvent bool
	}{
		"new":         {0, pool.Progress{}, 2 * time.Second, true},
		"slow":        {5 * time.Minute, pool.Progress{}, 10 * time.Second, true},
		"stuck":       {time.Hour, pool.Progress{}, time.Minute, true},
		"with a hint": {0, pool.Progress{RetryAfter: 9 * time.Second}, 9 * time.Second, true},
		"throttled":   {0, pool.Progress{RetryAfter: 9 * time.Second, Throttled: true}, 9 * time.Second, false},
	} {
		now, o := start(), pool.Operation{At: start().Add(-c.age)}
		PollLater(&o, c.last, now)
		if MayPoll(o, false, now.Add(c.want-1)) || !MayPoll(o, false, now.Add(c.want)) || MayPoll(o, true, now) != c.earlyOnEvent {
			t.Errorf("%s: got %+v", name, o)
		}
	}
}

func TestBackgroundReadsStayWithinHalfOfTheBucket(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s Schedule
		now, calls, pages := start(), 0, rapid.IntRange(1, 10).Draw(t, "pages")
		for _, gap := range rapid.SliceOf(rapid.Int64Range(0, int64(20*time.Second))).Draw(t, "gaps") {
			now = now.Add(time.Duration(gap))
			if s.Want(); Admit(s, Event, false, now) {
				s.Finish(s.Acquire(now, Event), pages)
				calls += pages
			}
			if allowed := 15 + now.Sub(start()).Minutes()*5; float64(calls) > allowed+0.001 {
				t.Fatalf("%d calls in %s", calls, now.Sub(start()))
			}
		}
	})
}

func TestWhatAReadingIsCharged(t *testing.T) {
	now := start()
	for name, c := range map[string]struct {
		read func(*Schedule)
		want int
	}{
		"ten pages":              {func(s *Schedule) { s.Finish(s.Acquire(now, Event), 10) }, 20},
		"ten pages, thrown away": {func(s *Schedule) { l := s.Acquire(now, Event); s.Revoke(); s.Finish(l, 10) }, 20},
		"a request's ten pages":  {func(s *Schedule) { s.Finish(s.Acquire(now, Request), 10) }, 15},
		"only the set":           {func(s *Schedule) { s.SkipList(s.Acquire(now, Request), Schedule{}) }, 10},
	} {
		s := Schedule{Budget: used(10)}
		if c.read(&s); s.Budget != used(c.want) {
			t.Errorf("%s: the budget is %v, want %v calls used", name, s.Budget, c.want)
		}
	}
}

func TestNoListStartsThatTheBucketCannotFinish(t *testing.T) {
	now := start()
	for name, c := range map[string]struct {
		pages     int
		remaining *int
		want      time.Duration
	}{
		"Azure says there is room":   {10, new(10), 0},
		"others have used it up":     {10, new(4), 36 * time.Second},
		"Azure does not say":         {10, nil, time.Minute},
		"a pool without that bucket": {1, nil, 0},
	} {
		s := Schedule{Wanted: true, Urgent: true, Cost: c.pages}
		for range 40 {
			s.ChargeList(now, c.pages, c.remaining)
		}
		if got := s.Wait(now); got != c.want {
			t.Errorf("%s: the wait is %s, want %s", name, got, c.want)
		}
	}
}

func TestOnlyALongListWaitsForAWaveOfNodes(t *testing.T) {
	for pages, want := range map[int]time.Duration{1: 0, 10: 3 * time.Second} {
		s, later := Schedule{Cost: pages}, start().Add(2*time.Second)
		for _, now := range []time.Time{start(), later} {
			s.ExpectMore(now)
			s.Want()
		}
		if got := s.Wait(later); got != want {
			t.Errorf("%d pages wait another %s, want %s", pages, got, want)
		}
	}
}
