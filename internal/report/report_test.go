package report_test

import (
	"strings"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/report"
)

func limited() api.Overview {
	return api.Overview{
		Pools: []api.Pool{{
			ID: "g:gpu", MaxSize: 10, ReachableSize: 5, Problems: []api.Problem{{Reason: "ScaleUpLimited", Message: "It cannot grow.", Since: time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)}},
			LimitedBy: &api.Limit{Reason: api.LimitShortage, Message: "sold \x1b[31mout", Until: time.Date(2026, 1, 5, 10, 3, 0, 0, time.UTC)},
		}, {
			ID: "g:web", MaxSize: 20, ReachableSize: 20, Notes: []string{"it spans zones"},
		}},
		Quotas: []api.Quota{
			{Region: "r", Name: "cores", Limit: 100, Used: 40, AtMaximum: 100, Pools: []api.PoolID{"g:gpu", "g:web"}},
			{Region: "r", Name: "ncfamily", Limit: 24, Used: 30, AtMaximum: 60, Pools: []api.PoolID{"g:gpu"}},
		},
	}
}

func wantInOrder(t *testing.T, output string, parts ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(output), " ")
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("no %q in its place in:\n%s", part, output)
		}
	}
}

func TestTheListShowsLimitsQuotaAndNotes(t *testing.T) {
	var out strings.Builder
	report.Pools(&out, limited())
	wantInOrder(t, out.String(), "MAX REACHABLE", "10 5 (Shortage)", "20 20", "LIMIT USED LEFT", "r cores 100 40 60 100", "r ncfamily 24 30 0 60",
		"Warnings: g:gpu: It cannot grow. (ScaleUpLimited) Notes: g:web: it spans zones The pools' maximums add up to more than quota ncfamily in r allows: they would use 60 cores, and the limit is 24.")
}

func TestAPoolShowsItsLimitAndItsOwnQuotas(t *testing.T) {
	var gpu, web strings.Builder
	overview := limited()
	report.Pool(&gpu, overview.Pools[0], overview.Quotas...)
	wantInOrder(t, gpu.String(), `Reachable: 5 (Shortage) until 2026-01-05T10:03:00Z: sold \x1b[31mout`, "It cannot grow. (ScaleUpLimited, since 2026-01-05T10:00:00Z)", "r cores", "r ncfamily")
	report.Pool(&web, overview.Pools[1], overview.Quotas...)
	wantInOrder(t, web.String(), "Reachable: 20 ", "Notes: it spans zones", "r cores 100 40 60")
	if strings.Contains(web.String(), "ncfamily") {
		t.Errorf("it shows another pool's quota:\n%s", &web)
	}
}

func TestTheStoresTroubleIsPrintedOnce(t *testing.T) {
	shared := []api.Problem{{Reason: "StoreNotWritable", Message: "The disk is full."}}
	var out strings.Builder
	report.Pools(&out, api.Overview{
		Pools:   []api.Pool{{ID: "g:a", Problems: shared}, {ID: "g:b", Problems: shared}},
		Notices: []api.Notice{{Kind: "Ledger", Name: "store", Reason: "StoreNotWritable", Message: "The disk is full."}},
	})
	if strings.Count(out.String(), "The disk is full.") != 1 {
		t.Error(out.String())
	}
}
