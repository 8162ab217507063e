package functions_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/testenv"
	"headcount.dev/headcount/internal/testenv/funchost"
	"headcount.dev/headcount/simulator/sim"
)

// A moment is a call that the victim does not survive. Kills at random times would mostly find it idle.
type moment struct {
	name         string
	method, path string
	holds        string // text in the request's body
	landed       bool   // the call takes effect first
}

func moments() []moment {
	return []moment{
		{"having claimed a read", http.MethodPut, containerPath, `"claim"`, true},
		{"reading the instances", http.MethodGet, "/virtualMachines", "", true},
		{"about to store a change", http.MethodPut, containerPath, `"outbox"`, false},
		{"having stored a change", http.MethodPut, containerPath, `"outbox"`, true},
		{"about to publish", http.MethodPost, sim.TopicPath, "", false},
		{"having published", http.MethodPost, sim.TopicPath, "", true},
		{"about to queue a recheck", http.MethodPost, queuePath, "", false},
	}
}

// tap stands between the handlers and all that they call. It notes each event that reaches an outbox, and kills.
type tap struct {
	victim *funchost.StandIn
	armed  atomic.Pointer[moment]
	killed chan struct{}

	mu       sync.Mutex
	recorded map[string]string // each event's data, by ID
}

// route returns the settings that lead an instance's calls through the tap.
func (p *tap) route(t *testing.T, c *cloud, victim bool) map[string]string {
	via := func(target string) string {
		proxy := testenv.StartProxy(t, target)
		proxy.SetFault(func(w http.ResponseWriter, r *http.Request, server http.Handler) { p.pass(w, r, server, victim) })
		return proxy.URL
	}
	azure := via(c.url)
	return map[string]string{
		"HEADCOUNT_STORE": via(c.azurite.BlobURL) + containerPath, "HEADCOUNT_QUEUE": via(c.azurite.QueueURL) + queuePath,
		"HEADCOUNT_ARM_ENDPOINT": azure, "HEADCOUNT_TOPIC_ENDPOINT": azure + sim.TopicPath,
	}
}

func (p *tap) pass(w http.ResponseWriter, r *http.Request, server http.Handler, victim bool) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	m := p.armed.Load()
	fatal := victim && m != nil && r.Method == m.method && strings.Contains(r.URL.Path, m.path) && bytes.Contains(plain(body), []byte(m.holds))
	reply := httptest.NewRecorder()
	if !fatal || m.landed {
		// Detached, so that the tap learns how a write went even if its sender has died.
		r = r.WithContext(context.WithoutCancel(r.Context()))
		r.Body = io.NopCloser(bytes.NewReader(body))
		server.ServeHTTP(reply, r)
		if r.Method == http.MethodPut && reply.Code == http.StatusCreated {
			p.record(plain(body))
		}
		fatal = fatal && reply.Code/100 == 2
	}
	if fatal {
		if p.armed.CompareAndSwap(m, nil) {
			p.victim.Worker().Kill()
			p.killed <- struct{}{}
		}
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes())
}

// plain returns the document in a blob, which the store may have compressed.
func plain(blob []byte) []byte {
	var packed struct{ Gzip []byte }
	_ = json.Unmarshal(blob, &packed) // any other body has no such field
	zipped, err := gzip.NewReader(bytes.NewReader(packed.Gzip))
	if err != nil {
		return blob
	}
	document, _ := io.ReadAll(zipped)
	return document
}

func (p *tap) record(stored []byte) {
	var document struct{ Value record.Record }
	_ = json.Unmarshal(stored, &document) // creating the container has no body
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, event := range document.Value.Outbox.Events {
		p.recorded[event.ID] = string(event.Data)
	}
}
