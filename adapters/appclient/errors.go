package appclient

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/text"
)

// fault rebuilds the app's own error, or classifies the answer of something in front of the app.
func (r reply) fault() error {
	var problem struct {
		Kind         fault.Kind
		Code, Detail string
	}
	_ = json.Unmarshal(r.body, &problem) // anything else leaves it empty
	f := &fault.Error{Kind: problem.Kind, Code: text.Printable(text.Clip(problem.Code, 100)), Message: problem.Detail}
	if f.Code != "" {
		f.Message = strings.Replace(f.Message, f.Code+": ", "", 1) // The Error method adds the code again.
	}
	f.Message = text.Printable(text.Clip(strings.ReplaceAll(f.Message, "\n", "; "), 4100))
	if !known(f.Kind) {
		kind, advice := classify(r.status)
		f = &fault.Error{Kind: kind, Message: fmt.Sprintf("the app answered %d %s%s", r.status, http.StatusText(r.status), advice)}
	}
	if seconds, err := strconv.ParseUint(r.header.Get("Retry-After"), 10, 32); err == nil {
		f.RetryAfter = time.Duration(seconds) * time.Second
	}
	return f
}

func known(kind fault.Kind) bool {
	switch kind {
	case fault.Unavailable, fault.NotFound, fault.Conflict, fault.Throttled, fault.Rejected,
		fault.Refused, fault.Disabled, fault.Invalid, fault.TooLarge:
		return true
	}
	return false
}

// classify never returns NotFound or Invalid. Only the app itself can say that a pool does not exist, or that a request can never succeed.
func classify(status int) (kind fault.Kind, advice string) {
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fault.Rejected, "; check the key (Scale has its own) and that the app is running"
	case status == http.StatusNotFound:
		return fault.Rejected, "; check the URL, and that the functions are deployed"
	case status == http.StatusTooManyRequests:
		return fault.Throttled, ""
	case status == http.StatusRequestEntityTooLarge:
		return fault.TooLarge, ""
	case status/100 == 3:
		return fault.Unavailable, "; redirects are not followed, so give the final URL"
	case status/100 == 4 && status != http.StatusRequestTimeout:
		return fault.Rejected, ""
	default:
		return fault.Unavailable, ""
	}
}

func notHeadcount() error {
	return fault.New(fault.Unavailable, "the answer is not headcount's; check the app's URL, and that the app and this program are the same version")
}
