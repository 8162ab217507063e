package bench

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/simulator/sandbox"
	"headcount.dev/headcount/simulator/sim"
)

// These rows run on the virtual clock, with the simulator's real-sized buckets.

func scalable(azure sim.Config) sandbox.Options {
	return sandbox.Options{Azure: azure, Settings: settings.Offline{Rules: settings.Rules{Scaling: true}}}
}

func viewOf(t *testing.T, box *sandbox.Sandbox) api.Pool {
	view, err := box.Pool(t.Context(), firstPool)
	must(t, err)
	return view
}

func vms(box *sandbox.Sandbox) int {
	set, _ := box.Azure.Set(string(firstPool))
	return len(set.Instances)
}

// running names the first n Nodes that are not being deleted.
func running(view api.Pool, n int) (refs []api.NodeRef) {
	for _, instance := range view.Instances {
		if instance.Phase == api.Running && len(refs) < n {
			refs = append(refs, api.NodeRef{Name: instance.Node, ProviderID: instance.ProviderID})
		}
	}
	return refs
}

// change is a set's size, and by how much each request changes it.
type change struct{ size, step int }

func TestScalingASetEveryTenSeconds(t *testing.T) {
	scaleEveryTenSeconds(t, change{140, -1}, change{10, 1})
}

func scaleEveryTenSeconds(t *testing.T, changes ...change) {
	const requests = 36
	for _, c := range changes {
		for _, async := range []bool{true, false} {
			t.Run(fmt.Sprint(c.size, c.step, async), func(t *testing.T) {
				box, ctx := started(t, scalable(sim.Config{}), 1, c.size), t.Context()
				must(t, box.Wait(ctx, 5*time.Minute))
				accepted, oldest := 0, 0
				for range requests {
					var err error
					if c.step > 0 {
						_, err = box.Increase(ctx, firstPool, c.step, pool.Request{Async: async})
					} else {
						_, err = box.DeleteNodes(ctx, firstPool, running(viewOf(t, box), -c.step), pool.Request{Async: async})
					}
					if err == nil {
						accepted++
					}
					for range 2 {
						must(t, box.Wait(t.Context(), 5*time.Second))
						oldest = max(oldest, viewOf(t, box).AgeSeconds)
					}
				}
				must(t, box.Wait(t.Context(), 3*time.Minute))
				throttled, want := box.Azure.Counts().Throttled, c.size+requests*c.step
				met := accepted == requests && throttled == 0 && oldest <= 15 && vms(box) == want && viewOf(t, box).ExpectedNodes == want
				row(fmt.Sprintf("A set of %d, %+d every 10 s, willing to wait: %t", c.size, c.step, async), counted(t, met),
					"%d of %d accepted, %d replies of 429, the size at most %d s old, %d VMs in the end", accepted, requests, throttled, oldest, vms(box))
			})
		}
	}
}

// slowARM makes each call take a second, and counts them.
type slowARM struct {
	http.RoundTripper
	clock *sandbox.Clock // nil while calls are quick
	calls int
}

func (s *slowARM) RoundTrip(request *http.Request) (*http.Response, error) {
	if s.calls++; s.clock != nil {
		s.clock.Sleep(time.Second)
	}
	return s.RoundTripper.RoundTrip(request)
}

func TestOpenOperationsCostARequestNothing(t *testing.T) {
	increases := func(open int) (failed, calls int) {
		arm, o := &slowARM{}, scalable(sim.Config{DeleteTime: time.Hour})
		o.Transport = func(azure http.RoundTripper) http.RoundTripper { arm.RoundTripper = azure; return arm }
		box := started(t, o, 1, 50)
		for range open {
			_, err := box.DeleteNodes(t.Context(), firstPool, running(viewOf(t, box), 1), pool.Request{})
			must(t, err)
			must(t, box.Wait(t.Context(), 10*time.Second))
		}
		must(t, box.Wait(t.Context(), time.Minute))
		if got := len(viewOf(t, box).Operations); got != open {
			t.Fatalf("%d operations are open, want %d", got, open)
		}
		arm.clock, arm.calls = box.Clock, 0
		for range 4 {
			box.Clock.Sleep(time.Minute) // every poll is overdue
			if _, err := box.Increase(t.Context(), firstPool, 1, pool.Request{}); err != nil {
				failed++
			}
		}
		return failed, arm.calls
	}
	_, idle := increases(0)
	for _, open := range []int{24, 2} {
		failed, calls := increases(open)
		row(fmt.Sprintf("4 increases beside %d open operations", open), counted(t, failed == 0 && calls <= idle), "%d failed; %d calls, against %d with none open", failed, calls, idle)
	}
}

func TestAnIncreaseAfterADeleteThatTheCapacityLags(t *testing.T) {
	for _, size := range []int{200, 20} {
		box, ctx := started(t, scalable(sim.Config{Behaviour: sim.Lagging}), 1, size), t.Context()
		_, err := box.DeleteNodes(ctx, firstPool, running(viewOf(t, box), size/2), pool.Request{Async: true})
		must(t, err)
		must(t, box.Wait(t.Context(), time.Second))
		_, err = box.Increase(ctx, firstPool, 1, pool.Request{Async: true})
		must(t, err)
		waited := 0
		for ; len(box.Azure.Snapshot().Patches) == 0 && waited < 600; waited++ {
			must(t, box.Wait(t.Context(), time.Second))
		}
		must(t, box.Wait(t.Context(), 10*time.Minute))
		history := viewOf(t, box).History
		blamed := slices.ContainsFunc(history, func(c api.SizeChange) bool { return strings.Contains(c.Cause, "outside") })
		row(fmt.Sprintf("Delete %d of %d, and add 1 a second later", size/2, size), counted(t, vms(box) == size/2+1 && !blamed),
			"%d VMs, written after %d s; the history blames an outsider: %t", vms(box), waited, blamed)
	}
}

func TestAClientThatObeysRetryAfterGetsThrough(t *testing.T) {
	box := started(t, scalable(sim.Config{}), 1, 400)
	refusals := 0
	for n := range 8 {
		// Someone else adds a VM too, so that each request needs the list.
		must(t, box.Azure.Apply(sim.Change{Do: sim.Resize, Set: string(firstPool), Capacity: new(401 + 2*n)}))
		_, err := box.Increase(t.Context(), firstPool, 1, pool.Request{})
		if throttled, ok := errors.AsType[*api.Error](err); ok && throttled.Kind == api.Throttled {
			refusals++
			must(t, box.Wait(t.Context(), throttled.RetryAfter))
			_, err = box.Increase(t.Context(), firstPool, 1, pool.Request{})
		}
		must(t, err)
	}
	if throttled := box.Azure.Counts().Throttled; throttled > 0 || refusals == 0 {
		t.Errorf("%d replies of 429, and %d refusals of our own", throttled, refusals)
	}
}

func TestAnIncreasePastTheMaximumCostsNoCall(t *testing.T) {
	box := started(t, scalable(sim.Config{}), 1, 3)
	if _, err := box.Increase(t.Context(), firstPool, 998, pool.Request{}); api.KindOf(err) != api.Refused || box.Azure.Counts().Reads > 0 {
		t.Errorf("got %v after %d reads", err, box.Azure.Counts().Reads)
	}
}
