package functions

import (
	"net/http"
	"strings"

	"headcount.dev/headcount/internal/pool"
)

func (s *server) getPools(w http.ResponseWriter, r *http.Request) error {
	known := r.Header.Get("If-None-Match")
	overview, err := s.app.Pools(r.Context(), known)
	if err != nil {
		return passing(err)
	}
	w.Header().Set("ETag", overview.ETag)
	if matches(known, overview.ETag) {
		w.WriteHeader(http.StatusNotModified)
	} else {
		writeJSON(w, overview)
	}
	return nil
}

// matches is If-None-Match's weak comparison.
func matches(known, etag string) bool {
	for candidate := range strings.SplitSeq(known, ",") {
		candidate = strings.TrimPrefix(strings.TrimSpace(candidate), "W/")
		if candidate == "*" || (candidate != "" && candidate == strings.TrimPrefix(etag, "W/")) {
			return true
		}
	}
	return false
}

func (s *server) getPool(w http.ResponseWriter, r *http.Request) error {
	view, err := s.app.Pool(r.Context(), poolID(r))
	if err == nil {
		writeJSON(w, view)
	}
	return err
}

func poolID(r *http.Request) pool.ID {
	return pool.ID(r.PathValue("id"))
}
