// Package historystore moves the history's notes out of the records into a log and its pages, and answers queries.
// A failure to write reaches no caller: the notes wait in their record, where a query finds them too.
package historystore

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/history"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/text"
)

const (
	logKey = "history/log"
	// fileTime is all that the history can cost a pass, and filePause is how long it costs nothing after a failure.
	fileTime  = 5 * time.Second
	filePause = 30 * time.Second
)

func pageKey(shelf history.Shelf) string {
	return fmt.Sprintf("history/%d", shelf.Slot)
}

// Store is the stored history. It lets a process's passes take turns at the log, where they would otherwise race.
type Store struct {
	env   func() pool.Env
	log   *slog.Logger
	store *ledger.Watched // It is watched apart from the records, because trouble with those stops every pool.
	turn  chan struct{}

	doc   *ledger.Document[history.Log] // loaded when first needed; each write validates it
	pause pool.Timer
}

// New returns a Store. It makes no call.
func New(store *ledger.Watched, env func() pool.Env, log *slog.Logger) *Store {
	return &Store{store: store, env: env, log: log, turn: make(chan struct{}, 1)}
}

// Add puts notes in the log, and returns them if they are stored. Adding a note twice is harmless.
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
	err := s.append(ctx, now, notes)
	if err == nil {
		filed, err = slices.Clone(notes), s.shelve(ctx)
	}
	if err != nil {
		s.pause = pool.StartTimer(now, filePause)
		s.log.LogAttrs(ctx, slog.LevelWarn, "postponed", slog.String("error", "writing the timeline: "+err.Error()))
	}
	return filed
}

func (s *Store) append(ctx context.Context, now time.Time, notes []history.Note) error {
	if s.doc == nil {
		doc, err := ledger.Open(ctx, s.store, logKey, func(bool) *history.Log { return &history.Log{} })
		if err != nil {
			return err
		}
		s.doc = doc
	}
	return s.doc.Update(ctx, func(log *history.Log) { log.Add(now, notes) })
}

// shelve empties a full log into its page.
func (s *Store) shelve(ctx context.Context) error {
	shelf, full := s.doc.Value.Full()
	if !full {
		return nil
	}
	moving := s.doc.Value.Notes
	page, err := ledger.Open(ctx, s.store, pageKey(shelf), func(bool) *history.Page { return &history.Page{} })
	if err == nil {
		err = page.Update(ctx, func(page *history.Page) { page.Add(shelf, moving) })
	}
	if err != nil {
		return err
	}
	return s.doc.Update(ctx, func(log *history.Log) { log.Moved(shelf, moving) })
}

// AddLate keeps the events about a pool without a record, if it has a past. A sweep may have seen it go before they came.
func (s *Store) AddLate(ctx context.Context, id pool.ID, announced []events.Trigger) {
	notes := EventNotes(s.env(), id, announced, nil)
	if len(notes) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, fileTime)
	defer cancel()
	if log, err := ledger.Read[history.Log](ctx, s.store, logKey); err == nil && !log.Pools[id].IsZero() {
		s.Add(ctx, notes)
	}
}

// AddAgentPoolCalls keeps the events about agent pools. These name the person who made a change, while a scale set's own events only name AKS.
func (s *Store) AddAgentPoolCalls(ctx context.Context, records []*record.Record, calls []events.Trigger) {
	var notes []history.Note
	for _, rec := range records {
		own := seq.Filter(calls, func(t events.Trigger) bool { return strings.EqualFold(t.AgentPool, rec.Set.Agent.Name) })
		notes = append(notes, EventNotes(s.env(), rec.ID, own, nil)...)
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
		if history.Tells(note, env.Now) && !slices.Contains(seen, t.ID) {
			notes = append(notes, note)
		}
	}
	return notes
}
