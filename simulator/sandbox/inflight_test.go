package sandbox_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/simulator/sandbox"
	"headcount.dev/headcount/simulator/sim"
)

// slowAnswer keeps Azure's answer to a request's first write from it, until the test lets it through.
type slowAnswer struct{ written, release, done chan struct{} }

// slowAnswers is a transport that obeys the slowAnswer in a request's context.
type slowAnswers struct{ next http.RoundTripper }

func (s slowAnswers) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	if answer, slow := request.Context().Value(slowAnswers{}).(slowAnswer); slow && request.Method == http.MethodPatch {
		select {
		case answer.written <- struct{}{}:
			<-answer.release
		case <-answer.release:
		}
	}
	return response, err
}

// Six pools ask for 8 VMs each, with quota for 20. Each asks in a process of its own, and Azure has
// taken or refused every write before the first answer arrives.
func TestWritesInFlightCountOnce(t *testing.T) {
	for name, test := range map[string]struct {
		partial bool
		answers []int // the order in which they arrive
		vms     int
	}{
		"refusals first":      {false, []int{5, 4, 3, 2, 1, 0}, 16},
		"refusals last":       {false, []int{0, 1, 2, 3, 4, 5}, 16},
		"refusals in between": {false, []int{2, 0, 3, 4, 1, 5}, 16},
		"partial requests":    {true, []int{5, 4, 3, 2, 1, 0}, 20},
	} {
		t.Run(name, func(t *testing.T) {
			box, newProcess := sixPoolsWithQuotaFor20(t)
			answers := make([]slowAnswer, len(test.answers))
			for n := range answers {
				answer := slowAnswer{make(chan struct{}), make(chan struct{}), make(chan struct{})}
				ctx := context.WithValue(t.Context(), slowAnswers{}, answer)
				answers[n] = answer
				go func() {
					defer close(answer.done)
					_, _ = newProcess().Increase(ctx, api.PoolID(fmt.Sprint("rg:pool", n)), 8, pool.Request{Partial: test.partial}) // the totals tell how it went
				}()
				select {
				case <-answer.written:
				case <-answer.done:
				}
			}
			for _, n := range test.answers {
				close(answers[n].release)
				<-answers[n].done
			}

			overview, err := box.Pools(t.Context(), "")
			if err != nil {
				t.Fatal(err)
			}
			vms := 0
			for _, view := range overview.Pools {
				vms += view.ExpectedNodes
				if room := view.ReachableSize - view.ExpectedNodes; room != 20-test.vms {
					t.Errorf("%s is offered %d more VMs, and %d fit", view.ID, room, 20-test.vms)
				}
			}
			if quota := overview.Quotas[0]; vms != test.vms || quota.Used != 4*test.vms {
				t.Errorf("%d VMs use %d of %d cores, want %d VMs of 4 cores", vms, quota.Used, quota.Limit, test.vms)
			}
		})
	}
}

func sixPoolsWithQuotaFor20(t *testing.T) (box *sandbox.Sandbox, newProcess func() *handlers.Reconciler) {
	var deps handlers.Deps
	box, err := sandbox.New(sandbox.Options{
		Start:     time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC),
		Azure:     sim.Config{Groups: []string{"rg"}},
		Settings:  settings.Offline{Rules: settings.Rules{Scaling: true}},
		Wrap:      func(d *handlers.Deps) { deps = *d },
		Transport: func(next http.RoundTripper) http.RoundTripper { return slowAnswers{next} },
	})
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(err)
	for n := range 6 {
		must(box.Azure.Apply(sim.Change{Do: sim.CreateSet, Set: fmt.Sprint("rg:pool", n), Capacity: new(0), Tags: map[string]string{"min": "0", "max": "50"}}))
	}
	must(box.Azure.Apply(sim.Change{Do: sim.SetQuota, Quota: "cores", FreeCores: new(80)}))
	must(box.Wait(t.Context(), 2*time.Minute))
	return box, func() *handlers.Reconciler {
		return jobs.NewReconciler(jobs.Config{Config: handlers.Config{Subscription: box.Azure.Subscription(), Scaling: true, FullRefresh: time.Hour}}, jobs.Deps{Deps: deps})
	}
}
