package app_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"headcount.dev/headcount/adapters/app"
	"headcount.dev/headcount/adapters/azure"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/functions"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/simulator/sim"
)

const gpu = "shop:gpu"

// still is a clock that stands still, a queue that never delivers and an observer that does not listen.
type still struct{}

func (still) Now() time.Time                                           { return time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC) }
func (still) Sleep(time.Duration)                                      {}
func (still) Send(context.Context, handlers.Task, time.Duration) error { return nil }
func (still) Received(handlers.Outcome, time.Duration)                 {}
func (still) Changed(handlers.Change)                                  {}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, o app.Options, handler http.Handler) *app.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	o.URL = server.URL + o.URL
	client, err := app.New(o)
	must(t, err)
	return client
}

func newReconciler(t *testing.T) (*handlers.Reconciler, *sim.Azure) {
	t.Helper()
	cloud := sim.New(sim.Config{Now: still{}.Now})
	must(t, cloud.Apply(sim.Change{Do: sim.CreateSet, Set: gpu, Capacity: new(3), Tags: map[string]string{"min": "0", "max": "10"}}))
	backend, err := azure.New(azure.Options{Subscription: cloud.Subscription(), Groups: []string{"shop"}, Endpoint: sim.Endpoint, HTTP: cloud.Client(), Now: still{}.Now})
	must(t, err)
	reconciler := handlers.New(handlers.Config{Subscription: cloud.Subscription(), Scaling: true, FullRefresh: time.Hour}, handlers.Deps{
		Store: &ledger.Memory{}, Queue: still{}, Backends: []handlers.Backend{backend}, Observer: still{}, Clock: still{}, Log: slog.New(slog.DiscardHandler),
	})
	must(t, reconciler.Sweep(t.Context()))
	return reconciler, cloud
}

func TestTheClientIsTheReconcilerAtADistance(t *testing.T) {
	ctx := t.Context()
	reconciler, cloud := newReconciler(t)
	client := connect(t, app.Options{URL: "/api/", Token: "token\n"}, functions.Routes(reconciler, functions.Options{Token: "token"}))

	want, err := reconciler.Pools(ctx, "")
	must(t, err)
	got, err := client.Pools(ctx, "")
	must(t, err)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
	if same, err := client.Pools(ctx, got.ETag); err != nil || !cmp.Equal(same, api.Overview{ETag: got.ETag}) {
		t.Errorf("an unchanged ledger gave %+v, %v", same, err)
	}

	wantTarget := func(size int) func(api.Pool, error) {
		return func(view api.Pool, err error) {
			t.Helper()
			if err != nil || view.TargetSize != size {
				t.Errorf("the target is %d (%v), want %d", view.TargetSize, err, size)
			}
		}
	}
	must(t, cloud.Apply(sim.Change{Do: sim.Resize, Set: gpu, Capacity: new(4), Instant: true}))
	first := got.Pools[0].Instances[0].ProviderID
	must(t, client.Send(ctx, []events.Change{{Kind: events.Node, Name: "n", ProviderID: first, What: events.Added}, {Kind: events.KubeletConfig, Name: "k"}}))
	wantTarget(4)(client.Pool(ctx, "Shop:GPU"))

	must(t, cloud.Apply(sim.Change{Do: sim.DelayListing, For: sim.Duration(time.Hour)}))
	wantTarget(6)(client.Increase(ctx, gpu, 2, "once"))
	wantTarget(6)(client.Increase(ctx, gpu, 2, "once"))
	if view, err := client.Decrease(ctx, gpu, 1, ""); err != nil || view.ExpectedNodes != 5 {
		t.Errorf("a decrease left %d expected, %v", view.ExpectedNodes, err)
	}
	view, err := client.DeleteNodes(ctx, gpu, []api.NodeRef{{ProviderID: first}})
	if err != nil || view.Instances[0].Phase != api.Deleting {
		t.Errorf("a delete left %+v, %v", view.Instances, err)
	}
	for _, id := range []pool.ID{"shop:cpu", "shop:gpu?x", "shop:gpu/increase", "..", ""} {
		if _, err := client.Pool(ctx, id); !fault.Is(err, fault.NotFound) {
			t.Errorf("pool %q: %v", id, err)
		}
	}
}

type failing struct {
	functions.App
	err error
}

func (f failing) Increase(context.Context, pool.ID, int, pool.Request) (api.Pool, error) {
	return api.Pool{}, f.err
}

func TestFaultsSurviveTheTrip(t *testing.T) {
	for kind, status := range map[fault.Kind]int{
		fault.Invalid: 400, fault.Disabled: 403, fault.NotFound: 404, fault.Refused: 409, fault.Rejected: 409, fault.Conflict: 409,
		fault.TooLarge: 413, fault.Throttled: 429, fault.Unavailable: 503,
	} {
		sent := &fault.Error{Kind: kind, Code: "QuotaExceeded", Message: "no cores \x1b[31m"}
		want := fault.Error{Kind: kind, Code: sent.Code, Message: `resizing: no cores \x1b[31m`}
		if kind == fault.Throttled {
			sent.RetryAfter, want.RetryAfter = 1500*time.Millisecond, 2*time.Second
		}
		routes := functions.Routes(failing{err: fmt.Errorf("resizing: %w", sent)}, functions.Options{})
		if _, err := connect(t, app.Options{}, routes).Increase(t.Context(), gpu, 1, ""); err == nil || *fault.Of(err) != want {
			t.Errorf("%s came back as %#v", kind, err)
		}
		recorder := httptest.NewRecorder()
		routes.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "http://localhost/api/pools/a:b/increase", strings.NewReader(`{"delta":1}`)))
		if recorder.Code != status {
			t.Errorf("%s has status %d, want %d", kind, recorder.Code, status)
		}
	}
}

func TestOtherAnswersAreNeverSuccessOrAbsence(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   fault.Kind
	}{
		{200, "<html>Your Functions app is up", fault.Unavailable},
		{200, "{}", fault.Unavailable},
		{200, "null", fault.Unavailable},
		{304, "", fault.Unavailable},
		{400, "", fault.Rejected},
		{401, "", fault.Rejected},
		{404, `{"kind":"Status"}`, fault.Rejected},
		{408, "", fault.Unavailable},
		{429, "", fault.Throttled},
		{502, "", fault.Unavailable},
	} {
		client := connect(t, app.Options{}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		_, poolsErr := client.Pools(t.Context(), "")
		_, poolErr := client.Pool(t.Context(), gpu)
		for _, err := range []error{poolsErr, poolErr, client.Send(t.Context(), []events.Change{{Kind: events.Node, Name: "n"}})} {
			if !fault.Is(err, c.want) {
				t.Errorf("%d %s: got %v, want %s", c.status, c.body, err, c.want)
			}
		}
	}
}

func TestAnEndlessAnswerIsCutOff(t *testing.T) {
	client := connect(t, app.Options{}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for chunk := make([]byte, 1<<20); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	}))
	if _, err := client.Pools(t.Context(), ""); !fault.Is(err, fault.Unavailable) || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}
