package historystore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/history"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
)

const setWrite = "Microsoft.Compute/virtualMachineScaleSets/write"

// rig is a history on a store that notes what is read and written, and fails the writes that a test picks.
type rig struct {
	ledger.Memory
	t       *testing.T
	now     time.Time
	history *Store
	serial  int64

	read    []string
	written int
	fails   func(key string) bool
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, now: time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)}
	r.restart()
	return r
}

func (r *rig) restart() {
	r.history = New(ledger.Watch(r, func() time.Time { return r.now }), func() pool.Env { return pool.Env{Now: r.now} }, slog.New(slog.DiscardHandler))
}

func (r *rig) Get(ctx context.Context, key string) ([]byte, string, error) {
	r.read = append(r.read, key)
	return r.Memory.Get(ctx, key)
}

func (r *rig) Put(ctx context.Context, key string, value []byte, version string) (string, error) {
	if r.fails != nil && r.fails(key) {
		return "", errors.New("the process has died")
	}
	r.written += len(value)
	return r.Memory.Put(ctx, key, value, version)
}

// add numbers the notes. Like a record, it offers them again until they are stored.
func (r *rig) add(id pool.ID, notes ...history.Note) {
	for n := range notes {
		r.serial++
		notes[n].Pool, notes[n].Serial = id, r.serial
	}
	for r.history.Add(r.t.Context(), notes) == nil {
		r.restart()
	}
}

func (r *rig) event() history.Note {
	return history.Note{At: r.now, Operation: setWrite, CorrelationID: fmt.Sprintf("00000000-0000-0000-0000-%012d", r.serial)}
}

// requests adds increases of one pool, each with its write and its event.
func (r *rig) requests(id pool.ID, count int, pace time.Duration) {
	for range count {
		asked := r.now
		r.now = r.now.Add(pace / 2)
		r.add(id, history.Note{At: asked, Kind: api.HistorySize, Cause: "increase by 1", Call: history.Resize},
			history.Note{At: r.now, Since: asked, Call: history.Resize}, r.event())
		r.now = r.now.Add(pace / 2)
	}
}

func (r *rig) ask(query api.HistoryQuery) []api.HistoryEntry {
	r.t.Helper()
	r.read = nil
	answer, err := r.history.Query(r.t.Context(), query, "", func(context.Context, func(pool.ID, *record.Record, error) error) error { return nil })
	if err != nil || answer.Incomplete {
		r.t.Fatalf("incomplete: %t, %v", answer.Incomplete, err)
	}
	return answer.Entries
}

func TestTheLatestEntriesNeedNoPage(t *testing.T) {
	for _, pace := range []time.Duration{100 * time.Millisecond, 2 * time.Second, 30 * time.Second} {
		r := newRig(t)
		r.requests("rg:web", 170, pace)
		for range 20 { // These pass the points at which both documents are at their emptiest.
			r.requests("rg:web", 1, pace)
			all := r.ask(api.HistoryQuery{})
			// Requests on one pool that are less than a second apart need older notes to tell their events apart.
			for limit, keys := range map[int][]string{1: {recentKey}, 50: {recentKey, logKey}} {
				if diff := cmp.Diff(all[len(all)-limit:], r.ask(api.HistoryQuery{Limit: limit})); diff != "" || (pace > time.Second && !slices.Equal(r.read, keys)) {
					t.Fatalf("at one request in %s, the last %d entries took %v: %s", pace, limit, r.read, diff)
				}
			}
		}
		if r.ask(api.HistoryQuery{}); !slices.Contains(r.read, "history/0") {
			t.Error("no page was written")
		}
	}
}

func TestTheLatestEntryFindsItsEventInAPage(t *testing.T) {
	r := newRig(t)
	lastRead, event := r.now, r.event()
	r.add("rg:gpu", event)
	r.requests("rg:web", 200, time.Second)
	r.add("rg:gpu", history.Note{At: r.now, Since: lastRead, Kind: api.HistorySize, Actor: api.ActorOutside})
	if got := r.ask(api.HistoryQuery{Limit: 1}); got[0].CorrelationID != event.CorrelationID {
		t.Errorf("got %+v", got)
	}
}

func TestFilingCostsTheSameAmongManyPools(t *testing.T) {
	r := newRig(t)
	for n := range 200 {
		r.add(pool.ID(fmt.Sprint("rg:pool", n)), r.event())
	}
	r.written = 0
	if r.add("rg:web", r.event()); r.written > 64*200 {
		t.Errorf("one note took %d bytes", r.written)
	}
	if data, _, _ := r.Get(t.Context(), recentKey); slices.Contains(strings.Split(string(data), `"`), "rg:pool0") {
		t.Error("each pass rewrites the name of a pool that has long been quiet")
	}
}

func TestNoCrashWhileMovingNotesLosesOrDoublesOne(t *testing.T) {
	// The longest move writes the recent notes, the log, the recent notes, a page and the log.
	for crashAt := 2; crashAt <= 5; crashAt++ {
		r, writes, crashes := newRig(t), 0, 0
		r.fails = func(string) bool {
			if writes++; writes == crashAt && crashes < 3 {
				crashes++
				return true
			}
			return false
		}
		for range 250 {
			writes = 0
			r.requests("rg:web", 1, time.Minute)
		}
		if got := r.ask(api.HistoryQuery{}); len(got) != 250 || crashes == 0 || !slices.Contains(r.read, "history/0") {
			t.Errorf("%d crashes at write %d leave %d entries in %v", crashes, crashAt, len(got), r.read)
		}
	}
}

func TestALogAndAPageOfFormat5AreKept(t *testing.T) {
	r := newRig(t)
	old := func(key, fields string, at time.Time) {
		notes, _ := json.Marshal([]history.Note{{At: at, Pool: "rg:gone", Kind: api.HistoryPool, Cause: key}})
		if _, err := r.Put(t.Context(), key, fmt.Appendf(nil, `{"format":5,"key":%q,"value":{%s,"notes":%s}}`, key, fields, notes), ""); err != nil {
			t.Fatal(err)
		}
	}
	old("history/3", `"opened":"2026-01-05T01:00:00Z"`, r.now.Add(-2*time.Hour))
	old(logKey, `"pools":{"rg:gone":"2026-01-05T00:00:00Z"},
		"pages":[{"slot":3,"opened":"2026-01-05T01:00:00Z","first":"2026-01-05T01:00:00Z","last":"2026-01-05T01:00:00Z"}]`, r.now.Add(-time.Hour))
	total := 2
	for _, requests := range []int{0, 1, 30, 200} {
		r.requests("rg:web", requests, time.Second)
		total += requests
		if all, gone := r.ask(api.HistoryQuery{}), r.ask(api.HistoryQuery{Pool: "gone"}); len(all) != total || len(gone) != 2 {
			t.Fatalf("got %d of %d entries, and %d of the deleted pool", len(all), total, len(gone))
		}
	}
}

func TestALateEventIsKeptOnlyForAPoolWithAPast(t *testing.T) {
	for _, requestsSince := range []int{0, 30} {
		r := newRig(t)
		r.add("rg:gone", history.Note{At: r.now, Since: r.now.Add(-time.Minute), Kind: api.HistorySize, Actor: api.ActorOutside})
		late := []events.Trigger{{Time: r.now, Operation: setWrite}}
		r.requests("rg:web", requestsSince, time.Second)
		r.written = 0
		if r.history.AddLate(t.Context(), "rg:stranger", late); r.written > 0 {
			t.Error("an event about an unknown pool was stored")
		}
		r.history.AddLate(t.Context(), "rg:gone", late)
		if got := r.ask(api.HistoryQuery{Pool: "gone"}); got[0].Operation != setWrite {
			t.Errorf("after %d requests: got %+v", requestsSince, got)
		}
	}
}
