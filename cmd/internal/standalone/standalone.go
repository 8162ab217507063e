// Package standalone does in one process what the Functions host's queue and timer do.
package standalone

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/workqueue"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/seq"
)

const (
	recheckWorkers = 8
	// recheckWait is how long a worker waits for one recheck before it starts the next. So a pool whose calls hang does not delay
	// the other pools.
	recheckWait = 250 * time.Millisecond
	// maxRechecks limits how many rechecks run at once, and so how much memory they use.
	maxRechecks = 64
	// takeOverTime limits how long a slow store can delay the start. A lease that is not taken over expires soon anyway.
	takeOverTime = 5 * time.Second
)

// Queue keeps rechecks in memory. A restart loses them, but the full refresh at the start covers them, and so does another
// replica's next sweep.
type Queue struct {
	tasks workqueue.TypedRateLimitingInterface[handlers.Task]
}

// NewQueue returns an empty Queue.
func NewQueue() *Queue {
	return &Queue{workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[handlers.Task](time.Second, time.Minute))}
}

// Send implements handlers.Queue.
func (q *Queue) Send(_ context.Context, task handlers.Task, delay time.Duration) error {
	q.tasks.AddAfter(task, delay)
	return nil
}

// Run does the rechecks as they fall due, until ctx ends.
func (q *Queue) Run(ctx context.Context, reconciler *handlers.Reconciler, log *slog.Logger) {
	defer context.AfterFunc(ctx, q.tasks.ShutDown)()
	var rechecks errgroup.Group
	rechecks.SetLimit(maxRechecks)
	var workers sync.WaitGroup
	for range recheckWorkers {
		workers.Go(func() {
			for task, stopped := q.tasks.Get(); !stopped && ctx.Err() == nil; task, stopped = q.tasks.Get() {
				awaited, done := context.WithTimeout(ctx, recheckWait)
				rechecks.Go(func() error {
					defer done()
					q.recheck(ctx, reconciler, task, log)
					return nil
				})
				<-awaited.Done()
			}
		})
	}
	workers.Wait()
	_ = rechecks.Wait() // none fails
}

func (q *Queue) recheck(ctx context.Context, reconciler *handlers.Reconciler, task handlers.Task, log *slog.Logger) {
	const maxTries = 5 // The Functions host tries as often. After that, the next sweep reads the pool.
	defer q.tasks.Done(task)
	err := reconciler.Recheck(ctx, task)
	logFailure(ctx, log, "recheck failed", err)
	if err != nil && q.tasks.NumRequeues(task) < maxTries {
		q.tasks.AddRateLimited(task)
	} else {
		q.tasks.Forget(task)
	}
}

// TakeOver ends the leases that an earlier process left. Call it before any other work, because it would end that work's leases
// too. It reports whether the ledger has pools to serve. Set shared if another replica may be using the store.
func TakeOver(ctx context.Context, reconciler *handlers.Reconciler, shared bool, log *slog.Logger) bool {
	takeOver := reconciler.TakeOver
	if shared {
		takeOver = reconciler.Join
	}
	limited, cancel := context.WithTimeout(ctx, takeOverTime)
	defer cancel()
	hasPools, err := takeOver(limited)
	logFailure(ctx, log, "taking over the ledger failed", err)
	return hasPools
}

// Sweep does a full refresh, calls refreshed, and then sweeps at each interval until ctx ends.
func Sweep(ctx context.Context, reconciler *handlers.Reconciler, interval time.Duration, refreshed func(), log *slog.Logger) {
	logFailure(ctx, log, "sweep failed", reconciler.Reread(ctx))
	refreshed()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			logFailure(ctx, log, "sweep failed", reconciler.Sweep(ctx))
		}
	}
}

// Deliver hands the watches' changes straight to the reconciler.
func Deliver(reconciler *handlers.Reconciler) func(context.Context, []events.Change) error {
	return func(ctx context.Context, changes []events.Change) error {
		_, err := reconciler.Handle(ctx, seq.Map(changes, events.Change.Trigger))
		return err
	}
}

func logFailure(ctx context.Context, log *slog.Logger, message string, err error) {
	if err != nil && ctx.Err() == nil {
		log.LogAttrs(ctx, slog.LevelError, message, slog.String("error", err.Error()))
	}
}
