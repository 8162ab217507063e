package app_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"headcount.dev/headcount/adapters/app"
	"headcount.dev/headcount/functions"
	"headcount.dev/headcount/simulator/sim"
)

func TestPollsFetchOnlyChangedPools(t *testing.T) {
	ctx := t.Context()
	reconciler, cloud := newReconciler(t)
	var sent atomic.Int64
	client := connect(t, app.Options{}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		functions.Routes(reconciler, functions.Options{}).ServeHTTP(answer, r) // a new instance each time
		sent.Store(int64(strings.Count(answer.Body.String(), `"targetSize"`)))
		w.Header().Set("ETag", answer.Header().Get("ETag"))
		_, _ = answer.Body.WriteTo(w)
	}))
	poll := func(what string, wantSent int64) {
		t.Helper()
		must(t, reconciler.Sweep(ctx))
		want, err := reconciler.Pools(ctx, "")
		must(t, err)
		got, err := client.Pools(ctx, "")
		must(t, err)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || sent.Load() != wantSent {
			t.Errorf("%s: %d pools were sent, want %d; %s", what, sent.Load(), wantSent, diff)
		}
		got.Pools[0].Instances[0].ProviderID = "a caller's own business"
	}
	poll("at first", 1)
	poll("no change", 0)
	must(t, cloud.Apply(sim.Change{Do: sim.CreateSet, Set: "shop:cpu", Capacity: new(1)}))
	poll("a new pool", 1)
	must(t, cloud.Apply(sim.Change{Do: sim.DeleteSet, Set: "shop:cpu"}))
	poll("a pool is gone", 0)
}
