// Package view turns a pool's record into what people are told: the pool that the routes show, and its list of problems.
//
// Warnings, Kubernetes Events, metrics and reports all come from that list, so they cannot disagree.
// The package does no I/O and never changes a record.
package view

import (
	"fmt"
	"slices"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/size"
	"headcount.dev/headcount/internal/supply"
	"headcount.dev/headcount/internal/text"
)

// Pool returns the pool as the routes show it. The offer says how much quota and capacity are left for the pool.
func Pool(env pool.Env, r *record.Record, offer supply.Offer) api.Pool {
	options := r.Options()
	bounds, err := r.Scalable(env.Policy)
	view := api.Pool{
		ID: r.ID, TargetSize: r.Target(), ExpectedNodes: r.Expected(), ObservedCapacity: r.Capacity,
		MinSize: bounds.Min, MaxSize: bounds.Max, ReachableSize: bounds.Max, Scalable: err == nil, Resource: r.Set.Resource,
		ObservedAt: r.ObservedAt, AgeSeconds: int(env.Age(r.ObservedAt).Seconds()),
		Options: options.Values, OptionSources: options.Sources, Problems: []api.Problem{}, Warnings: []string{}, Notes: notes(r),
		Instances: r.Describe(env), UnlistedNodes: slices.Clone(r.Unlisted), Operations: operations(r), History: slices.Clone(r.History),
		Template: r.NextNode(env), OutboxDepth: len(r.Outbox), DroppedEvents: r.Dropped, TimeToReady: r.TimeToReady, Paused: r.Paused(env),
	}
	for _, problem := range ProblemsOf(env, r, offer) {
		add(&view, problem.Problem)
	}
	if shape := r.Set.Shape; shape.Size != "" {
		view.VM = &api.VM{Size: shape.Size, Zones: slices.Clone(shape.Zones), Spot: shape.Spot}
	}
	if err != nil {
		view.NotScalable = err.Error()
		return view
	}
	if floor := r.ScaleDownFloor(env, bounds); floor > bounds.Min {
		view.ScaleDownFloor = floor
	}
	view.ReachableSize, view.LimitedBy = reach(env, r, offer, bounds)
	view.ScaleUpError = scaleUpError(env, r, offer)
	if paused := r.PausedUp(env); paused != nil && paused.Until.IsZero() {
		view.Notes = append(view.Notes, sentence(size.PauseWords(paused)))
	} else if view.LimitedBy != nil && view.ReachableSize > view.ExpectedNodes {
		view.Notes = append(view.Notes, sentence(fmt.Sprintf("The pool can grow to %d, short of its maximum of %d: %s", view.ReachableSize, bounds.Max, view.LimitedBy.Message)))
	}
	if parked := namesOf(r.Parked()); len(parked) > 0 {
		view.Notes = append(view.Notes, naming(parked, "The agent pool's scale-down mode is Deallocate, so an increase starts instance{|s} %s before it creates new ones."))
	}
	return view
}

// add is the only place that adds a problem to a pool, so that its warnings are always exactly the messages of its problems.
func add(view *api.Pool, problem api.Problem) {
	view.Problems, view.Warnings = append(view.Problems, problem), append(view.Warnings, problem.Message)
}

// Without returns the pool without its problems of one reason.
func Without(view api.Pool, reason string) api.Pool {
	problems := view.Problems
	view.Problems, view.Warnings = []api.Problem{}, []string{}
	for _, problem := range problems {
		if problem.Reason != reason {
			add(&view, problem)
		}
	}
	return view
}

// notes lists the remarks that apply whether or not the pool is scalable. Unlike a problem, a note calls for no action.
func notes(r *record.Record) (notes []string) {
	if r.Template != nil {
		for _, note := range r.Template.Notes {
			notes = append(notes, sentence(note))
		}
	}
	if r.SuspendRefused.For > 0 {
		notes = append(notes, "headcount is not allowed to patch nodes/status, so it does not set the Suspended condition on stopped Nodes. The suspend component grants that right.")
	}
	if r.Waived > 0 {
		notes = append(notes, fmt.Sprintf("The capacity includes %s with no VM, which the next increase fills or removes.", text.Count(r.Waived, "place")))
	}
	return notes
}

// operations lists headcount's writes that are queued or still under way.
func operations(r *record.Record) (all []api.Operation) {
	for _, i := range r.Increases {
		switch {
		case i.Restores():
			all = append(all, api.Operation{Kind: "restore", Stage: i.Stage, Since: i.At, Capacity: i.To})
		case !i.Queued || i.Stage != api.Sent: // An increase from the queue is shown as queued until the backend accepts it.
			all = append(all, api.Operation{Kind: "increase", Stage: i.Stage, Since: i.At, Delta: i.Request.Delta, Capacity: i.To})
		}
	}
	if len(r.Queued) > 0 {
		all = append(all, api.Operation{Kind: "increase", Stage: api.Queued, Since: r.Queued[0].QueuedAt, Delta: len(r.Queued)})
	}
	for _, d := range r.Deletes {
		if names := d.Names(); len(names) > 0 {
			all = append(all, api.Operation{Kind: "delete", Stage: d.Stage, Since: d.At, Instances: names})
		}
	}
	return all
}
