package handlers

import (
	"context"
	"time"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers/historystore"
	"headcount.dev/headcount/internal/history"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

// This file has what the handlers do for a backend that has Parents.

// routeParent asks for a list of each group under the parent. A list shows which sets' parents
// have changed, in fewer calls than a read of each set.
func (in *invocation) routeParent(ctx context.Context, a *eventBatch, t events.Trigger) Outcome {
	outcome := Ignored
	for _, backend := range in.deps.Backends {
		if parents := backend.Traits().Parents; parents != nil {
			for _, group := range parents.GroupsOf(ctx, t) {
				a.groups[group], outcome = passInput{cause: pace.Event, backendChanged: true, events: append(a.groups[group].events, t.ID)}, Handled
			}
		}
	}
	if outcome == Handled && t.Operation != "" {
		a.parentCalls = append(a.parentCalls, t)
	}
	return outcome
}

// addParentCalls adds calls on the sets' parents to the history. Their events name the person who
// made a change, while a set's own events name only the service behind the parent.
func (in *invocation) addParentCalls(ctx context.Context, calls []events.Trigger) {
	if len(calls) == 0 {
		return
	}
	records, _ := in.readRecords(ctx) // A store that fails has failed the batch, which will come again.
	var notes []history.Note
	for _, rec := range records {
		if parents := in.backend(rec.State.ID.Group()).Traits().Parents; parents != nil {
			own := seq.Filter(calls, func(t events.Trigger) bool { return parents.IsParent(t, rec.State.Set) })
			notes = append(notes, historystore.EventNotes(in.env(), rec.State.ID, own, nil)...)
		}
	}
	in.history.Add(ctx, notes)
}

// leasesBeforeList returns each pool's lease number from before the group is listed. If that number is unchanged when the list
// arrives, the parent in the list is newer than the stored one and can be used. Otherwise the pool's pass reads the parent
// again.
func (g *groupPass) leasesBeforeList(ctx context.Context) map[pool.ID]pace.Lease {
	if g.backend(g.name).Traits().Parents == nil {
		return nil
	}
	leases := map[pool.ID]pace.Lease{}
	records, _ := g.readRecords(ctx)
	for _, rec := range records {
		leases[rec.State.ID] = rec.Schedule.Latest
	}
	return leases
}

// reserveRead returns how long a background read must wait for its turn. A read that has already waited does not wait again.
func (p *pass) reserveRead(ctx context.Context, o ReadOptions) time.Duration {
	rec := p.doc.Value
	if parents := p.backend(rec.State.ID.Group()).Traits().Parents; parents != nil && p.before.ParentRead == (pool.Timer{}) {
		return parents.Reserve(ctx, rec.State.Set, o)
	}
	return 0
}
