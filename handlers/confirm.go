package handlers

import (
	"context"
	"time"

	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/work"
)

// A sweep does not write the record of a pool that has not changed. It notes the time in the group's
// document, so whatever shows or judges a pool's age must look there too.

// unchanged says when a group's pools were last seen to be as their records have them.
// It names only the exceptions, because each scaling request reads it.
type unchanged struct {
	At     time.Time                       `json:"unchangedAt,omitzero"`
	Except map[pool.ID]record.Confirmation `json:"confirmed,omitempty"` // Up to format 5, this named every pool.
}

// of returns what is known of one pool. That is nothing if its record has a newer reading.
func (u unchanged) of(rec *record.Record) record.Confirmation {
	c, excepted := u.Except[rec.State.ID]
	if !excepted && u.At.After(rec.State.ObservedAt) {
		return rec.Confirm(u.At)
	}
	return c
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
		state.unchanged = unchanged{At: common.At, Except: map[pool.ID]record.Confirmation{}}
		for id, doc := range docs {
			if doc == nil {
				state.Except[id] = old.Except[id]
			} else if rec := doc.Value; !found[id] && rec.State.Visible() && !rec.Confirmed(old.of(rec)).State.ObservedAt.Equal(rec.Confirmed(common.of(rec)).State.ObservedAt) {
				state.Except[id] = old.of(rec)
			}
		}
	})
}

// confirmed returns a record with its true age, for a view. If its group cannot be read, it only looks older.
func (b *base) confirmed(ctx context.Context, rec *record.Record) *record.Record {
	if b.env().Age(rec.State.ObservedAt) < time.Second {
		return rec // as after most scaling requests, which need not pay for another read
	}
	state, err := ledger.Read[groupState](ctx, b.deps.Store, groupPrefix+rec.State.ID.Group())
	if err != nil {
		return rec
	}
	return rec.Confirmed(state.of(rec))
}
