// Package functions is headcount's HTTP interface: the routes, the status page and the Azure Functions
// host's protocol. The folders beside it hold each function's bindings.
package functions

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/functions/internal/page"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/delta"
	"headcount.dev/headcount/internal/pool"
)

// App is the use cases behind the routes. A *handlers.Reconciler is one.
type App interface {
	Handle(ctx context.Context, triggers []events.Trigger) ([]handlers.Outcome, error)
	Recheck(ctx context.Context, task handlers.Task) error
	Sweep(ctx context.Context) error
	Pools(ctx context.Context, etag string) (api.Overview, error)
	Pool(ctx context.Context, id pool.ID) (api.Pool, error)
	Increase(ctx context.Context, id pool.ID, delta int, request pool.Request) (api.Pool, error)
	Decrease(ctx context.Context, id pool.ID, delta int, request pool.Request) (api.Pool, error)
	DeleteNodes(ctx context.Context, id pool.ID, nodes []api.NodeRef, request pool.Request) (api.Pool, error)
	Pause(ctx context.Context, id pool.ID, direction api.Direction, length time.Duration, reason string, request pool.Request) (api.Pool, error)
	Resume(ctx context.Context, id pool.ID, direction api.Direction, request pool.Request) (api.Pool, error)
	History(ctx context.Context, query api.HistoryQuery) (api.History, error)
}

// Options are all optional.
type Options struct {
	Log *slog.Logger
	Now func() time.Time
	// Checkup answers /api/doctor.
	Checkup func(context.Context) api.Checkup

	// For Routes and Probes.
	Token        string                  // without one, only requests addressed to loopback are answered
	ReadToken    string                  // is accepted instead of Token, but only in GET requests
	Extra        map[string]http.Handler // more GET routes by path, behind the token
	Ready        func() bool             // decides /readyz
	StoreTrouble func() error            // fails /readyz too

	// SweepInterval paces Host's sweeps, in whole minutes, and tells the status page what is stale.
	SweepInterval time.Duration
}

type server struct {
	Options
	app  App
	page func() *page.Page // parsed when first asked for, to spare a cold start
}

func newServer(app App, o Options) *server {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Now == nil {
		o.Now = time.Now
	}
	return &server{Options: o, app: app, page: sync.OnceValue(page.New)}
}

// Routes serves the /api routes, the probes and the extra routes.
func Routes(app App, o Options) http.Handler {
	s := newServer(app, o)
	routes := s.api()
	routes.add("/{$}", methods{http.MethodGet: http.RedirectHandler("/api/status", http.StatusFound).ServeHTTP})
	return s.standalone(routes)
}

// Probes serves the probes and the extra routes alone.
func Probes(o Options) http.Handler {
	return newServer(nil, o).standalone(newRouter())
}

// Host is the custom handler. It checks no key, since the Functions host has, so it must listen on
// loopback only.
func Host(app App, o Options) http.Handler {
	s := newServer(app, o)
	routes := s.api()
	routes.add("/{$}", methods{http.MethodGet: answerOK}) // the host's ping
	routes.add("/AzureEvents", s.function("event", s.onEvent))
	routes.add("/Recheck", s.function("message", s.onMessage))
	routes.add("/Sweep", s.function("timer", s.onTimer))
	return s.supervise(sameOrigin(routes))
}

func (s *server) api() router {
	routes := newRouter()
	// A webhook's sender may add to the query, and Event Grid drops an event that gets a 400.
	routes.add("/api/events", methods{http.MethodPost: s.route(s.postEvents), http.MethodOptions: allowWebhook})
	routes.add("/api/pools", get(s.route(s.getPools), delta.Query))
	routes.add("/api/pools/{id}", get(s.route(s.getPool)))
	routes.add("/api/pools/{id}/increase", post(s.route(s.resize("increase", App.Increase))))
	routes.add("/api/pools/{id}/decrease", post(s.route(s.resize("decrease", App.Decrease))))
	routes.add("/api/pools/{id}/delete-nodes", post(s.route(s.deleteNodes)))
	routes.add("/api/pools/{id}/pause", post(s.route(s.pause)))
	routes.add("/api/pools/{id}/resume", post(s.route(s.resume)))
	routes.add("/api/history", get(s.route(s.getHistory), "since", "until", "pool", "limit"))
	routes.add("/api/doctor", get(s.getCheckup))
	routes.add("/api/status", get(s.route(s.getStatus), "refresh"))
	return routes
}

// standalone adds what the Functions host would otherwise provide: probes and authentication.
func (s *server) standalone(private router) http.Handler {
	for path, handler := range s.Extra {
		private.add(path, methods{http.MethodGet: handler.ServeHTTP})
	}
	guarded := s.authenticate(sameOrigin(private))
	probes := map[string]methods{"/healthz": {http.MethodGet: answerOK}, "/readyz": {http.MethodGet: s.ready}}
	return s.supervise(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if probe, ok := probes[r.URL.Path]; ok {
			probe.ServeHTTP(w, r)
		} else {
			guarded.ServeHTTP(w, r)
		}
	}))
}

func (s *server) ready(w http.ResponseWriter, r *http.Request) {
	switch {
	case s.StoreTrouble != nil && s.StoreTrouble() != nil:
		// The cause names the store, and this route needs no token.
		writeProblem(w, unavailable(http.StatusServiceUnavailable, "the store cannot be written; headcount status and the log say why"))
	case s.Ready != nil && !s.Ready():
		writeProblem(w, unavailable(http.StatusServiceUnavailable, "not ready yet"))
	default:
		answerOK(w, r)
	}
}

func answerOK(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, map[string]string{"status": "ok"})
}

func (s *server) getCheckup(w http.ResponseWriter, r *http.Request) {
	if s.Checkup == nil {
		noRoute(w, r)
		return
	}
	writeJSON(w, s.Checkup(r.Context()))
}
