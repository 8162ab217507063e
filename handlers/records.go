package handlers

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/text"
	"headcount.dev/headcount/internal/work"
)

// The store's keys start with one of these.
const (
	poolPrefix  = "pools/"
	groupPrefix = "groups/"
	jobPrefix   = "jobs/"
)

// splitKey returns a key's prefix, and the name that follows it.
func splitKey(key string) (prefix, name string) {
	prefix, name, _ = strings.Cut(key, "/")
	return prefix + "/", name
}

// storeReaders is how many records are fetched at once.
const storeReaders = 16

// document is a pool's record as it is stored.
type document = ledger.Document[record.Record]

func (b *base) openRecord(ctx context.Context, id pool.ID) (*document, error) {
	return ledger.Open(ctx, b.deps.Store, poolPrefix+string(id), func(rebuilt bool) *record.Record {
		fresh := record.New(id)
		if rebuilt {
			b.deps.Log.LogAttrs(ctx, slog.LevelError, "corrupt record set aside", slog.String("pool", string(id)))
			fresh.RebuiltAt = b.env().Now
			fresh.Schedule.Want()
		}
		return fresh
	})
}

// update changes a record on headcount's own initiative.
func (b *base) update(ctx context.Context, doc *document, change func(*record.Record, pool.Env)) error {
	return b.updateAs(ctx, doc, api.ActorHeadcount, change)
}

// updateAs changes a record, and logs the history that the change wrote. An empty actor is headcount itself.
func (b *base) updateAs(ctx context.Context, doc *document, actor api.Actor, change func(*record.Record, pool.Env)) error {
	var added []api.SizeChange
	err := doc.Update(ctx, func(rec *record.Record) {
		before := slices.Clone(rec.History[max(0, len(rec.History)-1):])
		env := b.env()
		env.Actor = cmp.Or(actor, api.ActorHeadcount)
		change(rec, env)
		added = rec.History
		for n, entry := range rec.History {
			if slices.Contains(before, entry) {
				added = rec.History[n+1:]
			}
		}
	})
	if err != nil {
		return err
	}
	for _, entry := range added {
		b.deps.Log.LogAttrs(ctx, slog.LevelInfo, "size", slog.String("pool", string(doc.Value.State.ID)), slog.Int("from", entry.From),
			slog.Int("to", entry.To), slog.Int("observed", entry.Observed), slog.String("cause", entry.Cause), slog.Bool("failure", entry.Failure))
	}
	return nil
}

// knownID returns a caller's ID as the store spells it. It fails if that cannot be a pool in scope.
func (b *base) knownID(id pool.ID) (pool.ID, error) {
	if id = pool.NewID(id.Group(), id.Name()); !id.Valid() || b.backend(id.Group()) == nil {
		return "", fault.New(fault.NotFound, "there is no pool %q", text.Clip(string(id), 200))
	}
	return id, nil
}

// openVisible returns the record of a pool that a caller names.
func (b *base) openVisible(ctx context.Context, id pool.ID) (*document, error) {
	id, err := b.knownID(id)
	if err != nil {
		return nil, err
	}
	doc, err := b.openRecord(ctx, id)
	if err == nil && !doc.Value.State.Visible() {
		err = missing(doc.Value)
	}
	return doc, err
}

// missing is the error for a record that shows no pool.
func missing(rec *record.Record) error {
	if rec.Unread() {
		return fault.New(fault.Unavailable, "pool %s has not been read yet", rec.State.ID)
	}
	return fault.New(fault.NotFound, "there is no pool %q", rec.State.ID)
}

// Tracked lists the pools that have a record in a store.
func Tracked(ctx context.Context, store ledger.Store) ([]pool.ID, error) {
	versions, err := store.List(ctx, poolPrefix)
	if err != nil {
		return nil, fmt.Errorf("listing the ledger: %w", err)
	}
	return poolIDs(versions), nil
}

func poolIDs(versions map[string]string) []pool.ID {
	var ids []pool.ID
	for _, key := range slices.Sorted(maps.Keys(versions)) {
		if kind, name := splitKey(key); kind == poolPrefix {
			ids = append(ids, pool.ID(name))
		}
	}
	return ids
}

// storedIDs picks the pools that are in scope from a list of the store.
func (b *base) storedIDs(versions map[string]string) []pool.ID {
	return slices.DeleteFunc(poolIDs(versions), func(id pool.ID) bool { return b.backend(id.Group()) == nil })
}

// eachRecord calls use for each stored pool in scope, one call at a time, with its record or the error of reading it.
func (b *base) eachRecord(ctx context.Context, use func(pool.ID, *record.Record, error) error) error {
	b, versions, err := b.listing(ctx)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	return work.Each(storeReaders, b.storedIDs(versions), func(id pool.ID) error {
		rec, err := ledger.Read[record.Record](ctx, b.deps.Store, poolPrefix+string(id))
		mu.Lock()
		defer mu.Unlock()
		return use(id, rec, err)
	})
}

// readRecords returns the records of the visible pools, sorted by ID. It skips a corrupt one, which that pool's own pass
// repairs.
func (b *base) readRecords(ctx context.Context) (records []*record.Record, err error) {
	err = b.eachRecord(ctx, func(_ pool.ID, rec *record.Record, err error) error {
		if err == nil && rec.State.Visible() {
			records = append(records, rec)
		}
		if ledger.Unreadable(err) {
			return nil
		}
		return fault.Ignore(err, fault.NotFound)
	})
	slices.SortFunc(records, func(a, b *record.Record) int { return strings.Compare(string(a.State.ID), string(b.State.ID)) })
	return records, err
}

// History returns a part of the history. It never calls a backend, and writes nothing.
func (r reader) History(ctx context.Context, query api.HistoryQuery) (api.History, error) {
	return r.history.Query(ctx, query, r.config.Subscription, r.eachRecord)
}
