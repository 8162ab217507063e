package historystore

import (
	"context"
	"maps"
	"slices"
	"sync"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/history"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
)

// EachRecord calls use for each stored pool in scope, one call at a time, with its record or the error of reading it.
type EachRecord func(ctx context.Context, use func(pool.ID, *record.Record, error) error) error

// Query returns a part of the history. It writes nothing.
func (s *Store) Query(ctx context.Context, query api.HistoryQuery, subscription string, eachRecord EachRecord) (api.History, error) {
	env := s.env()
	search, err := history.NewSearch(query, env.Now)
	if err != nil {
		return api.History{}, err
	}
	missed := func(err error) error {
		if ledger.Unreadable(err) {
			search.Incomplete, err = true, nil
		}
		return fault.Ignore(err, fault.NotFound)
	}
	// Notes move from the records to the log to the pages. Read in that order, none can slip past.
	waiting := map[pool.ID][]history.Note{}
	err = eachRecord(ctx, func(id pool.ID, rec *record.Record, err error) error {
		if err == nil {
			waiting[id] = rec.Notes(env)
		}
		return missed(err)
	})
	if err != nil {
		return api.History{}, err
	}
	log, err := ledger.Read[history.Log](ctx, s.store, logKey)
	if log == nil {
		log = &history.Log{}
	}
	if err = missed(err); err == nil && query.Pool != "" {
		search.Pool, err = findAmong(query.Pool, slices.AppendSeq(slices.Collect(maps.Keys(waiting)), maps.Keys(log.Pools)))
	}
	if err != nil {
		return api.History{}, err
	}
	search.Add(slices.Concat(slices.Collect(maps.Values(waiting))...))
	search.Add(log.Notes)
	// Pages are large, and a list spares fetching one that has not changed.
	listing := sync.OnceValues(func() (*ledger.Listing, error) { return s.store.Listing(ctx) })
	for _, shelf := range slices.Backward(log.Pages) {
		if !search.Needs(shelf) {
			continue
		}
		store, err := listing()
		if err != nil {
			return api.History{}, err
		}
		page, err := ledger.Read[history.Page](ctx, store, pageKey(shelf))
		if err == nil {
			search.Add(page.Notes)
		} else if err = missed(err); err != nil {
			return api.History{}, err
		}
	}
	return search.Answer(subscription), nil
}

func findAmong(name string, ids []pool.ID) (pool.ID, error) {
	var all api.Overview
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		all.Pools = append(all.Pools, api.Pool{ID: id})
	}
	found, err := all.Find(name)
	return found.ID, err
}
