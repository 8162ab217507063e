package handlers

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/size"
)

// Increase asks for delta more instances. It returns once the backend has accepted the write,
// or once an asynchronous request is queued.
func (r *Reconciler) Increase(ctx context.Context, id pool.ID, delta int, asked pool.Request) (api.Pool, error) {
	// Every increase gets a key, so that a later round of this request recognises an earlier round's write.
	receipt := size.NewReceipt(cmp.Or(asked.IdempotencyKey, rand.Text()), delta)
	req := request{
		actor: actorOf(asked), patient: asked.Async, partial: asked.Partial, withoutList: r.growsWithoutList(asked.Async),
		barred: func(rec *record.Record, env pool.Env) error { return r.confirmed(ctx, rec).BarsIncrease(env, delta) },
		decide: func(f record.Fresh) (*size.Write, error) { return f.Increase(receipt) },
	}
	if asked.Partial {
		req.barred = func(rec *record.Record, env pool.Env) error { return r.confirmed(ctx, rec).BarsIncrease(env, 1) }
		req.decide = func(f record.Fresh) (*size.Write, error) { return f.IncreasePartly(receipt) }
	}
	if barred := req.barred; asked.Async && asked.Gather {
		req.barred = func(rec *record.Record, env pool.Env) error { return cmp.Or(barred(rec, env), rec.Gather(env)) }
	}
	if asked.Async {
		req.queue = func(ctx context.Context, doc *document) error { return r.queueIncrease(ctx, doc, receipt, asked) }
	}
	return r.resize(ctx, id, delta, receipt, req)
}

func actorOf(asked pool.Request) api.Actor {
	return cmp.Or(asked.Actor, api.ActorAPI)
}

func (r *Reconciler) queueIncrease(ctx context.Context, doc *document, receipt size.Receipt, asked pool.Request) error {
	if !asked.Partial {
		return r.judge(ctx, doc, actorOf(asked), func(rec *record.Record, env pool.Env) error { return rec.QueueIncrease(env, receipt) })
	}
	offer := r.invoke().share(ctx, doc.Value)
	return r.judge(ctx, doc, actorOf(asked), func(rec *record.Record, env pool.Env) error {
		fitted, err := rec.Fit(env, receipt, offer)
		if err != nil {
			return err
		}
		return rec.QueueIncrease(env, fitted)
	})
}

// Decrease gives up at most delta of the capacity that has no instance. It never removes one that has.
func (r *Reconciler) Decrease(ctx context.Context, id pool.ID, delta int, asked pool.Request) (api.Pool, error) {
	receipt := size.NewReceipt(asked.IdempotencyKey, -delta)
	return r.resize(ctx, id, delta, receipt, request{
		actor:  actorOf(asked),
		decide: func(f record.Fresh) (*size.Write, error) { return f.Decrease(receipt) },
		unanswered: func(record.Fresh) (*size.Write, error) {
			return nil, fault.New(fault.Unavailable, "the write got no answer and may have taken effect; look at the pool before asking again")
		},
	})
}

func (r *Reconciler) resize(ctx context.Context, id pool.ID, delta int, receipt size.Receipt, req request) (api.Pool, error) {
	doc, err := r.openScalable(ctx, id)
	if err != nil {
		return api.Pool{}, err
	}
	if delta <= 0 {
		return api.Pool{}, fault.New(fault.Invalid, "delta must be a positive number, not %d", delta)
	}
	if done, err := doc.Value.Receipts.Done(receipt); done || err != nil {
		return r.view(ctx, doc.Value), err
	}
	if left := doc.Value.ResizeHold.Left(r.env().Now); receipt.Delta > 0 && !req.patient && left <= pace.ResizeRefill {
		r.deps.Clock.Sleep(left) // an error would cost the caller more
	}
	return r.scale(ctx, doc, req)
}

// DeleteNodes deletes the nodes' instances, all or none, and returns once the backend has accepted that
// or once an asynchronous request is queued.
// Placeholders among them may be given up even if the rest is refused. Asking again is harmless.
func (r *Reconciler) DeleteNodes(ctx context.Context, id pool.ID, nodes []api.NodeRef, asked pool.Request) (api.Pool, error) {
	doc, err := r.openScalable(ctx, id)
	if err != nil {
		return api.Pool{}, err
	}
	if len(nodes) == 0 || slices.ContainsFunc(nodes, func(n api.NodeRef) bool { return n.Name == "" && n.ProviderID == "" }) {
		return api.Pool{}, fault.New(fault.Invalid, "give at least one node, each with a providerID or a name")
	}
	if doc.Value.MustLowerFor(nodes) {
		lower := func(f record.Fresh) (*size.Write, error) { return f.Lower(nodes) }
		if _, err := r.scale(ctx, doc, request{actor: actorOf(asked), decide: lower}); err != nil {
			return api.Pool{}, err
		}
	}
	queued := doc.Value.QueuedVictims()
	if !asked.Async && slices.ContainsFunc(doc.Value.Named(nodes), func(named pool.Instance) bool {
		return slices.ContainsFunc(queued, func(i pool.Instance) bool { return pool.VMOf(i) == pool.VMOf(named) })
	}) {
		return api.Pool{}, fault.New(fault.Unavailable, "the delete of one of these nodes is queued, and the backend has not accepted it yet")
	}
	var needed bool
	err = r.judge(ctx, doc, actorOf(asked), func(rec *record.Record, env pool.Env) (err error) {
		if needed, err = rec.NeedsBackend(nodes); needed || err != nil {
			return err
		}
		return rec.DeletePlaceholders(env, nodes)
	})
	if err != nil {
		return api.Pool{}, err
	}
	if !needed {
		return r.answer(ctx, doc, nil)
	}
	req := r.deleting(func(rec *record.Record) []pool.Instance { return rec.Named(nodes) })
	req.decide = func(f record.Fresh) (*size.Write, error) { return f.Delete(nodes) }
	if req.actor, req.patient = actorOf(asked), asked.Async; asked.Async {
		req.queue = func(ctx context.Context, doc *document) error {
			census, _ := r.invoke().census(ctx, true) // without one the delete is refused
			return r.judge(ctx, doc, actorOf(asked), func(rec *record.Record, env pool.Env) error { return rec.QueueDelete(env, nodes, census) })
		}
	}
	return r.scale(ctx, doc, req)
}

// sendQueued tries to send the queued increases, and then the queued deletes. What must still wait is no failure.
func (r *Reconciler) sendQueued(ctx context.Context, doc *document) error {
	var requests []request
	if doc.Value.MaySendIncrease(r.env()) {
		requests = append(requests, request{
			barred:  func(rec *record.Record, env pool.Env) error { return rec.BarsResize(env) },
			partial: true, withoutList: r.growsWithoutList(true), decide: record.Fresh.SendQueuedIncrease,
		})
	}
	if doc.Value.MaySendDeletes(r.env()) {
		req := r.deleting((*record.Record).QueuedVictims)
		last := doc.Value.Serial
		req.decide = func(f record.Fresh) (*size.Write, error) { return f.SendQueuedDeletes(last) }
		requests = append(requests, req)
	}
	return each(1, requests, func(req request) error {
		req.patient, req.once = true, true
		if _, err := r.scale(ctx, doc, req); err != nil && !size.MayQueue(err) {
			return fmt.Errorf("sending a queued request: %w", err)
		}
		return nil
	})
}

// judge changes a record in a way that may be refused.
func (r *Reconciler) judge(ctx context.Context, doc *document, actor api.Actor, change func(*record.Record, pool.Env) error) error {
	var refusal error
	err := r.updateAs(ctx, doc, actor, func(rec *record.Record, env pool.Env) { refusal = change(rec, env) })
	return cmp.Or(err, refusal)
}

// retryDelete sends again a delete that a later operation displaced.
func (r *Reconciler) retryDelete(ctx context.Context, doc *document) error {
	if _, err := r.scale(ctx, doc, request{deletes: true, once: true, decide: record.Fresh.Retry}); err != nil {
		return fmt.Errorf("retrying a displaced delete: %w", err)
	}
	return nil
}

// replaceStopped deletes the deallocated instances of a pool that asks for that.
func (r *Reconciler) replaceStopped(ctx context.Context, doc *document) error {
	chosen := doc.Value.Replaceable(r.env())
	req := r.deleting(func(*record.Record) []pool.Instance { return chosen })
	req.patient, req.once = true, true
	req.decide = func(f record.Fresh) (*size.Write, error) { return f.Replace(chosen) }
	_, err := r.scale(ctx, doc, req)
	if err == nil || size.MayQueue(err) {
		return nil // the next reading tries again
	}
	return errors.Join(fmt.Errorf("deleting a deallocated instance: %w", err), r.update(ctx, doc, (*record.Record).HoldReplacement))
}

// openScalable returns the record of a pool that may be scaled.
func (r *Reconciler) openScalable(ctx context.Context, id pool.ID) (*document, error) {
	switch {
	case !r.config.Scaling:
		return nil, size.ScalingOff()
	case r.config.DryRun:
		return nil, fault.New(fault.Disabled, "nothing is scaled while HEADCOUNT_DRY_RUN is on")
	}
	id, err := r.knownID(id)
	if err != nil {
		return nil, err
	}
	doc, err := r.openRecord(ctx, id)
	if err == nil && !doc.Value.Visible() {
		err = missing(doc.Value)
	}
	return doc, err
}
