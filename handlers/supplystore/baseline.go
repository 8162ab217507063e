package supplystore

import (
	"context"
	"sync/atomic"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/supply"
)

// baselineKey is where the baseline is stored. The key is first written when so many pools have changed that the supply is
// compacted.
const baselineKey = "limits/usage"

// Baselines is a process's access to the stored usage of all pools. The supply names the baseline
// that it builds on, so the process reads the baseline again only after a sweep has replaced it.
type Baselines struct {
	store ledger.Store
	last  atomic.Pointer[supply.Baseline]
}

// NewBaselines makes no call. The store must not be a ledger.Listing, whose baseline could be older than the supply.
func NewBaselines(store ledger.Store) *Baselines {
	return &Baselines{store: store}
}

func (s *Baselines) attach(ctx context.Context, state *supply.State) (err error) {
	if !state.NeedsBaseline() {
		return nil
	}
	baseline := s.last.Load()
	if baseline == nil || baseline.Serial != state.BaselineSerial {
		baseline, err = ledger.Read[supply.Baseline](ctx, s.store, baselineKey)
		if fault.Is(err, fault.NotFound) || ledger.Unreadable(err) {
			// The pools of a lost baseline count as new, so the next sweep enters them again.
			baseline, err = &supply.Baseline{Serial: state.BaselineSerial}, nil
		}
		if err != nil {
			return err
		}
		s.last.Store(baseline)
	}
	state.UseBaseline(*baseline)
	return nil
}

// compact moves the changed pools' usage into the baseline. It must be called from inside Shared.with, which holds the lock.
func (s *Shared) compact(ctx context.Context) error {
	// The document may hold a change whose write failed. That must not reach the baseline under a number that another pass has used.
	if err := s.doc.Reload(ctx); err != nil {
		return err
	}
	doc, err := ledger.OpenOrZero[supply.Baseline](ctx, s.baselines.store, baselineKey)
	if err == nil {
		err = doc.Update(ctx, func(baseline *supply.Baseline) { baseline.Merge(s.doc.Value) })
	}
	if err != nil {
		return err
	}
	s.baselines.last.Store(doc.Value)
	return s.update(ctx, func(state *supply.State) { state.Compact(*doc.Value) })
}
