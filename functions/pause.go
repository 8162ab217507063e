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

func (s *server) pause(w http.ResponseWriter, r *http.Request) error {
	var body pauseBody
	if err := readStrict(w, r, &body, pauseShape, true); err != nil {
		return err
	}
	length, err := time.ParseDuration(cmp.Or(body.For, defaultPause))
	if err != nil {
		return misshapen(pauseShape, "for must be a duration in hours or less, not "+text.Clip(body.For, 40))
	}
	view, err := s.app.Pause(r.Context(), poolID(r), body.Direction, length, body.Reason, requestOf(r))
	return answer(w, view, err)
}

func (s *server) resume(w http.ResponseWriter, r *http.Request) error {
	var body pauseBody
	if err := readStrict(w, r, &body, pauseShape, true); err != nil {
		return err
	}
	view, err := s.app.Resume(r.Context(), poolID(r), body.Direction, requestOf(r))
	return answer(w, view, err)
}
