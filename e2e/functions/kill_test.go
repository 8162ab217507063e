package functions_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/sim"
	"headcount.dev/headcount/internal/testenv"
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
	victim *standIn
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
	fatal := victim && m != nil && r.Method == m.method && strings.Contains(r.URL.Path, m.path) && bytes.Contains(body, []byte(m.holds))
	reply := httptest.NewRecorder()
	if !fatal || m.landed {
		// Detached, so that the tap learns how a write went even if its sender has died.
		r = r.WithContext(context.WithoutCancel(r.Context()))
		r.Body = io.NopCloser(bytes.NewReader(body))
		server.ServeHTTP(reply, r)
		if r.Method == http.MethodPut && reply.Code == http.StatusCreated {
			p.record(body)
		}
		fatal = fatal && reply.Code/100 == 2
	}
	if fatal {
		if p.armed.CompareAndSwap(m, nil) {
			p.victim.worker().Kill()
			p.killed <- struct{}{}
		}
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes())
}

func (p *tap) record(stored []byte) {
	var document struct{ Value struct{ Outbox []pool.Event } }
	_ = json.Unmarshal(stored, &document) // creating the container has no body
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, event := range document.Value.Outbox {
		p.recorded[event.ID] = string(event.Data)
	}
}

// storm changes sets at random, and delivers the events late, shuffled and repeated.
type storm struct {
	cloud     *cloud
	random    *rand.Rand
	instances []*instance
	pending   []json.RawMessage
}

// A kill can leave its pool claimed for 15 s, so there are more pools than kills.
const stormPools = 24

func (s *storm) change() {
	name := fmt.Sprint("set", s.random.IntN(stormPools))
	vms := s.cloud.instances(name)
	vm := vms[s.random.IntN(len(vms))].ID
	events := s.cloud.change([]sim.Change{
		{Do: sim.Resize, Set: name, Capacity: new(1 + s.random.IntN(6)), Instant: true},
		{Do: sim.SetTags, Set: name, Tags: map[string]string{optionTag: fmt.Sprintf("%dm0s", 1+s.random.IntN(59))}},
		{Do: sim.Deallocate, Set: name, Instance: vm}, // which no sweep would notice
		{Do: sim.Start, Set: name, Instance: vm},
	}[s.random.IntN(4)])
	for range 1 + s.random.IntN(3) {
		s.pending = append(s.pending, events...)
	}
}

// deliver posts some of the pending events to all instances at once. Like Event Grid, it keeps one that any of them failed.
func (s *storm) deliver(count int) {
	s.random.Shuffle(len(s.pending), func(a, b int) { s.pending[a], s.pending[b] = s.pending[b], s.pending[a] })
	batch := s.pending[:min(count, len(s.pending))]
	failed := make([]atomic.Bool, len(batch))
	var posts sync.WaitGroup
	for n, event := range batch {
		for _, i := range s.instances {
			posts.Go(func() { failed[n].CompareAndSwap(false, i.deliver(event) != nil) })
		}
	}
	posts.Wait()
	s.pending = slices.Clone(s.pending[len(batch):])
	for n, event := range batch {
		if failed[n].Load() {
			s.pending = append(s.pending, event)
		}
	}
}

func TestKillingOneOfThreeProcessesLosesNothing(t *testing.T) {
	t.Parallel()
	c, began := startCloud(t), time.Now()
	a := newApp(t, c.settings())
	p := &tap{killed: make(chan struct{}, 1), recorded: map[string]string{}}
	s := &storm{cloud: c, random: rand.New(rand.NewPCG(1, 0))}
	for n := range 3 {
		i, h := startInstance(t, a.with(p.route(t, c, n == 2)))
		s.instances, p.victim = append(s.instances, i), h
	}
	for n := range stormPools {
		s.pending = append(s.pending, c.createSet(fmt.Sprint("set", n), 3)...)
	}

	kills := slices.Repeat(moments(), 3)
	for _, m := range kills {
		p.armed.Store(&m)
		testenv.Eventually(t, "the victim to be "+m.name, func() error {
			s.change()
			s.change()
			s.deliver(6)
			return unless(p.armed.Load() == nil, "it is still alive")
		})
		<-p.killed
		p.victim.startWorker()
	}
	testenv.Eventually(t, "the last events to be taken", func() error {
		s.deliver(12)
		return unless(len(s.pending) == 0, "%d are left", len(s.pending))
	})

	// Only a sweep makes up for a recheck that died between the record and the queue.
	var swept time.Time
	testenv.Eventually(t, "the ledger to equal the simulator", func() error {
		if time.Since(swept) > 5*time.Second {
			s.instances[0].sweep()
			swept = time.Now()
		}
		return c.matches(s.instances[1])
	})
	c.wantWithinBudget(began)
	wantAllPublished(t, c, p)
	wantHistoryPublished(t, c, s.instances[2])
	t.Logf("%d kills; %d events recorded, %d published with repeats; %s", len(kills), len(p.recorded), len(c.Published()), time.Since(began).Round(time.Second))
}

func wantAllPublished(t *testing.T, c *cloud, p *tap) {
	got := map[string]string{}
	for _, event := range c.published() {
		if earlier, repeat := got[event.ID]; repeat && earlier != string(event.Data) {
			t.Errorf("%s stands for both %s and %s", event.ID, earlier, event.Data)
		}
		got[event.ID] = string(event.Data)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if diff := cmp.Diff(p.recorded, got); diff != "" {
		t.Errorf("events (-recorded +published):\n%s", diff)
	}
}

// wantHistoryPublished checks that a subscriber who drops repeats sees each pool's sizes just as its history has them.
func wantHistoryPublished(t *testing.T, c *cloud, i *instance) {
	want, got, seen := map[string][][2]int{}, map[string][][2]int{}, map[string]bool{}
	views, err := i.pools()
	must(t, err)
	for id := range views {
		var view pool.View
		_, body := send(t, http.MethodGet, i.url("/api/pools/"+id), i.keys["Pools"], nil)
		must(t, json.Unmarshal(body, &view))
		for _, change := range view.History {
			if change.From != change.To {
				want[id] = append(want[id], [2]int{change.From, change.To})
			}
		}
	}
	for _, event := range c.published() {
		if strings.Contains(event.Type, string(pool.CapacityChanged)) && !seen[event.ID] {
			var change pool.CapacityChange
			must(t, json.Unmarshal(event.Data, &change))
			got[event.Subject], seen[event.ID] = append(got[event.Subject], [2]int{change.From, change.To}), true
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) != stormPools {
		t.Errorf("sizes of %d pools (-history +published):\n%s", len(want), diff)
	}
}
