package app_test

import (
	"context"
	"net/http/httptest"
	"testing"

	"headcount.dev/headcount/adapters/app"
	"headcount.dev/headcount/adapters/appclient"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/functions"
	"headcount.dev/headcount/internal/pool"
)

// spy is an app that notes the last increase.
type spy struct {
	functions.App
	last pool.Request
}

func (s *spy) Increase(ctx context.Context, id pool.ID, delta int, request pool.Request) (api.Pool, error) {
	s.last = request
	return s.App.Increase(ctx, id, delta, request)
}

func TestARequestsOptionsReachTheApp(t *testing.T) {
	reconciler, cloud := newReconciler(t)
	got := &spy{App: reconciler}
	client := connect(t, app.Options{}, functions.Routes(got, functions.Options{}))
	server := httptest.NewServer(functions.Routes(got, functions.Options{}))
	defer server.Close()
	agent, err := appclient.New(appclient.Options{URL: server.URL})
	must(t, err)
	want := pool.Request{Actor: api.ActorAutoscaler, IdempotencyKey: "a", Async: true, Gather: true}
	_, err = agent.Increase(t.Context(), gpu, 1, want)
	if must(t, err); got.last != want {
		t.Errorf("from fields: got %+v, want %+v", got.last, want)
	}
	want = pool.Request{IdempotencyKey: "b", Async: true, Partial: true}
	_, err = client.Increase(api.AcceptPartial(api.PreferAsync(t.Context())), gpu, 1, "b")
	if must(t, err); got.last != want {
		t.Errorf("from the context: got %+v, want %+v", got.last, want)
	}
	if writes := cloud.Counts().Writes; writes != 2 {
		t.Errorf("a scale set has nothing to gather for, and was written %d times", writes)
	}
}
