// Package historystore moves the history's notes out of the records into a log and its pages, and answers queries.
// A failure to write reaches no caller: the notes wait in their record, where a query finds them too.
package historystore

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"time"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/history"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/text"
)

const (
	recentKey = "history/recent"
	logKey    = "history/log"
	// fileTime is the longest that a pass waits for the history. After a failure, passes skip it for filePause.
	fileTime  = 5 * time.Second
	filePause = 30 * time.Second
)

func pageKey(ref history.PageRef) string {
	return fmt.Sprintf("history/%d", ref.Slot)
}

// Store is the stored history. It lets a process's passes take turns at writing, where they would otherwise race.
type Store struct {
	env   func() pool.Env
	log   *slog.Logger
	store *ledger.Watched // Its failures are tracked apart from the records', which stop every pool from scaling.
	turn  chan struct{}
	// pageReaders limits the queries that hold a page in memory, where it takes about ten times its stored size.
	pageReaders chan struct{}

	doc   *ledger.Document[history.Recent] // loaded when first needed; each write validates it
	pause pool.Timer
}

// New returns a Store. It makes no call.
func New(store *ledger.Watched, env func() pool.Env, log *slog.Logger) *Store {
	return &Store{store: store, env: env, log: log, turn: make(chan struct{}, 1), pageReaders: make(chan struct{}, 2)}
}

// Add stores notes in the history. It returns them once they are stored, and nil if it could not store them. Adding a note twice
// is harmless.
func (s *Store) Add(ctx context.Context, notes []history.Note) (filed []history.Note) {
	if len(notes) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, fileTime)
	defer cancel()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil
	}
	now := s.env().Now
	if s.pause.Left(now) > 0 {
		return nil
	}
	err := s.append(ctx, notes)
	if err == nil {
		filed, err = slices.Clone(notes), s.moveOn(ctx, now)
	}
	if err != nil {
		s.pause = pool.StartTimer(now, filePause)
		s.log.LogAttrs(ctx, slog.LevelWarn, "postponed", slog.String("error", "writing the history: "+err.Error()))
	}
	return filed
}

func (s *Store) append(ctx context.Context, notes []history.Note) error {
	if s.doc == nil {
		doc, err := ledger.OpenOrZero[history.Recent](ctx, s.store, recentKey)
		if err != nil {
			return err
		}
		s.doc = doc
	}
	return s.doc.Update(ctx, func(recent *history.Recent) { recent.Add(notes) })
}

// moveOn moves notes out of the documents that are full. It stores them in the next document before it
// removes them, so a crash leaves copies and loses nothing.
func (s *Store) moveOn(ctx context.Context, now time.Time) error {
	moving := s.doc.Value.Overflow()
	if len(moving) == 0 {
		return nil
	}
	log, err := change(ctx, s.store, logKey, func(log *history.Log) { log.Add(now, moving) })
	if err == nil {
		err = s.doc.Update(ctx, func(recent *history.Recent) { recent.Moved(log.Value, moving) })
	}
	if err != nil {
		return err
	}
	if moving = log.Value.Overflow(now); len(moving) == 0 {
		return nil
	}
	ref := log.Value.Pages[len(log.Value.Pages)-1]
	if _, err := change(ctx, s.store, pageKey(ref), func(page *history.Page) { page.Add(ref, moving) }); err != nil {
		return err
	}
	return log.Update(ctx, func(log *history.Log) { log.Moved(ref, moving) })
}

func change[T any](ctx context.Context, store ledger.Store, key string, apply func(*T)) (*ledger.Document[T], error) {
	doc, err := ledger.OpenOrZero[T](ctx, store, key)
	if err != nil {
		return nil, err
	}
	return doc, doc.Update(ctx, apply)
}

// read returns an empty value with any error.
func read[T any](ctx context.Context, store ledger.Store, key string) (*T, error) {
	value, err := ledger.Read[T](ctx, store, key)
	if err != nil {
		value = new(T)
	}
	return value, err
}

// AddLate keeps the events about a pool without a record, if the history mentions that pool.
// A sweep may have seen the pool go before its events arrived.
func (s *Store) AddLate(ctx context.Context, id pool.ID, announced []events.Trigger) {
	notes := EventNotes(s.env(), id, announced, nil)
	if len(notes) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, fileTime)
	defer cancel()
	// If a document cannot be read, the events are dropped. The entry then lacks only its correlation ID.
	recent, _ := read[history.Recent](ctx, s.store, recentKey)
	if !slices.ContainsFunc(recent.Notes, func(n history.Note) bool { return n.Pool == id }) {
		if log, _ := read[history.Log](ctx, s.store, logKey); log.Pools[id].IsZero() {
			return
		}
	}
	s.Add(ctx, notes)
}

// EventNotes returns the notes for those events that can explain a change and have not been seen.
func EventNotes(env pool.Env, id pool.ID, announced []events.Trigger, seen []string) (notes []history.Note) {
	for _, t := range announced {
		note := history.Note{At: t.Time, Pool: id, CorrelationID: t.CorrelationID, Operation: t.Operation, Failed: t.Failed}
		if note.At.IsZero() || note.At.After(env.Now.Add(time.Minute)) {
			note.At = env.Now
		}
		if t.Instance != "" {
			note.Instances = []string{text.Clip(path.Base(string(t.Instance)), 100)}
		}
		if history.CanExplain(note, env.Now) && !slices.Contains(seen, t.ID) {
			notes = append(notes, note)
		}
	}
	return notes
}
