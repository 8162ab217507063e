package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"headcount.dev/headcount/internal/seq"
)

// TopicPath is the path of the simulated Event Grid topic.
const TopicPath = "/sim/topic"

// control answers the routes through which another process drives the simulator.
func (a *Azure) control(r *http.Request, body []byte) reply {
	switch r.Method + " " + r.URL.Path {
	case "POST /sim/changes":
		if err := a.applyJSON(body); err != nil {
			return failure(http.StatusBadRequest, "InvalidChange", err.Error())
		}
		return reply{status: http.StatusNoContent}
	case "GET /sim/state":
		return jsonReply(http.StatusOK, a.Snapshot())
	case "POST " + TopicPath:
		return a.serve(&request{call: CallPublish, page: 1, body: body})
	case "GET " + TopicPath:
		return jsonReply(http.StatusOK, a.Published())
	}
	return failure(http.StatusNotFound, "NotFound", "The control routes are POST /sim/changes, GET /sim/state, and POST and GET /sim/topic.")
}

// applyJSON applies one change or an array of them. A malformed one stops all.
func (a *Azure) applyJSON(body []byte) error {
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))); !bytes.HasPrefix(body, []byte("[")) {
		body = fmt.Appendf(nil, "[%s]", body)
	}
	var changes []Change
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&changes); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) || len(changes) == 0 {
		return errors.New("send one change, or one array of changes")
	}
	for i, c := range changes {
		if err := c.Validate(); err != nil {
			return fmt.Errorf("change %d: %w (none was applied)", i+1, err)
		}
	}
	for i, c := range changes {
		if err := a.Apply(c); err != nil {
			return fmt.Errorf("change %d: %w (%d applied before it)", i+1, err, i)
		}
	}
	return nil
}

func (a *Azure) publish(r *request) reply {
	var events []json.RawMessage
	if err := json.Unmarshal(r.body, &events); err != nil {
		return failure(http.StatusBadRequest, "BadRequest", "The body must be an array of CloudEvents.")
	}
	for _, raw := range events {
		var e struct{ SpecVersion, ID, Source, Type string }
		if err := json.Unmarshal(raw, &e); err != nil || e.SpecVersion != "1.0" || e.ID == "" || e.Source == "" || e.Type == "" {
			return failure(http.StatusBadRequest, "BadRequest", "Each event needs specversion 1.0, id, source and type.")
		}
	}
	for _, raw := range events {
		a.published = keep(a.published, raw)
	}
	return reply{status: http.StatusOK}
}

// Published returns the newest 10,000 events that the topic accepted, oldest first.
func (a *Azure) Published() []json.RawMessage {
	a.enter()
	defer a.mu.Unlock()
	return seq.Map(a.published, slices.Clone[json.RawMessage])
}
