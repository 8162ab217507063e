package functions

import (
	"net/http"
	"strings"

	"headcount.dev/headcount/internal/delta"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
)

func (s *server) getPools(w http.ResponseWriter, r *http.Request) error {
	digests, err := knownPools(r)
	if err != nil {
		return err
	}
	known := r.Header.Get("If-None-Match")
	overview, err := s.app.Pools(r.Context(), known)
	if err != nil {
		return passing(err)
	}
	w.Header().Set("ETag", overview.ETag)
	switch {
	case matches(known, overview.ETag):
		w.WriteHeader(http.StatusNotModified)
	case digests == nil:
		writeJSON(w, overview)
	default:
		changes, err := delta.Of(overview, digests)
		if err != nil {
			return passing(err)
		}
		w.Header().Set("Vary", delta.Header)
		writeJSON(w, changes)
	}
	return nil
}

// knownPools returns the digests of the pools that the caller has, or nil if it wants the plain overview.
func knownPools(r *http.Request) (map[string]bool, error) {
	switch r.URL.Query().Get(delta.Query) {
	case "", "false":
		return nil, nil
	case "true":
		return delta.ParseHeader(strings.Join(r.Header.Values(delta.Header), ","))
	}
	return nil, fault.New(fault.Invalid, "%s must be true or false", delta.Query)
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
	return answer(w, view, err)
}

func poolID(r *http.Request) pool.ID {
	return pool.ID(r.PathValue("id"))
}
