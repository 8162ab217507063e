// Package appclient calls headcount's routes, for its own commands and agent. Outside programs use package app,
// which wraps this one and keeps internal types such as pool.Request out of their sight.
package appclient

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/loopback"
)

const (
	maxReply = 64 << 20 // 50,000 instances take about 12 MiB
	// callTime is the timeout for a caller that sets none. It is longer than the app's own timeout for a route.
	callTime = 230 * time.Second
)

// Options are those of package app, which explains them.
type Options struct{ URL, Key, ScaleKey, Token string }

// Client calls one app. It is safe for concurrent use.
type Client struct {
	options Options
	api     string
	http    *http.Client
	known   atomic.Value // the delta.Known of the last overview
}

// New checks the options and makes no call. Its errors do not repeat the URL, which may hold a key.
func New(o Options) (*Client, error) {
	// A key read from a file or a Secret often ends in a line break.
	o.Key, o.ScaleKey, o.Token = strings.TrimSpace(o.Key), strings.TrimSpace(o.ScaleKey), strings.TrimSpace(o.Token)
	secrets := o.Key + o.ScaleKey + o.Token
	base, err := url.Parse(strings.TrimSpace(o.URL))
	switch {
	case err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Hostname() == "":
		return nil, fault.New(fault.Invalid, "the app's URL must be like https://NAME.azurewebsites.net or http://127.0.0.1:8080")
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, fault.New(fault.Invalid, "the app's URL must have no password, query or fragment; keys have settings of their own")
	case strings.ContainsFunc(secrets, unicode.IsControl):
		return nil, fault.New(fault.Invalid, "a key or token has a line break or other control character in it")
	case secrets != "" && base.Scheme == "http" && !nearby(base.Hostname()):
		return nil, fault.New(fault.Invalid, "a key or token is not sent to %s over plain http; use https, loopback or a Service's name that ends in .svc", base.Hostname())
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	if base.Scheme == "http" {
		transport.Proxy = nil // A proxy would see the keys.
	}
	root := base.Scheme + "://" + base.Host + strings.TrimSuffix(strings.TrimRight(base.EscapedPath(), "/"), "/api")
	return &Client{options: o, api: root + "/api/", http: &http.Client{
		Transport:     transport,
		Timeout:       callTime,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// nearby reports whether traffic to the host stays on this machine or in the cluster.
func nearby(host string) bool {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	return loopback.Host(host) || strings.HasSuffix(host, ".svc") || strings.HasSuffix(host, ".svc.cluster.local")
}

// call is a POST if it has a body, else a GET.
type call struct {
	path   string
	key    string
	header map[string]string // empty values are left out
	body   any
	async  bool // the app may answer 202
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// do makes the call and decodes the answer. A 304 to a conditional request has nothing to decode.
func (c *Client) do(ctx context.Context, call call, into any) (reply, error) {
	request, err := c.newRequest(ctx, call)
	if err != nil {
		return reply{}, fault.New(fault.Invalid, "building the request: %v", err)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return reply{}, fmt.Errorf("calling the app: %w", err)
	}
	defer response.Body.Close()
	got := reply{status: response.StatusCode, header: response.Header}
	got.body, err = io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case err != nil:
		return reply{}, fmt.Errorf("reading the app's answer: %w", err)
	case len(got.body) > maxReply:
		return reply{}, fault.New(fault.Unavailable, "the app's answer is larger than the limit of %d MiB", maxReply>>20)
	case got.status == http.StatusNotModified && call.header["If-None-Match"] != "":
		return got, nil
	case got.status != http.StatusOK && (got.status != http.StatusAccepted || !call.async):
		return reply{}, got.fault()
	case json.Unmarshal(got.body, into) != nil:
		return reply{}, notHeadcount()
	}
	return got, nil
}

func (c *Client) newRequest(ctx context.Context, call call) (*http.Request, error) {
	method, header := http.MethodGet, http.Header{"User-Agent": {"headcount"}}
	var body bytes.Buffer
	if call.body != nil {
		method = http.MethodPost
		header.Set("Content-Type", "application/json")
		if err := json.NewEncoder(&body).Encode(call.body); err != nil {
			return nil, err
		}
	}
	for name, value := range call.header {
		if value != "" {
			header.Set(name, value)
		}
	}
	if call.key != "" {
		header.Set("X-Functions-Key", call.key)
	}
	if c.options.Token != "" {
		header.Set("Authorization", "Bearer "+c.options.Token)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.api+call.path, &body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	return request, nil
}
