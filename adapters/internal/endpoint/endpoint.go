// Package endpoint is what the blob, queue and topic adapters share: which URLs they
// accept, how they call them, and errors that never show a key or a signature.
package endpoint

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/loopback"
)

// idleConnections lets a sweep's parallel reads keep their connections.
const idleConnections = 32

// Parse accepts an https URL, or an http one on loopback.
func Parse(raw string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	switch {
	case err != nil || u.Hostname() == "" || u.User != nil || (u.Scheme != "https" && u.Scheme != "http"):
		// The parser's own error would repeat the URL, signature and all.
		return nil, fault.New(fault.Invalid, "the URL must have the form https://host/path")
	case u.Scheme == "http" && !loopback.Host(u.Hostname()):
		return nil, fault.New(fault.Invalid, "%s needs https; plain http is only for loopback", u.Host)
	}
	return u, nil
}

// Options makes a client give up within seconds, since a later pass will try again.
func Options(u *url.URL, retries int32, perTry time.Duration) azcore.ClientOptions {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = idleConnections
	return azcore.ClientOptions{
		Transport:                       direct{transport},
		InsecureAllowCredentialWithHTTP: loopback.Host(u.Hostname()),
		Retry: policy.RetryOptions{
			MaxRetries:    retries,
			TryTimeout:    perTry,
			RetryDelay:    100 * time.Millisecond,
			MaxRetryDelay: time.Second,
		},
	}
}

// direct avoids http.Client, which would send our key along a redirect, and put the whole URL in its errors.
type direct struct{ transport http.RoundTripper }

func (d direct) Do(request *http.Request) (*http.Response, error) {
	return d.transport.RoundTrip(request)
}

// Classify turns an SDK error into a fault. It leaves out the reply's body, which may quote the request.
// A status alone never means NotFound or Conflict, because a proxy can send any status.
func Classify(u *url.URL, err error) error {
	if err == nil {
		return nil
	}
	answer, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return fmt.Errorf("calling %s: %w", u.Host, err)
	}
	status := answer.StatusCode
	classified := &fault.Error{
		Kind:    fault.Unavailable,
		Code:    answer.ErrorCode,
		Message: fmt.Sprintf("%s%s answered %d %s", u.Host, u.EscapedPath(), status, http.StatusText(status)),
	}
	switch {
	case status == http.StatusTooManyRequests:
		classified.Kind = fault.Throttled
		classified.RetryAfter, _ = time.ParseDuration(answer.RawResponse.Header.Get("Retry-After") + "s")
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		classified.Kind = fault.Rejected
		classified.Message += "; check the key or the identity's role, and the firewall"
	case status < http.StatusInternalServerError && status >= http.StatusMultipleChoices && status != http.StatusRequestTimeout:
		classified.Kind = fault.Rejected
	}
	return classified
}
