package functions

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
)

const (
	maxDequeueCount = 5 // as in host.json
	// earlyTick lets a timer that fires a moment early count for the minute that it meant.
	earlyTick = 2 * time.Second
)

// onEvent takes one event from the Event Grid extension, which has answered the handshakes itself.
func (s *server) onEvent(ctx context.Context, call invocation) error {
	delivery, err := events.ParseRequest(ctx, http.Header{}, call.input) // ParseRequest applies the size limits of one request.
	triggers := delivery.Triggers
	if err != nil {
		// The host has no status for "do not retry", so a malformed event is counted and acknowledged.
		triggers = []events.Trigger{{Kind: events.Malformed, Reason: err.Error()}}
	}
	if _, err = s.app.Handle(ctx, triggers); err != nil {
		call.log.WarnContext(ctx, "event failed; Event Grid will send it again", "error", err)
	}
	return err
}

func (s *server) onMessage(ctx context.Context, call invocation) error {
	var task handlers.Task
	if json.Unmarshal(call.input, &task) != nil || (task.Pool == "" && task.Group == "" && task.Job == "") {
		// Its content is not logged: a misrouted event would hold claims.
		call.log.ErrorContext(ctx, "dropped a queue message that is not a recheck", "bytes", len(call.input))
		return nil //nolint:nilerr // delivering it again would not help
	}
	err := s.app.Recheck(ctx, task)
	if err == nil {
		return nil
	}
	attempt, _ := strconv.Atoi(strings.Trim(string(call.metadata["DequeueCount"]), `\"`)) // a number, or a string of one
	log := call.log.With("pool", task.Pool, "group", task.Group, "job", task.Job, "dequeueCount", attempt, "error", err)
	if attempt >= maxDequeueCount {
		log.ErrorContext(ctx, "recheck failed for the last time and goes to headcount-rechecks-poison; the sweep will do its work")
	} else {
		log.WarnContext(ctx, "recheck failed; the queue will deliver it again")
	}
	return err
}

// onTimer fires every minute. The clock alone picks the minutes to sweep in, so instances share no state.
func (s *server) onTimer(ctx context.Context, call invocation) error {
	every := max(1, int64(s.SweepInterval/time.Minute))
	if minute := s.Now().Add(earlyTick).Unix() / 60; minute%every != 0 {
		return nil
	}
	err := s.app.Sweep(ctx)
	if err != nil {
		call.log.ErrorContext(ctx, "sweep failed", "error", err)
	}
	return err
}
