package handlers_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
)

func TestTheTimelineStartsWithTheSizeChangesOfOlderFormats(t *testing.T) {
	for format := 1; format <= 3; format++ {
		_, _, reconciler := open(t, format)
		query := api.HistoryQuery{Pool: "shop:web", Since: "365d"}
		before, err := reconciler.History(t.Context(), query)
		must(t, err)
		if !slices.ContainsFunc(before.Entries, func(e api.HistoryEntry) bool { return e.Kind == api.HistorySize && e.Target != nil }) {
			t.Errorf("format %d shows no size change: %+v", format, before.Entries)
		}
		_, err = reconciler.Pause(t.Context(), "shop:web", api.Up, time.Hour, "", pool.Request{})
		must(t, err)
		after, err := reconciler.History(t.Context(), query)
		must(t, err)
		last := len(after.Entries) - 1
		if diff := cmp.Diff(before.Entries, after.Entries[:last]); diff != "" || after.Entries[last].Kind != api.HistoryPause {
			t.Errorf("format %d: the last entry is %+v, and the others: %s", format, after.Entries[last], diff)
		}
	}
}
