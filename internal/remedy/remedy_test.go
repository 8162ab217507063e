package remedy_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/remedy"
	"headcount.dev/headcount/internal/remedy/queue"
	"headcount.dev/headcount/internal/size"
)

func start() pool.Env {
	return pool.Env{Now: time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC), Policy: pool.Policy{Scaling: true}}
}

// fixed is a remedy whose need the test sets.
type fixed struct{ need *remedy.Need }

func (fixed) Name() string                                { return "fixed" }
func (f fixed) Need(pool.Env, *record.Record) remedy.Need { return *f.need }

// tries follows the rechecks that the list asks for, and returns the seconds before each try.
func tries(t *testing.T, env *pool.Env, list remedy.List, rec *record.Record, count int) (gaps []float64) {
	for range count {
		wait := slices.Min(list.Waits(*env, rec))
		if env.Now = env.Now.Add(wait - time.Millisecond); wait > 0 && len(list.Claim(*env, rec)) > 0 {
			t.Fatalf("a try came early, after %v", gaps)
		}
		if env.Now = env.Now.Add(time.Millisecond); len(list.Claim(*env, rec)) != 1 || len(list.Claim(*env, rec)) != 0 {
			t.Fatalf("after %v, the try that is due was not claimed exactly once", gaps)
		}
		gaps = append(gaps, wait.Seconds())
	}
	return gaps
}

func TestTheRetryPolicy(t *testing.T) {
	for name, c := range map[string]struct {
		need       remedy.Need
		retryAfter time.Duration
		want       []float64
	}{
		"by default":       {want: []float64{0, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300}},
		"with a longest":   {need: remedy.Need{Longest: 8 * time.Second}, want: []float64{0, 2, 4, 8, 8}},
		"with a delay":     {need: remedy.Need{Delay: 30 * time.Second}, want: []float64{30, 60, 120}},
		"after throttling": {retryAfter: time.Minute, want: []float64{60, 2, 4}},
	} {
		env, rec := start(), record.New("rg:web")
		c.need.Requests, c.need.Since = make([]record.Request, 1), env.Now
		rec.Throttle.Write.Timer = pool.StartTimer(env.Now, c.retryAfter)
		list := remedy.List{fixed{&c.need}}
		if got := tries(t, &env, list, rec, len(c.want)); !slices.Equal(got, c.want) {
			t.Errorf("%s: the waits are %v, want %v", name, got, c.want)
		}
		c.need.Since = env.Now
		if got, want := tries(t, &env, list, rec, 1)[0], c.need.Delay.Seconds(); got != want {
			t.Errorf("%s: a new need waits %v s, want %v", name, got, want)
		}
	}
}

func TestANeedFromAClockThatRanAheadStillBacksOff(t *testing.T) {
	env, rec := start(), record.New("rg:web")
	list := remedy.List{fixed{&remedy.Need{Requests: make([]record.Request, 1), Since: env.Now.Add(time.Hour)}}}
	if len(list.Claim(env, rec)) != 1 || !slices.Equal(tries(t, &env, list, rec, 2), []float64{2, 4}) {
		t.Errorf("the record has %+v", rec.Retries)
	}
}

func TestAPauseKeepsItsDirectionInTheQueue(t *testing.T) {
	for paused, want := range map[api.Direction]string{api.Up: "[delete]", api.Down: "[increase]", api.Both: "[]"} {
		env, rec := start(), record.New("rg:web")
		vm := pool.Instance{Name: "0", ProviderID: "azure:///web/virtualMachines/0", Power: pool.PowerOn}
		set := pool.Set{ID: "rg:web", Capacity: new(1), Tags: map[string]string{"min": "0", "max": "9"}, TagKeys: pool.TagKeys{Min: "min", Max: "max", OptionPrefix: "option_"}}
		reading := pool.Reading{Set: set, Listing: pool.Listing{Instances: []pool.Instance{vm}}}
		rec.Observe(env, rec.Schedule.Acquire(env.Now, pace.Event), reading, nodes.Snapshot{Index: nodes.NewIndex(nil), Live: true})
		_, increaseErr := size.QueueIncrease(rec.Snapshot(env), size.NewReceipt("", 1))
		_, deleteErr := size.QueueDelete(rec.Snapshot(env), []api.NodeRef{{ProviderID: vm.ProviderID}})
		if err := errors.Join(increaseErr, deleteErr); err != nil {
			t.Fatal(err)
		}
		rec.Pause(env, paused, time.Hour, "")
		env.Now = env.Now.Add(time.Minute)
		var sent []string
		for _, try := range (remedy.List{queue.Remedy{}}).Claim(env, rec) {
			sent = append(sent, map[bool]string{true: "delete", false: "increase"}[try.Request.Deletes])
		}
		if fmt.Sprint(sent) != want {
			t.Errorf("paused %s: %v is sent, want %s", paused, sent, want)
		}
	}
}
