package supply

import (
	"maps"
	"slices"

	"headcount.dev/headcount/internal/pool"
)

// Entering a pool's usage changes the totals by the difference from its last usage, so that last usage must be stored.
// A pass writes it together with the totals, which makes the write atomic and safe to repeat. To keep that document
// small, a sweep copies the changes into the Snapshot and then removes them. A change always overrides the Snapshot,
// so a crash between those two writes alters no pool's usage.

// maxChanged is how many changed pools a sweep leaves out of the Snapshot.
const maxChanged = 32

// change is a pool's usage since the Snapshot. It has no region if the pool was removed.
type change struct {
	Holding
	Serial int64 `json:"serial,omitempty"`
}

// Snapshot is the stored usage of all pools, as it was after the change with the number Serial.
type Snapshot struct {
	Serial int64               `json:"serial"`
	Pools  map[pool.ID]Holding `json:"pools,omitempty"`
}

// Migrate implements ledger.Migrator. Up to format 5 there was no Snapshot, so all pools together count as the first change.
func (b *Book) Migrate(int, []byte) error {
	b.Serial = 1
	return nil
}

// NeedsSnapshot reports whether the caller must call UseSnapshot before any other method.
func (b *Book) NeedsSnapshot() bool {
	return b.snapshot.Serial < b.SnapshotSerial
}

// UseSnapshot supplies a Snapshot that was read after the supply. The supply does not change it.
func (b *Book) UseSnapshot(s Snapshot) {
	b.snapshot = s
}

// WantsCompacting reports whether enough pools have changed to be worth writing the Snapshot.
func (b *Book) WantsCompacting() bool {
	return len(b.Changed) > maxChanged
}

// Merge copies the supply's changes into the Snapshot, unless another sweep has stored later ones.
func (s *Snapshot) Merge(b *Book) {
	if b.Serial <= s.Serial {
		return
	}
	s.Serial = b.Serial
	for id, c := range b.Changed {
		if put(&s.Pools, id, c.Holding); c.Kind.Region == "" {
			delete(s.Pools, id)
		}
	}
}

// Compact removes the changes that a stored Snapshot has.
func (b *Book) Compact(s Snapshot) {
	if s.Serial < b.SnapshotSerial {
		return
	}
	maps.DeleteFunc(b.Changed, func(_ pool.ID, c change) bool { return c.Serial <= s.Serial })
	// The Snapshot's number is the higher only if the supply was lost and has started again.
	b.snapshot, b.SnapshotSerial, b.Serial = s, s.Serial, max(b.Serial, s.Serial)
	b.recount()
}

func (b *Book) usage(id pool.ID) (h Holding, known bool) {
	h = b.snapshot.Pools[id]
	if c, changed := b.Changed[id]; changed {
		h = c.Holding
	}
	h.Pool = id
	return h, h.Kind.Region != ""
}

func (b *Book) setUsage(h Holding) {
	b.Serial++
	put(&b.Changed, h.Pool, change{h, b.Serial})
}

// pools lists the usage of all pools, by ID.
func (b *Book) pools() (all []Holding) {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(b.Changed)), maps.Keys(b.snapshot.Pools))
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if h, known := b.usage(id); known {
			all = append(all, h)
		}
	}
	return all
}
