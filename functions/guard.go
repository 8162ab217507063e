package functions

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"strings"

	"headcount.dev/headcount/internal/loopback"
)

// supervise sets the headers that every answer has, and turns a panic into a 500.
func (s *server) supervise(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if cause := recover(); cause != nil {
				s.Log.ErrorContext(r.Context(), "panic", "route", r.Pattern, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
				writeProblem(w, unavailable(http.StatusInternalServerError, "headcount hit a bug; its log has the details"))
			}
		}()
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}

func (s *server) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		full, reader := presents(r, s.Token), presents(r, s.ReadToken)
		switch {
		case s.Token == "" && !loopback.Host((&url.URL{Host: r.Host}).Hostname()):
			// A web page can point a name of its own at 127.0.0.1, but the browser still sends that name.
			writeProblem(w, refused(http.StatusForbidden, "without HEADCOUNT_TOKEN, only requests to localhost or a loopback address are answered"))
		case reader && !full && r.Method != http.MethodGet && r.Method != http.MethodHead:
			writeProblem(w, refused(http.StatusForbidden, "HEADCOUNT_READ_TOKEN only reads; this request needs HEADCOUNT_TOKEN"))
		case s.Token != "" && !full && !reader:
			w.Header()["Www-Authenticate"] = []string{`Bearer realm="headcount"`, `Basic realm="headcount", charset="UTF-8"`}
			writeProblem(w, refused(http.StatusUnauthorized, "the token is missing or wrong; send it as a Bearer token, or as the Basic password"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// presents reports whether the request has the token. It compares digests, so that the timing does not reveal the token's length either.
func presents(r *http.Request, token string) bool {
	got, want := sha256.Sum256([]byte(presentedToken(r))), sha256.Sum256([]byte(token))
	return token != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func presentedToken(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// sameOrigin refuses posts from other sites' pages, because a browser would add a remembered password to them.
func sameOrigin(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	protection.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fromWebhookSender(r) {
			next.ServeHTTP(w, r)
			return
		}
		writeProblem(w, refused(http.StatusForbidden, "a web page on another origin may not post here"))
	}))
	return protection.Handler(next)
}

// fromWebhookSender recognizes a CloudEvents sender, such as Event Grid in any cloud, by the bare
// DNS name in its Origin. A browser's Origin has a scheme or is "null", and a page cannot change it.
func fromWebhookSender(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return strings.Contains(origin, ".") && !strings.Contains(origin, ":") && r.Header.Get("Sec-Fetch-Site") == ""
}
