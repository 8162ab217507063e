package timeline

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/simulator/sim"
)

// raiseMax changes the maximum from n-1 to n, and returns the entry that is due.
// If the handling of its event fails, the process is taken to have died, and a new one gets the event again.
func (r *rig) raiseMax(n int, died func()) string {
	r.t.Helper()
	r.Clock.Sleep(time.Minute)
	r.apply(sim.Change{Do: sim.SetTags, Tags: map[string]string{"max": strconv.Itoa(n)}})
	raised := r.raised(strconv.Itoa(n))
	r.Clock.Sleep(time.Second)
	_, err := r.Handle(r.t.Context(), raised)
	if err != nil && died != nil {
		died()
		r.restart()
		r.Clock.Sleep(20 * time.Second)
		_, err = r.Handle(r.t.Context(), raised)
	}
	r.must(err)
	return fmt.Sprintf("bounds outside #%d: max went from %d to %d", n, n-1, n)
}

func (r *rig) waiting() int {
	rec, err := ledger.Read[record.Record](r.t.Context(), r.store, "pools/"+web)
	r.must(err)
	return len(rec.Unlogged.Waiting)
}

func TestNoCrashLosesOrDoublesAnEntry(t *testing.T) {
	// A pass makes at most six writes here: two to the record, three that move notes on, and one more to the record.
	for crashAt := 1; crashAt <= 6; crashAt++ {
		for _, arrives := range []bool{false, true} {
			t.Run(fmt.Sprintf("write %d, arrives %t", crashAt, arrives), func(t *testing.T) {
				r := newRig(t, sim.Counted, "")
				var want []string
				crashes := 0
				for n := 10; n < 50; n++ {
					writes := 0
					r.store.put = func(key string, write func() error) error {
						if !strings.HasPrefix(key, "limits/") {
							writes++
						}
						if writes < crashAt {
							return write()
						}
						if writes == crashAt && arrives {
							r.must(write())
						}
						return errDown
					}
					want = append(want, r.raiseMax(n, func() { r.store.put, crashes = nil, crashes+1 }))
					if r.store.put != nil && writes >= crashAt {
						crashes++
						r.restart()
					}
					r.store.put = nil
					r.must(r.Sweep(t.Context()))
				}
				if r.want(want...); crashes == 0 || r.waiting() > 0 {
					t.Errorf("after %d crashes, %d notes are left in the record", crashes, r.waiting())
				}
			})
		}
	}
}

func (r *rig) failWritesTo(prefix string) {
	r.store.put = func(key string, write func() error) error {
		if strings.HasPrefix(key, prefix) {
			return errDown
		}
		return write()
	}
}

func TestATimelineThatCannotBeWrittenHoldsNothingBack(t *testing.T) {
	r := newRig(t, sim.Counted, "")
	r.failWritesTo("history/")
	r.increase(r.autoscaler(), 1)
	if view, err := r.Pool(t.Context(), web); err != nil || len(view.Warnings) > 0 || r.StoreTrouble() != nil {
		t.Errorf("the pool has %v, %q, and the store %v", err, view.Warnings, r.StoreTrouble())
	}
	r.change(sim.Change{Do: sim.DeleteSet})
	want := []string{"size 3>4 autoscaler #increase: increase by 1", "pool 4>0 outside #deleteSet: the set was deleted"}
	r.want(want...)

	r.store.put = nil
	for _, node := range []string{"web000000", "web000001", "web000002", "web000003"} {
		r.Cluster.Remove(node)
	}
	r.settle("")
	r.want(want...)
	if ids, err := handlers.Tracked(t.Context(), r.store); err != nil || len(ids) > 0 {
		t.Errorf("the records of %v are left, %v", ids, err)
	}
}

func TestALongOutageLosesTheOldestAndSaysSo(t *testing.T) {
	r := newRig(t, sim.Counted, "")
	r.failWritesTo("history/")
	for n := 10; n < 330; n++ {
		r.raiseMax(n, nil)
	}
	r.store.put = nil
	r.settle("")
	if all, late := r.ask(api.HistoryQuery{}), r.ask(api.HistoryQuery{Since: "1h"}); !all.Incomplete || len(all.Entries) < 280 || late.Incomplete {
		t.Errorf("%d entries; incomplete: %t, and for the last hour %t", len(all.Entries), all.Incomplete, late.Incomplete)
	}
}

func TestAWeekIsKeptInTenKeys(t *testing.T) {
	r := newRig(t, sim.Counted, "")
	const perDay = 48
	for n := 10; n < 10+12*perDay; n++ {
		r.Clock.Sleep(24*time.Hour/perDay - 61*time.Second)
		r.raiseMax(n, nil)
	}
	week, all := r.ask(api.HistoryQuery{Since: "7d"}), r.ask(api.HistoryQuery{Since: "30d"})
	if len(week.Entries) != 7*perDay+1 || week.Incomplete || len(all.Entries) > 11*perDay {
		t.Errorf("the week has %d entries, of %d; incomplete: %t", len(week.Entries), len(all.Entries), week.Incomplete)
	}
	paged := map[string]bool{}
	for query, more := (api.HistoryQuery{Since: "7d", Limit: 100}), true; more; {
		part := r.ask(query)
		for _, e := range part.Entries {
			paged[e.CorrelationID] = true
		}
		query.Until, more = part.Entries[0].At.Format(time.RFC3339Nano), part.Truncated
	}
	if len(paged) != len(week.Entries) {
		t.Errorf("read in parts, the week has %d entries", len(paged))
	}
	if keys, err := r.store.List(t.Context(), "history/"); err != nil || len(keys) != 10 || r.waiting() > 0 {
		t.Errorf("the keys are %v, %v, and the record has %d notes", keys, err, r.waiting())
	}
}

func TestACorruptLogIsReportedAndStartedAgain(t *testing.T) {
	r := newRig(t, sim.Counted, "")
	_, version, err := r.store.Get(t.Context(), "history/recent")
	r.must(err)
	_, err = r.store.Put(t.Context(), "history/recent", []byte("{"), version)
	r.must(err)
	if !r.ask(api.HistoryQuery{}).Incomplete {
		t.Error("the timeline passes for whole")
	}
	r.increase(pool.Request{}, 1)
	if entries := r.ask(api.HistoryQuery{}).Entries; len(entries) != 1 || r.waiting() > 0 {
		t.Errorf("got %+v, and the record has %d notes", entries, r.waiting())
	}
}
