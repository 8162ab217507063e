package functions

import (
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"time"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/text"
)

// maxDetail keeps the joined failures of a large batch readable.
const maxDetail = 4000

// problem is an RFC 9457 document. Kind and Code let a client rebuild the fault.
type problem struct {
	Title  string     `json:"title"`
	Status int        `json:"status"`
	Detail string     `json:"detail"`
	Kind   fault.Kind `json:"kind"`
	Code   string     `json:"code,omitempty"`

	retryAfter time.Duration
}

func refused(status int, detail string) problem {
	return problem{Status: status, Kind: fault.Refused, Detail: detail}
}

func unavailable(status int, detail string) problem {
	return problem{Status: status, Kind: fault.Unavailable, Detail: detail}
}

func problemOf(err error) problem {
	f := fault.Of(err)
	return problem{Status: statusOf(f.Kind), Kind: f.Kind, Code: f.Code, Detail: text.Clip(err.Error(), maxDetail), retryAfter: f.RetryAfter}
}

func statusOf(kind fault.Kind) int {
	switch kind {
	case fault.Invalid:
		return http.StatusBadRequest
	case fault.Disabled:
		return http.StatusForbidden
	case fault.NotFound:
		return http.StatusNotFound
	case fault.Refused, fault.Rejected, fault.Conflict:
		return http.StatusConflict
	case fault.TooLarge:
		return http.StatusRequestEntityTooLarge
	case fault.Throttled:
		return http.StatusTooManyRequests
	default:
		return http.StatusServiceUnavailable
	}
}

// passing turns a failure of headcount's own into a temporary error, so that the caller does not blame its request.
func passing(err error) error {
	return fault.New(fault.Unavailable, "%v", err)
}

func writeProblem(w http.ResponseWriter, p problem) {
	p.Title = http.StatusText(p.Status)
	if p.Kind == fault.Throttled || p.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(p.retryAfter.Seconds())))))
	}
	encode(w, p.Status, "application/problem+json", p)
}

// answer ends an action: it writes the value if there was no error, and otherwise returns the error.
func answer(w http.ResponseWriter, value any, err error) error {
	if err == nil {
		writeJSON(w, value)
	}
	return err
}

func writeJSON(w http.ResponseWriter, value any) {
	encode(w, http.StatusOK, "application/json", value)
}

func encode(w http.ResponseWriter, status int, contentType string, value any) {
	begin(w, status, contentType)
	_ = json.NewEncoder(text.PrintableJSON(w)).Encode(value) // It fails only if the client has gone.
}

// begin writes an answer's headers, and sets the deadline for the client to read the answer.
func begin(w http.ResponseWriter, status int, contentType string) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTime))
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
}
