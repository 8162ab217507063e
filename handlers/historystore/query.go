package historystore

import (
	"context"
	"maps"
	"slices"
	"time"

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
	// Notes move from the records to the recent notes, the log and the pages. Reading them in that order misses none.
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
	recent, err := read[history.Recent](ctx, s.store, recentKey)
	if err = missed(err); err != nil {
		return api.History{}, err
	}
	newest := append(slices.Concat(slices.Collect(maps.Values(waiting))...), recent.Notes...)
	if query.Pool == "" {
		if search.Add(newest); !recent.LogUntil.IsZero() && !search.Needs(time.Time{}, recent.LogUntil) {
			return search.Answer(subscription), nil
		}
	}
	log, err := read[history.Log](ctx, s.store, logKey)
	if err = missed(err); err == nil && query.Pool != "" {
		// The name may be that of a deleted pool, which only the history knows.
		ids := slices.AppendSeq(slices.Collect(maps.Keys(waiting)), maps.Keys(log.Pools))
		for _, note := range recent.Notes {
			ids = append(ids, note.Pool)
		}
		search.Pool, err = findAmong(query.Pool, ids)
		search.Add(newest)
	}
	if err != nil {
		return api.History{}, err
	}
	search.Add(log.Notes)
	if !slices.ContainsFunc(log.Pages, func(ref history.PageRef) bool { return search.Needs(ref.First, ref.Last) }) {
		return search.Answer(subscription), nil
	}
	select {
	case s.pageReaders <- struct{}{}:
		defer func() { <-s.pageReaders }()
	case <-ctx.Done():
		return api.History{}, ctx.Err()
	}
	for _, ref := range slices.Backward(log.Pages) {
		if search.Needs(ref.First, ref.Last) {
			page, err := read[history.Page](ctx, s.store, pageKey(ref))
			if err = missed(err); err != nil {
				return api.History{}, err
			}
			search.Add(page.Notes)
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
