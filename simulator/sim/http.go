package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"headcount.dev/headcount/internal/work"
)

const maxBody = 1 << 20

// ErrReplyLost is what RoundTrip returns for a LoseReplies fault.
var ErrReplyLost = errors.New("sim: connection lost before the reply")

type reply struct {
	status int
	header http.Header
	body   []byte
	delay  time.Duration
	lost   bool
}

type armError struct {
	Code    string     `json:"code"`
	Message string     `json:"message"`
	Target  string     `json:"target,omitempty"`
	Details []armError `json:"details,omitempty"`
}

func jsonReply(status int, value any) reply {
	body, err := json.Marshal(value)
	if err != nil {
		return failure(http.StatusInternalServerError, "InternalServerError", err.Error())
	}
	return reply{status: status, body: body}
}

func errorReply(status int, e armError) reply {
	return jsonReply(status, map[string]armError{"error": e})
}

func failure(status int, code, message string) reply {
	return errorReply(status, armError{Code: code, Message: message})
}

func (r *reply) setHeader(name, value string) {
	if r.header == nil {
		r.header = http.Header{}
	}
	r.header.Set(name, value)
}

// ServeHTTP answers the ARM routes and the control routes under /sim/.
func (a *Azure) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	origin := "http://" + r.Host
	if r.TLS != nil {
		origin = "https://" + r.Host
	}
	rep, err := a.exchange(r, origin)
	if err != nil {
		panic(http.ErrAbortHandler) // how a handler drops its connection
	}
	rep.writeTo(w)
}

func (r *reply) writeTo(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.header)
	w.WriteHeader(r.status)
	// A caller that has gone needs no reply, so the error is ignored.
	_, _ = w.Write(r.body) //nolint:gosec // Every reply has the JSON content type, so no browser renders it.
}

// RoundTrip answers like ServeHTTP, in process, whatever host the URL names.
func (a *Azure) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer func() { _ = r.Body.Close() }()
	}
	rep, err := a.exchange(r, r.URL.Scheme+"://"+r.URL.Host)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		Status: fmt.Sprintf("%d %s", rep.status, http.StatusText(rep.status)), StatusCode: rep.status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: rep.header, Body: io.NopCloser(bytes.NewReader(rep.body)), ContentLength: int64(len(rep.body)),
		Request: r,
	}, nil
}

// Client returns an HTTP client that reaches this simulator without a socket.
// It serves as an SDK's Transport.
func (a *Azure) Client() *http.Client { return &http.Client{Transport: a} }

func (a *Azure) exchange(r *http.Request, origin string) (reply, error) {
	if err := r.Context().Err(); err != nil {
		return reply{}, err
	}
	var body []byte
	if r.Body != nil {
		var err error
		if body, err = io.ReadAll(io.LimitReader(r.Body, maxBody+1)); err != nil {
			return reply{}, err
		}
	}
	var rep reply
	switch {
	case len(body) > maxBody:
		rep = failure(http.StatusRequestEntityTooLarge, "RequestEntityTooLarge", "The body is larger than 1 MiB.")
	case strings.HasPrefix(r.URL.Path, "/sim/"):
		rep = a.control(r, body)
	default:
		rep = a.serve(parseRequest(r, origin, body))
	}
	rep.setHeader("Content-Type", "application/json; charset=utf-8")
	if rep.delay > 0 {
		if work.Sleep(r.Context(), rep.delay); r.Context().Err() != nil {
			return reply{}, r.Context().Err()
		}
	}
	if rep.lost {
		return reply{}, ErrReplyLost
	}
	return rep, nil
}

// serve counts a request, applies faults and throttling, and answers it.
func (a *Azure) serve(r *request) reply {
	a.enter()
	defer a.mu.Unlock()
	a.resolve(r)
	a.calls[callKey{r.call, strings.ToLower(r.groupName), r.pool}]++
	rep, refused := a.refuseStray(r)
	if refused {
		a.strays++
	}
	if f := a.takeRequestFault(r, FailRequests); f != nil {
		if rep = f.refusal(a.now); r.forAKS() {
			rep = flatten(rep)
		}
	} else if !refused {
		rep = a.admit(r)
	}
	if rep.status == http.StatusTooManyRequests {
		a.throttled++
	}
	a.spoil(r, &rep)
	return rep
}

func (a *Azure) admit(r *request) reply {
	remaining, rep := a.throttle(r)
	if rep == nil {
		rep = new(a.answer(r))
	} else if r.forAKS() {
		rep = new(flatten(*rep))
	}
	if remaining != "" && !r.forAKS() {
		rep.setHeader(remainingHeader, remaining)
	}
	return *rep
}
