package handlers

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/size"
	"headcount.dev/headcount/internal/work"
)

const (
	// readTime keeps an ordinary read, and what follows it, inside Event Grid's 30 seconds.
	readTime = 20 * time.Second
	// instanceTime is added for each instance, since a large set takes many pages.
	instanceTime = 50 * time.Millisecond
)

// news is what a pass can learn before it has the lease.
type news struct {
	progress map[int64]pool.Progress
	snapshot nodes.Snapshot // if the Nodes may have changed
	failure  error          // of the read that was to confirm a sweep's list
}

func (p *pass) gatherNews(ctx context.Context) news {
	rec := p.doc.Value
	var n news
	if !p.noCalls {
		backendCtx, done := p.why.time.step(ctx)
		n = news{progress: p.poll(backendCtx, false), failure: p.confirm(backendCtx)}
		done()
	}
	if p.why.nodesChanged = p.why.nodesChanged || rec.DueRepair(p.env()); p.why.nodesChanged {
		n.snapshot = p.readNodes(ctx, rec.State.Instances)
	}
	return n
}

// confirm reads a set directly if a sweep's list shows a change and the budget allows no whole reading now. A group's list can
// lag, so a change in it is never trusted by itself.
func (p *pass) confirm(ctx context.Context) error {
	now, rec, l := p.env().Now, p.doc.Value, p.why.listed
	if l == nil || !rec.State.Visible() || rec.State.Set.Same(l.set) || rec.Schedule.RetryAfter.Left(now) > 0 || rec.Schedule.Wait(now) == 0 {
		return nil
	}
	set, err := p.readSet(ctx, ReadOptions{Store: p.deps.Store, Listed: l.set})
	if err == nil {
		l.set, l.confirmed = set, true
	}
	return err
}

// readBackend reads the set and then, unless a request can do without them, its instances.
func (p *pass) readBackend(ctx context.Context) (l readResult) {
	rec, scales := p.doc.Value, p.why.cause.Scales()
	if l.Progress = rec.State.Outcomes(); !scales && !p.setOnly {
		// The operations are polled first, so that the list then shows the effects of those that have ended.
		maps.Copy(l.Progress, p.poll(ctx, p.why.backendChanged))
	}
	ended := slices.ContainsFunc(slices.Collect(maps.Values(l.Progress)), func(p pool.Progress) bool { return p.Status != pool.InProgress })

	options := ReadOptions{Store: p.deps.Store}
	if !ended {
		options.Listed = p.listedSet
	}
	if !scales {
		// The end of an operation does not wait, since the autoscaler must hear of a failure on its next loop.
		if wait := p.reserveRead(ctx, options); wait > 0 && !ended {
			turn := pace.RetryAfter{Timer: pool.StartTimer(p.env().Now, wait)}
			return readResult{turn: turn.Timer, listBlocked: turn.Err(turn.From)}
		}
	}

	var err error
	if p.setFromSweep != nil && !ended {
		l.Set = *p.setFromSweep
	} else if l.Set, err = p.readSet(ctx, options); err == nil && scales && size.CapacityLooksWrong(&rec.State, l.Set) {
		l.Set, err = p.readSet(ctx, options) // a write will be based on this capacity
	}
	switch {
	case fault.Is(err, fault.NotFound):
		return readResult{gone: true}
	case err != nil:
		return readResult{failure: fmt.Errorf("reading the set: %w", err)}
	case l.Set.Excluded:
		return l
	case p.setOnly:
		return readResult{Reading: pool.Reading{Set: l.Set}, listBlocked: size.NotNow("the read budget has no room for the list")}
	}
	if p.maySkipList(ctx, l.Set) {
		l.skippedList = true
	} else if l.listBlocked = rec.BlocksList(p.env(), l.Set); l.listBlocked == nil {
		l.Listing, l.failure = p.readList(ctx, l.Set)
	}
	if l.failure == nil && l.listBlocked == nil && !scales {
		l.Template = p.readTemplate(ctx, l.Set)
	}
	return l
}

func (p *pass) readSet(ctx context.Context, options ReadOptions) (set pool.Set, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	id := p.doc.Value.State.ID
	err = p.unlessThrottled(ctx, getCall, func() (err error) {
		set, err = p.backend(id.Group()).Get(ctx, id, options)
		return err
	})
	return set, err
}

func (p *pass) readList(ctx context.Context, set pool.Set) (listing pool.Listing, err error) {
	count := len(p.doc.Value.State.Instances)
	if set.Capacity != nil {
		count = max(count, min(*set.Capacity, 1000))
	}
	ctx, cancel := context.WithTimeout(ctx, readTime+time.Duration(count)*instanceTime)
	defer cancel()
	err = p.unlessThrottled(ctx, listCall, func() (err error) {
		listing, err = p.backend(p.doc.Value.State.ID.Group()).Instances(ctx, set)
		return err
	})
	if err != nil {
		err = fmt.Errorf("listing the instances: %w", err)
	}
	return listing, err
}

// readTemplate returns a new template if one is due, and nil to keep the stored one.
func (p *pass) readTemplate(ctx context.Context, set pool.Set) *api.Template {
	rec := p.doc.Value
	if !rec.WantsTemplate(p.env(), set) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	template, err := p.backend(rec.State.ID.Group()).Template(ctx, set)
	if err != nil {
		p.deps.Log.LogAttrs(ctx, slog.LevelWarn, "template failed", slog.String("pool", string(rec.State.ID)), slog.String("error", err.Error()))
		return rec.FallbackTemplate(set, err)
	}
	return &template
}

// poll asks how far our operations have come.
func (p *pass) poll(ctx context.Context, event bool) map[int64]pool.Progress {
	now, rec := p.env().Now, p.doc.Value
	progress := map[int64]pool.Progress{}
	due := seq.Filter(rec.State.Pollable(), func(o *pool.Operation) bool {
		return rec.Schedule.RetryAfter.Left(now) == 0 && pace.MayPoll(*o, event, now)
	})
	var mu sync.Mutex
	_ = work.Each(p.config.Workers, due, func(operation *pool.Operation) error {
		pollCtx, cancel := context.WithTimeout(ctx, readTime/4)
		answer, err := p.backend(rec.State.ID.Group()).Poll(pollCtx, operation.Token)
		cancel()
		if err != nil {
			// No answer leaves the operation in progress; the reading still counts.
			answer = pool.Progress{RetryAfter: fault.Of(err).RetryAfter, Throttled: fault.Is(err, fault.Throttled)}
			p.deps.Log.LogAttrs(ctx, slog.LevelWarn, "polling failed", slog.String("pool", string(rec.State.ID)), slog.String("error", err.Error()))
		}
		mu.Lock()
		defer mu.Unlock()
		progress[operation.ID] = answer
		return nil
	})
	return progress
}

// renewLease keeps renewing the lease until stop is called. Otherwise a slow read would always lose its lease to the next one.
func (p *pass) renewLease(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	id := p.doc.Value.State.ID
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pace.LeaseTime / 3):
			}
			if doc, err := p.openRecord(ctx, id); err == nil {
				_ = p.update(ctx, doc, func(rec *record.Record, env pool.Env) { rec.Schedule.Renew(env.Now, p.lease) }) // at worst the read is repeated
			}
		}
	})
	return func() {
		cancel()
		renewer.Wait()
	}
}
