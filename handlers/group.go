package handlers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
)

// groupState is what the store keeps of a group: how its list calls are rationed.
type groupState struct {
	Schedule pool.Schedule `json:"schedule"`
	Listed   bool          `json:"listed,omitempty"` // once, at least, and each of its sets has a record
}

type groupDoc = ledger.Document[groupState]

func (r *Reconciler) openGroup(ctx context.Context, group string) (*groupDoc, error) {
	return ledger.Open(ctx, r.deps.Store, groupPrefix+group, func(bool) *groupState { return &groupState{} })
}

// discover lists a group, as often as its budget allows, to find sets that have no record yet.
func (r *Reconciler) discover(ctx context.Context, p *pass, group string, why prompt) error {
	doc, err := r.openGroup(ctx, group)
	if err != nil {
		return err
	}
	var ticket pool.Ticket
	err = doc.Update(ctx, func(state *groupState) {
		now, schedule := r.env().Now, &state.Schedule
		schedule.Dequeue(why.due)
		if why.read {
			schedule.Want(why.events...)
		}
		if ticket = 0; schedule.Owed() && schedule.Wait(now) == 0 {
			ticket = schedule.Begin(now, false)
		}
	})
	if err != nil {
		return err
	}
	if ticket == 0 {
		return r.closeGroup(ctx, doc, group, func(*groupState) {})
	}
	sets, listErr := r.list(ctx, group)
	adoptErr := each(r.config.Workers, sets, func(set pool.Set) error {
		if set.Excluded {
			return nil
		}
		rec, err := r.openRecord(ctx, set.ID)
		if err != nil || rec.Exists() {
			return err
		}
		return r.reconcile(ctx, p, rec, prompt{listed: &listed{set: set}})
	})
	return errors.Join(adoptErr, r.finishList(ctx, doc, group, ticket, listErr, adoptErr))
}

func (r *Reconciler) list(ctx context.Context, group string) ([]pool.Set, error) {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	sets, err := r.backend(group).List(ctx, group)
	if err != nil {
		return nil, fmt.Errorf("listing group %s: %w", group, err)
	}
	return sets, nil
}

// answered counts a group that does not exist as an answer too: asking again soon will not change it.
func answered(listErr error) bool {
	return listErr == nil || fault.Is(listErr, fault.NotFound)
}

// finishList stores how a list call went, and returns its error. A list that no event asked for has no ticket.
func (r *Reconciler) finishList(ctx context.Context, doc *groupDoc, group string, ticket pool.Ticket, listErr, poolErr error) error {
	recorded := !leavesWork(poolErr)
	err := r.closeGroup(ctx, doc, group, func(state *groupState) {
		now, schedule := r.env().Now, &state.Schedule
		switch {
		case ticket != 0 && !answered(listErr):
			schedule.Fail(now, ticket, 1, listErr)
		case ticket != 0 && !recorded:
			schedule.Fail(now, ticket, 1, poolErr)
		case ticket != 0:
			schedule.Finish(ticket, 1)
			fallthrough
		default:
			schedule.Note(now, listErr)
		}
		state.Listed = state.Listed || (answered(listErr) && recorded)
	})
	return errors.Join(postpone(listErr), err)
}

// closeGroup applies a last change, and queues another list if one is still owed.
func (r *Reconciler) closeGroup(ctx context.Context, doc *groupDoc, group string, change func(*groupState)) error {
	ctx, cancel := lasting(ctx)
	defer cancel()
	task := Task{Group: group}
	var wait time.Duration
	var send bool
	err := doc.Update(ctx, func(state *groupState) {
		change(state)
		if now := r.env().Now; state.Schedule.Owed() {
			wait = state.Schedule.NextRead(now)
			task.Due, send = state.Schedule.Queue(now, wait)
		} else {
			send = false
		}
	})
	if err != nil || !send {
		return err
	}
	return r.deps.Queue.Send(ctx, task, wait)
}
