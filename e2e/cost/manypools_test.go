//go:build bench

package cost

import (
	"cmp"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"headcount.dev/headcount/internal/testenv"
	"headcount.dev/headcount/internal/testenv/funchost"
	"headcount.dev/headcount/internal/testenv/nodetest"
	"headcount.dev/headcount/simulator/sim"
)

const (
	maxFirstSweepGrowth = 12
	maxPassGrowth       = 1.5
	// passTurns is enough for the history to move its newest notes on, so that the mean includes that write.
	passTurns = 24
)

var manyPools = flag.Int("pools", 1000, "the larger number of pools in TestCostAtFullSizeAmongManyPools")

// poolFigures are bytes to and from the store.
type poolFigures struct{ firstSweep, event, increase int }

func TestCostAtFullSizeAmongManyPools(t *testing.T) {
	sizes := [2]size{{pools: *manyPools / 10, nodesPerPool: 1}, {pools: *manyPools, nodesPerPool: 1}}
	var measured [2]poolFigures
	for n, s := range sizes {
		if !t.Run(s.String(), func(t *testing.T) { measured[n] = startUnswept(t, s).measureAmongPools() }) {
			return
		}
	}
	if measured[0].increase == 0 || measured[1].increase == 0 {
		t.Skip("the targets need both sizes")
	}
	fmt.Printf("| The store | Target | %d pools | %d pools | |\n| --- | --- | --- | --- | --- |\n", sizes[0].pools, sizes[1].pools)
	compare := func(work string, limit float64, small, large int) {
		growth := float64(large) / float64(small)
		r := row{work: work, target: fmt.Sprintf("%g× the bytes", limit), small: amount(small), large: fmt.Sprintf("%s: %.2f×", amount(large), growth), met: growth <= limit}
		if r.print(); !r.met {
			t.Fail()
		}
	}
	compare("The first sweep", maxFirstSweepGrowth, measured[0].firstSweep, measured[1].firstSweep)
	compare("One event", maxPassGrowth, measured[0].event, measured[1].event)
	compare("One increase", maxPassGrowth, measured[0].increase, measured[1].increase)
}

// startUnswept returns a deployment with an empty store and no agent. Azure does not throttle it, so that one sweep reads every pool.
func startUnswept(t *testing.T, s size) *rig {
	r := &rig{t: t, size: s, azure: sim.New(sim.Config{NoThrottling: true}), kube: testenv.StartKube(t)}
	r.nodes, r.agentToApp = nodetest.Connect(t, r.kube), &meter{}
	r.kube.Apply(t, testenv.Kustomize(t, "agent"))
	r.kube.Apply(t, testenv.Kustomize(t, "app"))
	r.deploy()
	r.app = r.startInstance(testenv.FreeAddr(t), nil)
	var nodes []*corev1.Node
	for _, pool := range s.poolIDs() {
		r.change(sim.Change{Do: sim.CreateSet, Set: pool, Capacity: &s.nodesPerPool, Tags: map[string]string{"min": "0", "max": "1000"}})
		for _, vm := range r.vms(pool) {
			nodes = append(nodes, nodetest.Node(vm.NodeName, vm.ProviderID, true))
		}
	}
	r.nodes.CreateAll(nodes)
	return r
}

func (r *rig) measureAmongPools() (f poolFigures) {
	f.firstSweep = r.storeBytes(func() { r.longSweep(r.app) })
	if pools, err := r.app.Pools(); err != nil || len(pools) != r.size.pools {
		r.t.Fatalf("the first sweep found %d pools: %v", len(pools), err)
	}
	r.startAgent()
	// Another instance sweeps before each measurement, so the measured one has no current copy of what a sweep writes.
	other := r.startInstance(testenv.FreeAddr(r.t), nil)
	mean := func(work func(pool string)) (bytes int) {
		r.longSweep(other)
		r.settle()
		return r.storeBytes(func() {
			for turn := range passTurns {
				work(poolID(turn % r.size.pools))
			}
		}) / passTurns
	}
	f.event = mean(func(pool string) {
		must(r.t, r.app.Deliver(r.change(sim.Change{Do: sim.SetTags, Set: pool, Tags: map[string]string{"max": "999"}})...))
	})
	f.increase = mean(r.increaseByOne)
	r.t.Logf("%+v", f)
	return f
}

// increaseByOne registers the new VM's Node at once, so that the pool needs few rechecks to settle.
func (r *rig) increaseByOne(pool string) {
	if status, body := funchost.Send(r.t, http.MethodPost, r.app.URL("/api/pools/"+pool+"/increase"), r.app.Keys["Scale"], []byte(`{"delta":1}`)); status/100 != 2 {
		r.t.Fatalf("increasing %s: %d %s", pool, status, body)
	}
	vms := r.vms(pool)
	r.nodes.Create(nodetest.Node(vms[len(vms)-1].NodeName, vms[len(vms)-1].ProviderID, true))
}

// storeBytes measures some work, and logs which kinds of document its bytes went to.
func (r *rig) storeBytes(work func()) int {
	first := len(r.appToBlobs.exchanges())
	total, byKind := r.measure(work).blobBytes, map[string]int{}
	for _, e := range r.appToBlobs.exchanges()[first:] {
		_, key, _ := strings.Cut(e.url.Path, "headcount-ledger/")
		if kind, _, _ := strings.Cut(key, "/"); kind == "pools" || kind == "nodes" {
			key = kind
		}
		byKind[cmp.Or(key, "lists")] += len(e.sent) + e.answer
	}
	r.t.Log(byKind)
	return total
}

// longSweep waits longer than Sweep does. On a busy machine the host may stop a sweep of 1,000 pools
// at its time limit. The next sweep then finishes the work, and its bytes count too.
func (r *rig) longSweep(app instance) {
	for range 3 {
		succeeded, failed := app.Ran("Sweep", "Succeeded"), app.Ran("Sweep", "Failed")
		if status, body := funchost.Send(r.t, http.MethodPost, app.URL("/admin/functions/Sweep"), app.Keys[funchost.MasterKey], []byte("{}")); status != http.StatusAccepted {
			r.t.Fatalf("firing the timer: %d %s", status, body)
		}
		for app.Ran("Sweep", "Failed") == failed {
			if time.Sleep(time.Second); app.Ran("Sweep", "Succeeded") > succeeded {
				return
			}
		}
		r.t.Log("a sweep failed")
	}
	r.t.FailNow()
}
