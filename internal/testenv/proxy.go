package testenv

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Request is one call that reached a Proxy.
type Request struct {
	Method, Path string
	Query        url.Values
	Status       int // of the server's answer; 0 until then, and under a Fault that keeps it from the server
}

// A Fault stands between a Proxy's client and its server.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Down drops the connection without an answer.
func Down(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// Garbage answers 200 with something that is not the JSON it claims to be.
func Garbage(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, "<html>\x00\xff not what you asked for")
}

// Slow holds each request back before passing it on.
func Slow(delay time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		select {
		case <-time.After(delay):
			server.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

// Proxy records the requests of the one client that is given it, and can misbehave.
type Proxy struct {
	Access // only set in front of an API server
	URL    string

	server   *httptest.Server
	mu       sync.Mutex
	fault    Fault
	requests []*Request
}

// Proxy returns a proxy to the API server that acts with this access.
func (a Access) Proxy(t testing.TB) *Proxy {
	t.Helper()
	transport, err := rest.TransportFor(a.Config)
	must(t, err)
	p := startProxy(t, a.Config.Host, transport)
	p.Access = newAccess(t, p.URL, nil, clientcmdapi.AuthInfo{})
	return p
}

// StartProxy returns a proxy to any HTTP server of the test, such as Azurite.
// Paths pass unchanged, so its URL stands in for the target's scheme and host.
func StartProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	return startProxy(t, target, http.DefaultTransport)
}

func startProxy(t testing.TB, target string, transport http.RoundTripper) *Proxy {
	t.Helper()
	to, err := url.Parse(target)
	must(t, err)
	p := &Proxy{}
	p.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := &Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query()}
		p.mu.Lock()
		p.requests = append(p.requests, request)
		fault := p.fault
		p.mu.Unlock()

		server := &httputil.ReverseProxy{
			Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = to.Scheme, to.Host },
			Transport:     transport,
			FlushInterval: -1, // watches stream
			ErrorLog:      log.New(io.Discard, "", 0),
			ModifyResponse: func(response *http.Response) error {
				p.mu.Lock()
				defer p.mu.Unlock()
				request.Status = response.StatusCode
				return nil
			},
		}
		if fault != nil {
			fault(w, r, server)
			return
		}
		server.ServeHTTP(w, r)
	}))
	p.URL = p.server.URL
	t.Cleanup(func() {
		p.SetFault(Down) // or Close would wait for open watches
		p.server.Close()
	})
	return p
}

// SetFault applies a fault to all later requests; nil heals the proxy. Setting
// one also cuts the open connections, so that watches feel it too.
func (p *Proxy) SetFault(fault Fault) {
	p.mu.Lock()
	p.fault = fault
	p.mu.Unlock()
	if fault != nil {
		p.server.CloseClientConnections()
	}
}

// Requests returns the calls since the last Reset, oldest first.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	var requests []Request
	for _, request := range p.requests {
		requests = append(requests, *request)
	}
	return requests
}

// Writes returns the Requests that are not GETs.
func (p *Proxy) Writes() []Request {
	return slices.DeleteFunc(p.Requests(), func(r Request) bool { return r.Method == http.MethodGet })
}

// Reset forgets the calls so far.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = nil
}
