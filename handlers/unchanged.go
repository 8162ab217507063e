package handlers

import (
	"context"
	"time"

	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/work"
)

// A sweep does not write the record of a pool that has not changed. It only notes the time in the group's document. So any code
// that needs a pool's age must read that document too.

// unchanged says when a sweep last found a group's pools unchanged. It has one time for all of them and names only the
// exceptions, because each scaling request reads it.
type unchanged struct {
	At     time.Time                    `json:"unchangedAt,omitzero"`
	Except map[pool.ID]record.Unchanged `json:"confirmed,omitempty"` // Up to format 5, this named every pool.
}

// of returns when one pool was last found unchanged. If the pool's record has a newer reading, Record.WithAge ignores the
// result.
func (u unchanged) of(rec *record.Record) record.Unchanged {
	c := u.entry(rec.State.ID)
	if c.Reading.IsZero() && c.At.After(rec.State.ObservedAt) {
		return rec.UnchangedAt(c.At)
	}
	return c
}

// entry returns a pool's exception, or else the common time. An entry that names no reading holds for any reading before its time.
func (u unchanged) entry(id pool.ID) record.Unchanged {
	if c, excepted := u.Except[id]; excepted {
		return c
	}
	return record.Unchanged{At: u.At}
}

// noteUnchanged stores that a list has shown these pools unchanged. The group's other pools keep the age that they had.
func (g *groupPass) noteUnchanged(ctx context.Context, found map[pool.ID]bool, docs map[pool.ID]*document, listedAt time.Time) error {
	ctx, cancel := work.Lasting(ctx)
	defer cancel()
	return g.doc.Update(ctx, func(state *groupState) {
		old, common := state.unchanged, unchanged{At: state.At}
		if len(found) > 0 {
			common.At = listedAt
			g.stamp(state)
		}
		state.unchanged = unchanged{At: common.At, Except: map[pool.ID]record.Unchanged{}}
		for id, doc := range docs {
			if doc == nil || g.failed[id] { // what the store has of this pool is not known
				state.Except[id] = old.entry(id)
			} else if rec := doc.Value; !found[id] && rec.State.Visible() && !rec.WithAge(old.of(rec)).State.ObservedAt.Equal(rec.WithAge(common.of(rec)).State.ObservedAt) {
				state.Except[id] = old.of(rec)
			}
		}
	})
}

// withAge returns a copy of the record with its true age. If the group's document cannot be read, the pool only looks older
// than it is.
func (b *base) withAge(ctx context.Context, rec *record.Record) *record.Record {
	if b.env().Age(rec.State.ObservedAt) < time.Second {
		return rec // the record was just read, as it is after most scaling requests, so the group's document adds nothing
	}
	state, err := ledger.Read[groupState](ctx, b.deps.Store, groupPrefix+rec.State.ID.Group())
	if err != nil {
		return rec
	}
	return rec.WithAge(state.of(rec))
}
