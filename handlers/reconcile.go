package handlers

import (
	"context"
	"errors"
	"time"

	"headcount.dev/headcount/internal/pool"
)

// prompt is why a pool is being looked at.
type prompt struct {
	read     bool      // the backend may have changed
	events   []string  // the events that say so
	nodes    bool      // the Nodes may have changed
	restart  bool      // whoever held the pool, and whatever was queued, is gone
	due      time.Time // the recheck that has arrived
	listed   *listed
	orphaned pool.Key // the set that some Nodes name, though no list has shown it
}

// listed is a set as its group's list showed it, and the record's epoch from before that call.
type listed struct {
	set       pool.Set
	epoch     pool.Ticket
	confirmed bool // by a direct read
}

// reconcile is the one path that every event, recheck and sweep takes for a pool.
func (r *Reconciler) reconcile(ctx context.Context, p *pass, doc *record, why prompt) error {
	why.nodes = why.nodes || (doc.Value.Repair != pool.Timer{} && doc.Value.Repair.Left(r.env().Now) == 0)
	progress := r.poll(ctx, doc.Value, false)
	confirmErr := r.confirm(ctx, doc.Value, why.listed)
	var census pool.Census
	if why.nodes {
		census = p.censusFor(ctx, doc.Value.Instances)
	}

	var ticket pool.Ticket
	var known *pool.Set
	err := r.queueRecheck(ctx, doc, func(rec *pool.Record, env pool.Env) bool {
		if rec.Set.Resource == "" {
			rec.Set.Resource = string(why.orphaned)
		}
		if why.nodes && !rec.DefersMatch() {
			rec.Match(env, census)
		}
		rec.Polled(env, progress)
		rec.Schedule.Hold.Obey(env.Now, confirmErr)
		ticket, known = r.admit(rec, env, why)
		return ticket == 0 && rec.Schedule.Wanted // a read that must wait is queued in the same write
	})
	if err != nil {
		return err
	}

	var readErr error
	if ticket != 0 {
		if readErr, err = r.refresh(ctx, p, doc, ticket, known, why.read); err != nil {
			return err
		}
		why.nodes = why.nodes || readErr == nil
	}
	return inPool(doc.Value.ID, errors.Join(postpone(readErr), r.applyEffects(ctx, p, doc, why.nodes)))
}

// confirm reads a set directly where the list shows a change and no full read can follow, since a list can lag.
func (r *Reconciler) confirm(ctx context.Context, rec *pool.Record, l *listed) error {
	now := r.env().Now
	if l == nil || !rec.Visible() || rec.Set.Same(l.set) || rec.Schedule.Hold.Left(now) > 0 || rec.Schedule.Wait(now) == 0 {
		return nil
	}
	set, err := r.get(ctx, rec.ID)
	if err == nil {
		l.set, l.confirmed = set, true
	}
	return err
}

// refresh reads the pool and stores the result. Its results are those of observe.
func (r *Reconciler) refresh(ctx context.Context, p *pass, doc *record, ticket pool.Ticket, known *pool.Set, prompted bool) (failure, err error) {
	defer r.keepClaim(ctx, doc.Value.ID, ticket)()
	reading, err := r.read(ctx, doc.Value, known, r.poll(ctx, doc.Value, prompted))
	if err == nil {
		reading.Template = r.template(ctx, doc.Value, reading.Set)
	}
	return r.observe(ctx, p, doc, ticket, reading, err)
}

// admit notes the prompt, and draws a ticket if a read is due and allowed. It also returns the set,
// where the caller's list is new enough to save reading it again.
func (r *Reconciler) admit(rec *pool.Record, env pool.Env, why prompt) (pool.Ticket, *pool.Set) {
	schedule := &rec.Schedule
	if why.restart {
		schedule.Restart()
	}
	schedule.Dequeue(why.due)
	var known *pool.Set
	l := why.listed
	trusted := l != nil && (l.confirmed || rec.Set.Same(l.set) || rec.Set.ID == "")
	if l != nil {
		if trusted && l.epoch == schedule.Epoch && !schedule.Owed() {
			known = &l.set
		}
		if rec.Gone || !rec.Set.Same(l.set) || rec.DueFullRefresh(env, r.config.FullRefresh) || rec.WantsTemplate(env, l.set) {
			schedule.Want()
		}
	}
	if why.read {
		schedule.Want(why.events...)
	}

	var start bool
	switch {
	case l != nil:
		start = rec.Unsettled() && schedule.Wait(env.Now) == 0
	case why.due.IsZero():
		start = schedule.Owed() && schedule.Wait(env.Now) == 0
	default:
		start = rec.Unsettled() && schedule.NextRead(env.Now) == 0
	}
	if start {
		return schedule.Begin(env.Now, false), known
	}
	if trusted {
		rec.Glance(env, l.epoch, l.set)
	}
	return 0, nil
}

// observe stores a reading, or that it failed. The first result is that failure, unless it was an answer.
func (r *Reconciler) observe(ctx context.Context, p *pass, doc *record, ticket pool.Ticket, reading pool.Reading, readErr error) (failure, err error) {
	var census pool.Census
	gone := errors.Is(readErr, errSetGone)
	if readErr == nil || gone {
		census = p.censusFor(ctx, doc.Value.Unproven(reading.Instances))
	}
	ctx, cancel := lasting(ctx)
	defer cancel()
	err = r.update(ctx, doc, func(rec *pool.Record, env pool.Env) {
		switch {
		case gone:
			rec.ObserveGone(env, ticket, census)
		case readErr != nil:
			rec.Schedule.Fail(env.Now, ticket, reading.Cost, readErr)
		default:
			rec.Observe(env, ticket, reading, census)
		}
	})
	if gone {
		return nil, err
	}
	return readErr, err
}
