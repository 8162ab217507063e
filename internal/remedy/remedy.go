// Package remedy defines the interface and the shared retry policy of the remedies, which are the writes that headcount starts
// by itself. Each remedy has a package below this one, and handlers/remedies.go lists them. No remedy does I/O.
//
// By default, the pass that finds a need makes the first try. The next comes 2 seconds later, and each try doubles that wait, up to
// 5 minutes, whether it succeeds or not. A new need starts again from the beginning.
//
// A remedy's request decides with one of the Plan methods of size.Fresh. A new sort of write needs a new such method.
package remedy

import (
	"cmp"
	"slices"
	"time"

	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
)

// Remedy finds the need for one kind of write.
type Remedy interface {
	// Name is the remedy's key in the record, and names it in the log.
	Name() string
	// Need looks at the record, and does not change it.
	Need(env pool.Env, rec *record.Record) Need
}

// Need is what a remedy asks for. The zero Need asks for nothing.
type Need struct {
	// Requests are made in this order. Each reads the pool again, and decides on that reading.
	Requests []record.Request
	// Since is when the need arose.
	Since time.Time
	// Wait is how long the requests must wait for something other than the back-off and the backend's Retry-After.
	Wait time.Duration
	// Delay, if set, puts off the first try, and the waits then double from there. Longest, if set, caps them below 5 minutes.
	Delay, Longest time.Duration
	// Watch asks each sweep to list the instances, because a need can arise without any event or change of the set.
	Watch bool
}

// backoff returns the timer that runs until the need's next try.
func (n Need) backoff(last record.Retry) pool.Timer {
	if last.Wait.For == 0 || n.Since.After(last.Since) {
		return pool.StartTimer(n.Since, n.Delay)
	}
	return last.Wait
}

// wait returns the time until the need's next try.
func (n Need) wait(env pool.Env, rec *record.Record, name string) time.Duration {
	now := env.Now
	return max(n.Wait, n.backoff(rec.Retries[name]).Left(now), rec.Schedule.RetryAfter.Left(now), rec.Throttle.Write.Left(now))
}

// Try is a request that is due, with the name of its remedy.
type Try struct {
	Remedy  string
	Request record.Request
}

// List is all the remedies, in the order in which they are tried.
type List []Remedy

// Claim returns the requests that are due, and starts their next back-off. The caller stores the record before it
// makes them. So only one pass makes each try, and a try that crashes is repeated.
func (l List) Claim(env pool.Env, rec *record.Record) (due []Try) {
	for _, remedy := range l {
		need, name := remedy.Need(env, rec), remedy.Name()
		if len(need.Requests) == 0 || need.wait(env, rec, name) > 0 {
			continue
		}
		next := pace.Backoff(need.backoff(rec.Retries[name]), env.Now)
		next.For = min(next.For, cmp.Or(need.Longest, next.For))
		if rec.Retries == nil {
			rec.Retries = map[string]record.Retry{}
		}
		rec.Retries[name] = record.Retry{Since: need.Since, Wait: next}
		for _, request := range need.Requests {
			due = append(due, Try{Remedy: name, Request: request})
		}
	}
	return due
}

// Waits returns the time until the next try, for each remedy that needs one.
func (l List) Waits(env pool.Env, rec *record.Record) (waits []time.Duration) {
	for _, remedy := range l {
		if need := remedy.Need(env, rec); len(need.Requests) > 0 {
			waits = append(waits, need.wait(env, rec, remedy.Name()))
		}
	}
	return waits
}

// Watches reports whether some remedy wants the pool's instances listed at each sweep.
func (l List) Watches(env pool.Env, rec *record.Record) bool {
	return slices.ContainsFunc(l, func(remedy Remedy) bool { return remedy.Need(env, rec).Watch })
}
