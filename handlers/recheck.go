package handlers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"headcount.dev/headcount/internal/pool"
)

// Task is a message on the queue: look at one pool, group or job again.
type Task struct {
	Pool    pool.ID   `json:"pool,omitempty"`
	Group   string    `json:"group,omitempty"`
	Job     string    `json:"job,omitempty"`
	Due     time.Time `json:"due"`
	Attempt int       `json:"attempt,omitempty"`
}

// Recheck does a task from the queue. An error means that the task should be delivered again.
func (r *Reconciler) Recheck(ctx context.Context, task Task) error {
	p := r.newPass()
	switch {
	case task.Job != "":
		return r.unqueued(ctx, r.runJob(ctx, p, task.Job, task.Attempt))
	case r.backend(task.Group) != nil:
		return r.unqueued(ctx, r.discover(ctx, p, task.Group, prompt{due: task.Due}))
	case !task.Pool.Valid() || r.backend(task.Pool.Group()) == nil:
		return nil // the scope has changed since it was queued
	}
	doc, err := r.openRecord(ctx, task.Pool)
	if err != nil || !doc.Exists() {
		return err
	}
	return r.unqueued(ctx, r.reconcileAndRetry(ctx, p, doc, prompt{due: task.Due}))
}

// queueRecheck changes the record and, unless change returns false, sees to it that a recheck follows if one is needed.
func (r *Reconciler) queueRecheck(ctx context.Context, doc *record, change func(*pool.Record, pool.Env) bool) error {
	var task Task
	var wait time.Duration
	var send bool
	err := r.update(ctx, doc, func(rec *pool.Record, env pool.Env) {
		if send = change(rec, env); send {
			wait, send = rec.NextRecheck(env)
		}
		if send {
			task.Pool = rec.ID
			task.Due, send = rec.Schedule.Queue(env.Now, wait)
		}
	})
	if err != nil || !send {
		return err
	}
	if err := r.deps.Queue.Send(ctx, task, wait); err != nil {
		unsent := r.update(ctx, doc, func(rec *pool.Record, _ pool.Env) { rec.Schedule.Dequeue(task.Due) })
		return errors.Join(fmt.Errorf("queueing a recheck: %w", err), unsent)
	}
	return nil
}
