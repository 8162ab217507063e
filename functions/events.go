package functions

import (
	"fmt"
	"net/http"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
)

const maxReasons = 10

// eventCounts counts a batch's events by outcome.
type eventCounts struct {
	Handled   int      `json:"handled"`
	Ignored   int      `json:"ignored"`
	Malformed int      `json:"malformed"`
	Reasons   []string `json:"reasons,omitempty"` // for the first malformed ones
}

func (s *server) postEvents(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r, events.MaxBody)
	if err != nil {
		return err
	}
	delivery, err := events.ParseRequest(r.Context(), r.Header, body)
	if err != nil {
		return err
	}
	outcomes, err := s.app.Handle(r.Context(), delivery.Triggers)
	if err != nil {
		return passing(err)
	}
	if delivery.ValidationCode != "" {
		writeJSON(w, map[string]string{"validationResponse": delivery.ValidationCode})
		return nil
	}
	var counts eventCounts
	for n, outcome := range outcomes {
		switch outcome {
		case handlers.Ignored:
			counts.Ignored++
		case handlers.Malformed:
			if counts.Malformed++; counts.Malformed <= maxReasons {
				counts.Reasons = append(counts.Reasons, fmt.Sprintf("event %d: %s", n+1, delivery.Triggers[n].Reason))
			}
		default:
			counts.Handled++
		}
	}
	writeJSON(w, counts)
	return nil
}

// allowWebhook answers the CloudEvents handshake. Any sender that got this far has the key.
func allowWebhook(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Allow", "OPTIONS, POST")
	if origin := r.Header.Get("WebHook-Request-Origin"); origin != "" {
		w.Header().Set("WebHook-Allowed-Origin", origin)
		w.Header().Set("WebHook-Allowed-Rate", "*")
	}
}
