package timeline

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/simulator/sandbox"
	"headcount.dev/headcount/simulator/sim"
)

const (
	web       = "rg:web"
	optionTag = "k8s.io_cluster-autoscaler_node-template_autoscaling-options_scaledownunneededtime"
)

var errDown = errors.New("the store is down")

// store fails the writes that a test picks.
type store struct {
	ledger.Memory
	put func(key string, write func() error) error
}

func (s *store) Put(ctx context.Context, key string, value []byte, version string) (stored string, err error) {
	write := func() (err error) {
		stored, err = s.Memory.Put(ctx, key, value, version)
		return err
	}
	if s.put == nil {
		return stored, write()
	}
	return stored, s.put(key, write)
}

type rig struct {
	*sandbox.Sandbox
	t       *testing.T
	store   *store
	restart func()
	calls   map[string]string // what each correlation ID was raised by
	mangle  func([]events.Trigger) []events.Trigger
}

// newRig has read the set web, which has three instances, and has left that behind by some minutes.
func newRig(t *testing.T, behaviour sim.Behaviour, spot string) *rig {
	return start(t, behaviour, settings.Rules{}, sim.Change{Do: sim.CreateSet, Capacity: new(3), Spot: spot, Tags: map[string]string{"min": "0", "max": "9"}})
}

func start(t *testing.T, behaviour sim.Behaviour, rules settings.Rules, world ...sim.Change) *rig {
	r := &rig{t: t, store: &store{}, calls: map[string]string{}, mangle: func(all []events.Trigger) []events.Trigger { return all }}
	rules.Scaling, rules.FullRefresh = true, 30*time.Minute
	var err error
	r.Sandbox, err = sandbox.New(sandbox.Options{
		Start: time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC), Azure: sim.Config{Groups: []string{"rg"}, Behaviour: behaviour}, Settings: settings.Offline{Rules: rules},
		Wrap: func(deps *handlers.Deps) {
			deps.Store = r.store
			r.restart = func() {
				r.Reconciler = jobs.NewReconciler(rules.Config(r.Azure.Subscription(), ""), jobs.Deps{Deps: *deps})
			}
		},
	})
	r.must(err)
	for _, change := range world {
		r.apply(change)
	}
	r.Clock.Sleep(time.Second)
	r.must(r.Refresh(t.Context()))
	r.settle("")
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) apply(change sim.Change) {
	r.t.Helper()
	if change.Set+change.Cluster == "" {
		change.Set = web
	}
	r.must(r.Azure.Apply(change))
}

// raised takes Azure's events, and names their calls.
func (r *rig) raised(call string) (all []events.Trigger) {
	for _, event := range r.Azure.TakeEvents() {
		triggers, err := events.Parse(event)
		r.must(err)
		all, r.calls[triggers[0].CorrelationID] = append(all, triggers...), call
	}
	return all
}

// settle lets eight minutes pass, in which Nodes join and events are delivered.
func (r *rig) settle(call string) {
	r.t.Helper()
	for _, wait := range []time.Duration{0, 5 * time.Second, 10 * time.Second, 15 * time.Second, 30 * time.Second, time.Minute, 6 * time.Minute} {
		r.must(r.Wait(r.t.Context(), wait))
		_, err := r.Handle(r.t.Context(), r.mangle(r.raised(call)))
		r.must(err)
		if set, ok := r.Azure.Set(web); ok {
			r.must(r.Tell(r.t.Context(), r.Join(set)...))
		}
	}
}

func (r *rig) change(change sim.Change) {
	r.t.Helper()
	r.apply(change)
	r.settle(string(change.Do))
}

func (r *rig) autoscaler() pool.Request {
	return pool.Request{Actor: api.ActorAutoscaler, Async: true}
}

func (r *rig) increase(request pool.Request, delta int) {
	r.t.Helper()
	_, err := r.Increase(r.t.Context(), web, delta, request)
	r.must(err)
	r.settle("increase")
}

func (r *rig) ask(query api.HistoryQuery) api.History {
	r.t.Helper()
	timeline, err := r.History(r.t.Context(), query)
	r.must(err)
	return timeline
}

// lines words each entry after the first reading as: kind, target, actor, the call that announced it, cause.
func (r *rig) lines() (lines []string) {
	r.t.Helper()
	for _, e := range r.ask(api.HistoryQuery{Pool: "web", Since: "30d"}).Entries[1:] {
		words := []string{string(e.Kind)}
		if e.Target != nil {
			words = append(words, fmt.Sprintf("%d>%d", e.Target.From, e.Target.To))
		}
		if words = append(words, string(e.Actor)); e.Guess {
			words[len(words)-1] += "?"
		}
		if e.CorrelationID != "" {
			words = append(words, "#"+r.calls[e.CorrelationID])
		}
		for _, id := range e.Candidates {
			words = append(words, "?"+r.calls[id])
		}
		lines = append(lines, strings.Join(words, " ")+": "+e.Cause)
	}
	return lines
}

func (r *rig) want(lines ...string) {
	r.t.Helper()
	if diff := cmp.Diff(lines, r.lines()); diff != "" {
		r.t.Errorf("-want +got:\n%s", diff)
	}
}
