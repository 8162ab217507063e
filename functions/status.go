package functions

import (
	"net/http"
	"strings"
	"time"
)

// staleAfter is the least age at which the page calls a record a problem.
const staleAfter = 5 * time.Minute

func (s *server) getStatus(w http.ResponseWriter, r *http.Request) error {
	page := s.page()
	overview, cause := s.app.Pools(r.Context(), "")
	var html []byte
	var err error
	status := http.StatusOK
	switch {
	case cause == nil:
		html, err = page.Render(overview, s.Now(), max(staleAfter, 3*s.SweepInterval))
	case strings.Contains(r.Header.Get("Accept"), "text/html"):
		// A problem document would end the refreshing of a page that is left open.
		status = http.StatusServiceUnavailable
		html, err = page.RenderFailure(cause, s.Now())
	default:
		err = cause
	}
	if err != nil {
		return passing(err)
	}
	w.Header().Set("Content-Security-Policy", page.Policy)
	w.Header().Set("Referrer-Policy", "no-referrer") // the address may hold a key
	begin(w, status, "text/html; charset=utf-8")
	_, _ = w.Write(html) // it fails only if the client has gone
	return nil
}
