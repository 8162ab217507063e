package aks

import (
	"context"
	"time"

	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/work"
)

// AKS has one rate limit for the reads of all agent pools, apart from Compute's. Its state is in the store, so that
// every invocation obeys it. If the store fails, the read goes ahead, and the worst that follows is one more 429.

const limitsKey = "limits/aks"

type limits struct {
	RetryAfter pace.RetryAfter `json:"hold,omitzero"`
	Reads      pace.Bucket     `json:"looks,omitzero"`
}

// readRate is what the pools' background reads may use. AKS allows 60 calls at once and then one a second, and we keep to
// half of that. The lists of a group take 15 at once and 6 a minute, and this is the rest.
func readRate() pace.Rate { return pace.Rate{Burst: 15, Refill: 2500 * time.Millisecond} }

// Reserve takes a turn at reading AKS, and returns the wait for it. A Get that will not call AKS needs no turn.
func (b *Backend) Reserve(ctx context.Context, set pool.Set, o handlers.ReadOptions) (wait time.Duration) {
	if o.Store != nil && set.AgentPool.Exists() && !o.Listed.AgentPool.Exists() {
		_ = ledger.Amend(ctx, o.Store, limitsKey, func(l *limits) {
			l.Reads.Take(b.now(), readRate(), 1)
			wait = l.Reads.Wait(b.now(), readRate(), 0)
		})
	}
	return wait
}

// unlessThrottled reads AKS unless a Retry-After is running, and stores a new Retry-After if the read gets one.
func (b *Backend) unlessThrottled(ctx context.Context, store ledger.Store, read func() error) error {
	if store == nil {
		return read()
	}
	if stored, err := ledger.Read[limits](ctx, store, limitsKey); err == nil && stored.RetryAfter.Left(b.now()) > 0 {
		return stored.RetryAfter.Err(b.now())
	}
	err := read()
	if fault.Is(err, fault.Throttled) {
		ctx, cancel := work.Lasting(ctx)
		defer cancel()
		_ = ledger.Amend(ctx, store, limitsKey, func(l *limits) {
			if fault.Of(err).RetryAfter > l.RetryAfter.Left(b.now()) {
				l.RetryAfter.Obey(b.now(), err)
			}
		})
	}
	return err
}
