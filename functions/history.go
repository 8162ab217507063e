package functions

import (
	"net/http"
	"strconv"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
)

func (s *server) getHistory(w http.ResponseWriter, r *http.Request) error {
	values := r.URL.Query()
	query := api.HistoryQuery{Since: values.Get("since"), Until: values.Get("until"), Pool: values.Get("pool")}
	if limit := values.Get("limit"); limit != "" {
		var err error
		if query.Limit, err = strconv.Atoi(limit); err != nil {
			return fault.New(fault.Invalid, "limit must be a number of entries")
		}
	}
	timeline, err := s.app.History(r.Context(), query)
	return answer(w, timeline, err)
}
