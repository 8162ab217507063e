package supplystore

import (
	"context"
	"sync/atomic"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/supply"
)

// snapshotKey exists only once more pools have changed than the supply keeps by itself.
const snapshotKey = "limits/usage"

// Snapshots is a process's access to the stored usage of all pools. The supply names the snapshot
// that it builds on, so the process reads the snapshot again only after a sweep has replaced it.
type Snapshots struct {
	store ledger.Store
	last  atomic.Pointer[supply.Snapshot]
}

// NewSnapshots makes no call. The store must not be a ledger.Listing, whose snapshot could be older than the supply.
func NewSnapshots(store ledger.Store) *Snapshots {
	return &Snapshots{store: store}
}

func (s *Snapshots) attach(ctx context.Context, state *supply.Book) (err error) {
	if !state.NeedsSnapshot() {
		return nil
	}
	snapshot := s.last.Load()
	if snapshot == nil || snapshot.Serial != state.SnapshotSerial {
		snapshot, err = ledger.Read[supply.Snapshot](ctx, s.store, snapshotKey)
		if fault.Is(err, fault.NotFound) || ledger.Unreadable(err) {
			// The pools of a lost snapshot count as new, so the next sweep enters them again.
			snapshot, err = &supply.Snapshot{Serial: state.SnapshotSerial}, nil
		}
		if err != nil {
			return err
		}
		s.last.Store(snapshot)
	}
	state.UseSnapshot(*snapshot)
	return nil
}

// compact moves the changed pools' usage into the snapshot. The caller is inside with.
func (s *Shared) compact(ctx context.Context) error {
	doc, err := ledger.Open(ctx, s.snapshots.store, snapshotKey, func(bool) *supply.Snapshot { return &supply.Snapshot{} })
	if err == nil {
		err = doc.Update(ctx, func(snapshot *supply.Snapshot) { snapshot.Merge(s.doc.Value) })
	}
	if err != nil {
		return err
	}
	s.snapshots.last.Store(doc.Value)
	return s.update(ctx, func(state *supply.Book) { state.Compact(*doc.Value) })
}
