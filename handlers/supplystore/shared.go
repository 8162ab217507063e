// Package supplystore stores the supply, which is what all pools share of quota and shortages. Each pass enters its
// own pool's usage, and a sweep adds what Azure says. The supply can only lower a pool's headroom, so scaling goes on
// if it cannot be read.
package supplystore

import (
	"context"
	"fmt"
	"sync"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/supply"
	"headcount.dev/headcount/internal/work"
)

// Key is where the supply is stored.
const Key = "limits/supply"

// readTime limits the calls to Azure for one region.
const readTime = 20 * time.Second

// Source reads sizes and quota from Azure.
type Source interface {
	Sizes(ctx context.Context, region string) (map[string]pool.Size, error)
	Usage(ctx context.Context, region string) (map[string]pool.Usage, error)
	Reservations(ctx context.Context, group string) ([]pool.Reserved, error)
}

// Shared is the supply as the passes of one invocation share it. It is loaded when it is first needed.
type Shared struct {
	store ledger.Store
	env   func() pool.Env

	mu  sync.Mutex
	doc *ledger.Document[supply.Book]
}

// New returns the supply for one invocation. It makes no call.
func New(store ledger.Store, env func() pool.Env) *Shared {
	return &Shared{store: store, env: env}
}

// kept reports whether the supply is stored at all, which it is only while scaling is on or previewed.
func (s *Shared) kept() bool {
	env := s.env()
	return env.Scaling || env.Preview
}

// Read returns the caller's own copy of the supply, for a view. If the store fails, the copy has no limits.
func (s *Shared) Read(ctx context.Context) *supply.Book {
	if s.kept() {
		if book, err := ledger.Read[supply.Book](ctx, s.store, Key); err == nil {
			return book
		}
	}
	return &supply.Book{}
}

// with lends the document to one user at a time.
func (s *Shared) with(ctx context.Context, use func(*ledger.Document[supply.Book]) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.doc == nil {
		doc, err := ledger.Open(ctx, s.store, Key, func(bool) *supply.Book { return &supply.Book{} })
		if err != nil {
			return err
		}
		s.doc = doc
	}
	return use(s.doc)
}

// Enter stores a pool's usage, and returns its headroom. An increase must be entered before it is
// sent, or another pool could learn of its cores from Azure first, and they would count twice.
func (s *Shared) Enter(ctx context.Context, rec *record.Record) (offer supply.Offer, err error) {
	if !s.kept() || !pool.IsScaleSet(rec.Set.Resource) {
		return offer, nil
	}
	ctx, cancel := work.Lasting(ctx)
	defer cancel()
	env := s.env()
	holding := rec.Holding(env)
	err = s.with(ctx, func(doc *ledger.Document[supply.Book]) (err error) {
		if !doc.Value.Knows(holding) {
			err = doc.Update(ctx, func(book *supply.Book) { book.Take(env, holding) })
		}
		offer = doc.Value.Offer(env, holding)
		return err
	})
	return offer, err
}

// Refresh drops the pools that are gone, and reads each region's sizes, reservations and usage when they are due.
// It returns the supply's notices. Azure is nil if all pools are Cluster API's.
func (s *Shared) Refresh(ctx context.Context, azure Source, gone func(pool.ID) bool) (notices []api.Notice, err error) {
	err = s.with(ctx, func(doc *ledger.Document[supply.Book]) error {
		err := doc.Update(ctx, func(book *supply.Book) { book.Tidy(s.env(), gone) })
		if azure != nil && err == nil {
			err = work.Each(1, doc.Value.RegionNames(), func(region string) error { return s.readRegion(ctx, azure, doc, region) })
		}
		notices = doc.Value.Notices()
		return err
	})
	return notices, err
}

// readRegion fails only if the supply cannot be stored. A failed call to Azure is noted in the supply.
func (s *Shared) readRegion(ctx context.Context, azure Source, doc *ledger.Document[supply.Book], region string) error {
	readCtx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	var err error
	if doc.Value.WantsSizes(s.env(), region) {
		sizes, readErr := azure.Sizes(readCtx, region)
		err = doc.Update(ctx, func(book *supply.Book) { book.TakeSizes(s.env(), region, sizes, readErr) })
	}
	for _, group := range doc.Value.WantedReservations(s.env(), region) {
		if err == nil && readCtx.Err() == nil {
			reserved, readErr := azure.Reservations(readCtx, group)
			err = doc.Update(ctx, func(book *supply.Book) { book.TakeReservation(s.env(), region, group, reserved, readErr) })
		}
	}
	if err == nil && readCtx.Err() == nil && doc.Value.WantsUsage(s.env(), region) {
		usage, readErr := azure.Usage(readCtx, region)
		err = doc.Update(ctx, func(book *supply.Book) { book.TakeUsage(s.env(), region, usage, readErr) })
	}
	if err != nil {
		return fmt.Errorf("noting the quota of %s: %w", region, err)
	}
	return nil
}
