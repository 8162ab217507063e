package sandbox_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/report"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/simulator/sandbox"
	"headcount.dev/headcount/simulator/sim"
)

func TestTheArchitecturesExampleIsTrue(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	box, err := sandbox.New(sandbox.Options{
		Start:    time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC),
		Azure:    sim.Config{Groups: []string{"rg"}, Behaviour: sim.Lagging},
		Settings: settings.Offline{Rules: settings.Rules{Scaling: true}},
	})
	must(err)
	var view api.Pool
	var table strings.Builder
	// row lets time pass, with Nodes joining, until the pool is as the step says.
	row := func(step string, reached func() bool) {
		for range 600 {
			if view, err = box.Pool(ctx, poolID); err != nil || reached() {
				break
			}
			set, _ := box.Azure.Set(string(poolID))
			must(box.Tell(ctx, box.Join(set)...))
			must(box.Wait(ctx, time.Second))
		}
		must(err)
		fmt.Fprintf(&table, "| %s | %d | %d | %d | %s |\n", step, view.ObservedCapacity, view.TargetSize, view.ExpectedNodes, report.Phases(view))
	}
	atOnce := func() bool { return true }

	must(box.Azure.Apply(sim.Change{Do: sim.CreateSet, Set: string(poolID), Capacity: new(2), Tags: map[string]string{"min": "0", "max": "9"}}))
	must(box.Azure.Apply(sim.Change{Do: sim.FailCreates, Code: "OSProvisioningTimedOut", Count: 1}))
	must(box.Refresh(ctx))
	row("At rest", func() bool { return view.Instances[0].Node != "" })
	_, err = box.Increase(ctx, poolID, 3, pool.Request{})
	must(err)
	row("Azure accepts the increase by 3", atOnce)
	row("Two VMs come up, and one fails", func() bool { return len(view.Operations) == 0 })
	failed := view.Instances[slices.IndexFunc(view.Instances, func(i api.Instance) bool { return i.Error != nil })]
	_, err = box.DeleteNodes(ctx, poolID, []api.NodeRef{{ProviderID: failed.ProviderID, Annotations: map[string]string{api.FakeNodeAnnotation: "create-error"}}}, pool.Request{})
	must(err)
	row("Azure accepts the delete of the failed VM", atOnce)
	row("The VM is gone, and the capacity lags", func() bool { return len(view.Instances) < 5 })
	row("The capacity follows", func() bool { return view.ObservedCapacity < 5 })

	page, err := os.ReadFile("../../docs/architecture.md")
	must(err)
	if !strings.Contains(string(page), table.String()) {
		t.Errorf("docs/architecture.md should have these rows:\n%s", &table)
	}
}
