package functions

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"headcount.dev/headcount/internal/text"
)

// router is a ServeMux whose every refusal is a problem document.
type router struct{ mux *http.ServeMux }

func newRouter() router {
	mux := http.NewServeMux()
	mux.HandleFunc("/", noRoute)
	return router{mux}
}

func (r router) add(pattern string, m methods) { r.mux.Handle(pattern, m) }

func (r router) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	// The mux would redirect to the clean path, repeating a key in the query.
	if p := req.URL.EscapedPath(); p != path.Clean("/"+p) {
		noRoute(w, req)
		return
	}
	r.mux.ServeHTTP(w, req)
}

// noRoute's error is not of kind NotFound, because a wrong URL does not mean that a pool is gone.
func noRoute(w http.ResponseWriter, r *http.Request) {
	writeProblem(w, refused(http.StatusNotFound, "there is no route "+text.Clip(r.URL.EscapedPath(), 200)))
}

// methods holds one path's handlers.
type methods map[string]http.HandlerFunc

func (m methods) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method := r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	if handler, ok := m[method]; ok {
		handler(w, r)
		return
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
	w.Header().Set("Allow", allowed)
	writeProblem(w, refused(http.StatusMethodNotAllowed, "this route takes only "+allowed))
}

// action writes its answer, or writes nothing and returns the reason.
type action func(w http.ResponseWriter, r *http.Request) error

// route bounds an action's time, and answers and logs its failure.
func (s *server) route(act action) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), routeTime)
		defer cancel()
		err := act(w, r.WithContext(ctx))
		if err == nil {
			return
		}
		p, level := problemOf(err), slog.LevelInfo
		if p.Status >= http.StatusInternalServerError {
			level = slog.LevelWarn
		}
		// The query and the headers are never logged, because they hold keys.
		s.Log.Log(ctx, level, "request failed", "method", r.Method, "path", text.Clip(r.URL.EscapedPath(), 200), "status", p.Status, "error", p.Detail)
		writeProblem(w, p)
	}
}
