package functions

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"net/http"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/bulk"
	"headcount.dev/headcount/internal/fault"
)

// maxInvocation allows for the host escaping an event twice and repeating its data as metadata.
const maxInvocation = 4 * events.MaxBody

// invocation is one call from the Functions host.
type invocation struct {
	input    []byte // the trigger's value, unwrapped
	metadata map[string]json.RawMessage
	log      *slog.Logger
}

// function speaks the host's protocol for a trigger binding. An error from run fails the invocation,
// which is the only way to ask for a retry.
func (s *server) function(binding string, run func(context.Context, invocation) error) methods {
	return methods{http.MethodPost: func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), invocationTime)
		defer cancel()
		log := s.Log.With("function", r.URL.Path[1:], "invocation", r.Header.Get("X-Azure-Functions-InvocationId"))
		call, err := readInvocation(w, r, binding)
		if err != nil {
			// The host and this binary disagree about the protocol. A success here would silently lose every event.
			log.ErrorContext(ctx, "unreadable invocation", "error", err)
			writeProblem(w, problemOf(err))
			return
		}
		call.log = log
		if err := run(ctx, call); err != nil {
			writeProblem(w, problemOf(passing(err)))
			return
		}
		// The host hangs on anything but an object. It drops the Logs of a failed invocation, so we
		// log to the process's own output, which it always collects.
		writeJSON(w, json.RawMessage(`{"Outputs":{},"Logs":[],"ReturnValue":null}`))
	}}
}

func readInvocation(w http.ResponseWriter, r *http.Request, binding string) (invocation, error) {
	body, err := readBody(w, r, maxInvocation)
	if err == nil {
		err = bulk.CheckRequest(body)
	}
	if err != nil {
		return invocation{}, err
	}
	var envelope struct{ Data, Metadata map[string]json.RawMessage }
	if json.Unmarshal(body, &envelope) != nil || envelope.Data[binding] == nil {
		return invocation{}, fault.New(fault.Invalid, "the body is not an invocation with Data.%s", binding)
	}
	return invocation{input: unwrap(envelope.Data[binding]), metadata: envelope.Metadata}, nil
}

// unwrap removes the host's encoding from a value. Depending on its version and the dataType, the host sends the value
// as it is, or quotes it as a JSON string once or twice. It also uses base64 if it treats the value as bytes.
func unwrap(value []byte) []byte {
	for range 2 {
		var inner string
		if json.Unmarshal(value, &inner) != nil {
			break
		}
		value = []byte(inner)
	}
	// No JSON object or array is valid base64.
	if decoded, err := base64.StdEncoding.DecodeString(string(value)); err == nil {
		return decoded
	}
	return value
}
