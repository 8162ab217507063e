package handlers_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"headcount.dev/headcount/adapters/azure"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/simulator/sandbox"
	"headcount.dev/headcount/simulator/sim"
)

// metered notes the keys that are read and written.
type metered struct {
	ledger.Store
	mu            sync.Mutex
	read, written []string
}

func (m *metered) GetChanged(ctx context.Context, key, _ string) ([]byte, string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.read = append(m.read, key)
	return m.Get(ctx, key)
}

func (m *metered) Put(ctx context.Context, key string, value []byte, version string) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.written = append(m.written, key)
	return m.Store.Put(ctx, key, value, version)
}

func (m *metered) want(t *testing.T, what, read, written string) {
	t.Helper()
	slices.Sort(m.read)
	if r, w := strings.Join(m.read, " "), strings.Join(m.written, " "); r != read || w != written {
		t.Errorf("%s read %q and wrote %q, want %q and %q", what, r, w, read, written)
	}
	m.read, m.written = nil, nil
}

// hooked calls before ahead of each list of a group or of a set's instances.
type hooked struct {
	handlers.Backend
	before func(name string)
}

func (h hooked) List(ctx context.Context, group string, options handlers.ReadOptions) ([]pool.Set, error) {
	h.before(group)
	return h.Backend.List(ctx, group, options)
}

func (h hooked) Instances(ctx context.Context, set pool.Set) (pool.Listing, error) {
	h.before(string(set.ID))
	return h.Backend.Instances(ctx, set)
}

// process is a reconciler with a cache of its own.
func (f *farm) process(store ledger.Store, before func(name string)) *handlers.Reconciler {
	sets, err := azure.New(azure.Options{Subscription: f.azure.Subscription(), Groups: []string{"farm"}, Endpoint: sim.Endpoint, HTTP: f.azure.Client(), Now: f.Now})
	must(f.t, err)
	cache := ledger.NewCache(store)
	return jobs.NewReconciler(jobs.Config{Config: handlers.Config{Subscription: f.azure.Subscription(), Scaling: true, FullRefresh: time.Hour}, DiscoveryTags: map[string]string{"min": "0"}}, jobs.Deps{Deps: handlers.Deps{
		Store: cache, Cache: cache, Queue: f, Backends: []handlers.Backend{hooked{sets, before}}, Observer: f, Clock: f, Log: slog.New(slog.DiscardHandler),
	}})
}

// idle sweeps once a minute.
func (f *farm) idle(r *handlers.Reconciler, minutes int) {
	for range minutes {
		f.Sleep(time.Minute)
		_ = r.Sweep(f.t.Context()) // its failures show in the ages
	}
}

func (f *farm) wantAge(r *handlers.Reconciler, id pool.ID, want time.Duration) {
	f.t.Helper()
	alone, err := r.Pool(f.t.Context(), id)
	must(f.t, err)
	overview, err := r.Pools(f.t.Context(), "")
	must(f.t, err)
	listed, err := overview.Find(string(id))
	must(f.t, err)
	if seconds := int(want.Seconds()); alone.AgeSeconds != seconds || listed.AgeSeconds != seconds || !alone.ObservedAt.Equal(f.now.Add(-want)) {
		f.t.Errorf("%s is %d s old alone and %d s in the list, and was observed at %s; want %s", id, alone.AgeSeconds, listed.AgeSeconds, alone.ObservedAt, want)
	}
}

func TestStoreCallsFollowTheChange(t *testing.T) {
	ctx, f := t.Context(), newFarm(t)
	f.create("shed")
	store := &metered{Store: f.Store}
	warm, other := f.process(store, func(string) {}), f.process(f.Store, func(string) {})
	poll := func(etag string) string {
		overview, err := warm.Pools(ctx, etag)
		must(t, err)
		return overview.ETag
	}
	f.idle(other, 1)
	f.idle(warm, 1)
	store.want(t, "a cold sweep", "groups/farm limits/supply pools/farm:barn pools/farm:shed", "groups/farm")
	f.idle(warm, 1)
	etag := poll("")
	store.want(t, "a warm sweep and a poll", "", "groups/farm")

	_, err := f.Put(ctx, "nodes/farm", []byte("{}"), "")
	must(t, err)
	if poll("") != etag {
		t.Error("a key of another kind changed the ETag")
	}
	store.want(t, "a poll after that", "", "")

	f.idle(other, 1)
	if poll(etag) == etag {
		t.Error("new ages did not change the ETag, so an agent would take the pools for stale")
	}
	store.want(t, "a poll after another's sweep", "groups/farm", "")

	must(t, f.azure.Apply(sim.Change{Do: sim.Resize, Set: "farm:shed", Capacity: new(4), Instant: true}))
	f.idle(other, 1)
	poll("")
	store.want(t, "a poll after a sweep and a change", "groups/farm limits/supply pools/farm:shed", "")
}

func TestAPoolIsAsOldAsItsLastConfirmation(t *testing.T) {
	ctx, f := t.Context(), newFarm(t)
	f.create("shed")
	r := f.process(f.Store, func(string) {})
	tell := func(id pool.ID) {
		_, err := r.Handle(ctx, []events.Trigger{events.Change{Kind: events.Pool, Pool: id}.Trigger()})
		must(t, err)
	}
	f.idle(r, 10)
	f.Sleep(20 * time.Second)
	f.wantAge(r, "farm:barn", 20*time.Second)

	tell("farm:barn") // a newer reading
	f.wantAge(r, "farm:barn", 0)

	must(t, f.azure.Apply(sim.Change{Do: sim.FailRequests, Set: "farm:shed", Call: sim.CallListVMs, Status: 403, Count: sim.Always}))
	tell("farm:shed") // the record is written, but gets no new reading
	f.wantAge(r, "farm:shed", 20*time.Second)
	f.idle(r, 2) // the list confirms no pool that is owed a read
	f.wantAge(r, "farm:shed", 140*time.Second)
	f.wantAge(r, "farm:barn", 0)

	// Without its group's list a pool is read on its own, but only once it is three minutes old.
	f.idle(r, 5)
	must(t, f.azure.Apply(sim.Change{Do: sim.FailRequests, Call: sim.CallListSets, Status: 403, Count: sim.Always}))
	f.idle(r, 2)
	f.wantAge(r, "farm:barn", 2*time.Minute)
	f.idle(r, 1)
	f.wantAge(r, "farm:barn", 0)
}

func TestAPoolWhoseReadMustWaitIsNotConfirmed(t *testing.T) {
	f := newFarm(t)
	r := f.process(f.Store, func(string) {})
	f.idle(r, 5)
	must(t, f.azure.Apply(sim.Change{Do: sim.FailRequests, Call: sim.CallListVMs, Status: 429, RetryAfter: sim.Duration(10 * time.Minute)}))
	_, err := r.Handle(t.Context(), []events.Trigger{events.Change{Kind: events.Pool, Pool: "farm:barn"}.Trigger()})
	must(t, err)
	f.idle(r, 4)
	f.wantAge(r, "farm:barn", 4*time.Minute)
}

func TestASlowPoolDoesNotAgeTheOthers(t *testing.T) {
	f := newFarm(t)
	f.create("shed")
	observer, reads := f.process(f.Store, func(string) {}), 0
	f.idle(observer, 1)
	must(t, f.azure.Apply(sim.Change{Do: sim.Resize, Set: "farm:barn", Capacity: new(4), Instant: true}))
	f.idle(f.process(f.Store, func(name string) {
		if name == "farm:barn" {
			reads++
			f.wantAge(observer, "farm:shed", 0)
		}
	}), 1)
	if reads != 1 {
		t.Errorf("the changed pool was read %d times", reads)
	}
}

func TestAGroupNamesOnlyThePoolsThatASweepLeftBehind(t *testing.T) {
	f := newFarm(t)
	f.create("shed")
	r := f.process(f.Store, func(string) {})
	want := func(when string, named bool) {
		data, _, err := f.Get(t.Context(), "groups/farm")
		must(t, err)
		if strings.Contains(string(data), "farm:barn") != named || strings.Contains(string(data), "farm:shed") {
			t.Errorf("%s, the group's document is %s", when, data)
		}
	}
	f.idle(r, 2)
	want("at rest", false)
	must(t, f.azure.Apply(sim.Change{Do: sim.FailRequests, Set: "farm:barn", Call: sim.CallListVMs, Status: 403, Count: sim.Always}))
	_, err := r.Handle(t.Context(), []events.Trigger{events.Change{Kind: events.Pool, Pool: "farm:barn"}.Trigger()})
	must(t, err)
	f.idle(r, 1)
	want("while a pool cannot be read", true)
	must(t, f.azure.Apply(sim.Change{Do: sim.DeleteSet, Set: "farm:barn"}))
	f.idle(r, 6)
	want("once that pool is gone", false)
}

// failing is a store that fails the reads and writes which the test picks.
type failing struct {
	ledger.Store
	fails func(key string, written []byte) bool
}

func (s failing) GetChanged(ctx context.Context, key, known string) ([]byte, string, error) {
	if s.fails(key, nil) {
		return nil, "", errors.New("no answer")
	}
	return s.Store.GetChanged(ctx, key, known)
}

func (s failing) Put(ctx context.Context, key string, value []byte, version string) (string, error) {
	if s.fails(key, value) {
		return "", errors.New("no answer")
	}
	return s.Store.Put(ctx, key, value, version)
}

func TestAPoolKeepsItsAgeWhenASweepCannotReadOrStoreItsRecord(t *testing.T) {
	for name, fails := range map[string]func(written []byte) bool{
		"read":  func(written []byte) bool { return written == nil },
		"store": func(written []byte) bool { return strings.Contains(string(written), `"changed":"yes"`) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFarm(t)
			f.create("shed")
			r := f.process(f.Store, func(string) {})
			f.idle(r, 10)
			must(t, f.azure.Apply(sim.Change{Do: sim.SetTags, Set: "farm:barn", Tags: map[string]string{"changed": "yes"}}))
			store := failing{f.Store, func(key string, written []byte) bool { return key == "pools/farm:barn" && fails(written) }}
			f.idle(f.process(store, func(string) {}), 2)
			f.wantAge(r, "farm:barn", 2*time.Minute)
			f.wantAge(r, "farm:shed", 0)
		})
	}
}

func TestAPoolKeepsItsAgeFromAGroupOfFormat5(t *testing.T) {
	f := newFarm(t)
	f.create("shed")
	r := f.process(f.Store, func(string) {})
	f.idle(r, 1)
	barn, err := r.Pool(t.Context(), "farm:barn")
	must(t, err)
	rec, err := ledger.Read[record.Record](t.Context(), f.Store, "pools/farm:barn")
	must(t, err)
	_, version, err := f.Get(t.Context(), "groups/farm")
	must(t, err)
	old, err := json.Marshal(rec.UnchangedAt(barn.ObservedAt.Add(30 * time.Second)))
	must(t, err)
	_, err = f.Put(t.Context(), "groups/farm", fmt.Appendf(nil, `{"format":5,"key":"groups/farm","value":{"listed":true,"confirmed":{"farm:barn":%s}}}`, old), version)
	must(t, err)
	must(t, f.azure.Apply(sim.Change{Do: sim.FailRequests, Call: sim.CallListSets, Status: 403}))
	f.idle(r, 1)
	f.wantAge(r, "farm:barn", 30*time.Second)
	f.idle(r, 1)
	f.wantAge(r, "farm:barn", 0)
}

// The sweep's list and its records are from before the tag changed.
func TestAnIdleSweepDoesNotUndoANewerPass(t *testing.T) {
	ctx, meanwhile := t.Context(), func() {}
	box, err := sandbox.New(sandbox.Options{
		Start: time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC), Azure: sim.Config{Groups: []string{"farm"}}, Settings: settings.Offline{},
		Wrap: func(deps *handlers.Deps) { deps.Backends[0] = overtaken{deps.Backends[0], &meanwhile} },
	})
	must(t, err)
	must(t, box.Azure.Apply(sim.Change{Do: sim.CreateSet, Set: "farm:barn", Capacity: new(1)}))
	set, _ := box.Azure.Set("farm:barn")
	box.Join(set)
	must(t, box.Refresh(ctx))
	must(t, box.Wait(ctx, 5*time.Minute))
	meanwhile = func() {
		tags := map[string]string{"k8s.io_cluster-autoscaler_node-template_autoscaling-options_scaledownunneededtime": "1m"}
		must(t, box.Azure.Apply(sim.Change{Do: sim.SetTags, Set: "farm:barn", Tags: tags}))
		must(t, box.Tell(ctx, events.Change{Kind: events.Pool, Pool: "farm:barn"}))
	}
	box.Changes.Take()
	must(t, box.Sweep(ctx))
	if changes := box.Changes.Take(); len(changes) != 1 || changes[0].Set[nodes.OptionAnnotation+"scaledownunneededtime"] == "" {
		t.Errorf("want the one write that the tag calls for, got %+v", changes)
	}
}

// overtaken lets something happen while a group's list is on its way back.
type overtaken struct {
	handlers.Backend
	meanwhile *func()
}

func (o overtaken) List(ctx context.Context, group string, options handlers.ReadOptions) ([]pool.Set, error) {
	defer (*o.meanwhile)()
	return o.Backend.List(ctx, group, options)
}
