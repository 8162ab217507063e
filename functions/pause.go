package functions

import (
	"cmp"
	"net/http"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/text"
)

const (
	pauseShape   = `{"direction":"all","for":"2h","reason":"…"}`
	defaultPause = "1h"
)

// pauseBody is the body of both routes. A resume uses only the direction.
type pauseBody struct {
	Direction api.Direction `json:"direction"`
	For       string        `json:"for"`
	Reason    string        `json:"reason"`
}

func pause(r *http.Request, app App, body pauseBody) (api.Pool, error) {
	length, err := time.ParseDuration(cmp.Or(body.For, defaultPause))
	if err != nil {
		return api.Pool{}, misshapen(pauseShape, "for must be a duration in hours or less, not "+text.Clip(body.For, 40))
	}
	return app.Pause(r.Context(), poolID(r), body.Direction, length, body.Reason, requestOf(r))
}

func resume(r *http.Request, app App, body pauseBody) (api.Pool, error) {
	return app.Resume(r.Context(), poolID(r), body.Direction, requestOf(r))
}

func (s *server) changePause(change func(*http.Request, App, pauseBody) (api.Pool, error)) action {
	return func(w http.ResponseWriter, r *http.Request) error {
		var body pauseBody
		if err := readOptional(w, r, &body, pauseShape); err != nil {
			return err
		}
		view, err := change(r, s.app, body)
		if err == nil {
			writeJSON(w, view)
		}
		return err
	}
}
