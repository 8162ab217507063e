package handlers

import (
	"context"
	"errors"

	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pace"
)

// callKind is one of the kinds of call that have rate limits of their own.
type callKind string

const (
	getCall    callKind = "get"
	listCall   callKind = "list"
	resizeCall callKind = "resize"
	deleteCall callKind = "delete"
)

// sharedThrottles are the Retry-Afters that apply to all the pools of a backend.
type sharedThrottles map[callKind]pace.RetryAfter

// unlessThrottled makes a call on the backend, unless all of its pools have been told to wait.
func (p *pass) unlessThrottled(ctx context.Context, kind callKind, call func() error) error {
	rec := p.doc.Value
	key := p.backend(rec.State.ID.Group()).Traits().ThrottleKey
	// The first read of a new pool always goes ahead.
	if p.throttles == nil && key != "" && rec.State.Set.Resource != "" {
		// If the store cannot be read, the worst that follows is one more 429.
		if p.throttles, _ = ledger.Read[sharedThrottles](ctx, p.deps.Store, key); p.throttles == nil {
			p.throttles = &sharedThrottles{}
		}
	}
	if p.throttles != nil {
		if err := (*p.throttles)[kind].Err(p.env().Now); err != nil {
			return err
		}
	}
	err := call()
	if _, shared := errors.AsType[pace.SharedThrottle](err); shared {
		p.postpone(p.throttleAll(ctx, key, kind, err))
	}
	return err
}

func (p *pass) throttleAll(ctx context.Context, key string, kind callKind, throttled error) error {
	doc, err := ledger.Open(ctx, p.deps.Store, key, func(bool) *sharedThrottles { return &sharedThrottles{} })
	if err != nil {
		return err
	}
	return doc.Update(ctx, func(throttles *sharedThrottles) {
		retryAfter := (*throttles)[kind]
		retryAfter.Obey(p.env().Now, throttled)
		(*throttles)[kind] = retryAfter
	})
}
