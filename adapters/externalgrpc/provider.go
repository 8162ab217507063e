package externalgrpc

import (
	"context"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"headcount.dev/headcount/adapters/externalgrpc/internal/protocol"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/text"
)

// readTime is the longest that a loop waits for the ledger before it goes on with what is known.
const readTime = 10 * time.Second

// provider implements the gRPC service. This file refreshes its cache.
type provider struct {
	protocol.UnimplementedCloudProviderServer
	Options
	ledger     Ledger
	cache      *cache
	loop       loop
	refreshing *semaphore.Weighted // a lock that a caller can give up waiting for
}

// Refresh is called at the start of each of the autoscaler's loops. An error ends that loop, which is
// the only safe way to say that too little is known.
func (p *provider) Refresh(ctx context.Context, _ *emptypb.Empty) (*emptypb.Empty, error) {
	p.loop.begin()
	return &emptypb.Empty{}, p.refresh(ctx)
}

func (p *provider) refresh(ctx context.Context) error {
	p.Called()
	err := p.fetch(ctx)
	if err == nil {
		return nil
	}
	p.Log.WarnContext(ctx, "refreshing the pools failed", "error", err)
	heard := p.cache.lastHeard()
	if heard.IsZero() {
		return status.Errorf(codes.Unavailable, "the pools are not known yet: %v", err)
	}
	if age := p.Now().Sub(heard); age > p.MaxAge {
		return status.Errorf(codes.Unavailable, "the ledger last answered %s ago, past the limit of %s: %v", age.Round(time.Second), p.MaxAge, err)
	}
	return nil
}

func (p *provider) Cleanup(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (p *provider) fetch(ctx context.Context) error {
	ctx, cancel := forReading(ctx)
	defer cancel()
	if err := p.refreshing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.refreshing.Release(1)
	began := p.cache.mark()
	overview, err := p.ledger.Pools(ctx, began.etag)
	if err != nil {
		return err
	}
	if !p.cache.takeOverview(began, overview, p.Now()) {
		return fault.New(fault.Unavailable, "the ledger has not read them all; headcount status says why")
	}
	return nil
}

// forReading returns a context that ends before the caller's deadline, so that a ledger that hangs leaves time to answer.
func forReading(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := readTime
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)*3/4)
	}
	return context.WithTimeout(ctx, limit)
}

// load fills the cache if no Refresh has done so yet. That happens when headcount restarts in the middle of the autoscaler's loop.
func (p *provider) load(ctx context.Context) error {
	if !p.cache.lastHeard().IsZero() {
		return nil
	}
	return p.refresh(ctx)
}

func (p *provider) group(ctx context.Context, id string) (*group, error) {
	if err := p.load(ctx); err != nil {
		return nil, err
	}
	if g := p.cache.group(pool.ID(strings.ToLower(id))); g != nil {
		return g, nil
	}
	return nil, status.Errorf(codes.NotFound, "no pool %q is offered for scaling", text.Clip(id, 200))
}

// stale reports whether the pool was read too long ago to be scaled.
func (p *provider) stale(g *group) bool {
	return g.age(p.Now()) > p.MaxAge
}
