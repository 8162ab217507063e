package supply

import (
	"maps"
	"slices"

	"headcount.dev/headcount/internal/pool"
)

// Updating a pool's usage changes the totals by the difference from its last usage, so that last usage must be stored.
// A pass writes it together with the totals, which makes the write atomic and safe to repeat. To keep that document
// small, a sweep copies the changes into the Baseline and then removes them. A change always overrides the Baseline,
// so a crash between those two writes alters no pool's usage.

// maxChanged is how many pools may have changed before a sweep copies the changes into the Baseline.
const maxChanged = 32

// change is a pool's usage since the Baseline. It has no region if the pool was removed.
type change struct {
	PoolUsage
	Serial int64 `json:"serial,omitempty"`
}

// Baseline is the stored usage of all pools, as it was after the change with the number Serial.
type Baseline struct {
	Serial int64                 `json:"serial"`
	Pools  map[pool.ID]PoolUsage `json:"pools,omitempty"`
}

// Migrate implements ledger.Migrator. Up to format 5 there was no Baseline, so all pools together count as the first change.
func (b *State) Migrate(format int, _ []byte) error {
	if format <= 5 {
		b.Serial = 1
	}
	return nil
}

// NeedsBaseline reports whether the caller must call UseBaseline before any other method.
func (b *State) NeedsBaseline() bool {
	return b.baseline.Serial < b.BaselineSerial
}

// UseBaseline gives the State its Baseline, which the caller must have read after the State. The State does not change it.
func (b *State) UseBaseline(s Baseline) {
	b.baseline = s
}

// WantsCompacting reports whether enough pools have changed to be worth writing the Baseline.
func (b *State) WantsCompacting() bool {
	return len(b.Changed) > maxChanged
}

// Merge copies the supply's changes into the Baseline, unless another sweep has stored later ones.
func (s *Baseline) Merge(b *State) {
	if b.Serial <= s.Serial {
		return
	}
	s.Serial = b.Serial
	for id, c := range b.Changed {
		if put(&s.Pools, id, c.PoolUsage); c.Hardware.Region == "" {
			delete(s.Pools, id)
		}
	}
}

// Compact removes the changes that a stored Baseline has.
func (b *State) Compact(s Baseline) {
	if s.Serial < b.BaselineSerial {
		return
	}
	maps.DeleteFunc(b.Changed, func(_ pool.ID, c change) bool { return c.Serial <= s.Serial })
	// The Baseline's Serial is higher than the State's only if the stored State was lost and has started again from zero.
	b.baseline, b.BaselineSerial, b.Serial = s, s.Serial, max(b.Serial, s.Serial)
	b.recount()
}

func (b *State) usage(id pool.ID) (h PoolUsage, known bool) {
	h = b.baseline.Pools[id]
	if c, changed := b.Changed[id]; changed {
		h = c.PoolUsage
	}
	h.Pool = id
	return h, h.Hardware.Region != ""
}

func (b *State) setUsage(h PoolUsage) {
	b.Serial++
	put(&b.Changed, h.Pool, change{h, b.Serial})
}

// pools lists the usage of all pools, by ID.
func (b *State) pools() (all []PoolUsage) {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(b.Changed)), maps.Keys(b.baseline.Pools))
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if h, known := b.usage(id); known {
			all = append(all, h)
		}
	}
	return all
}
