//go:build bench

package cost

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"headcount.dev/headcount/adapters/blob"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/internal/testenv/funchost"
	"headcount.dev/headcount/simulator/sandbox"
	"headcount.dev/headcount/simulator/sim"
)

const (
	dayPools      = 10
	quietRequests = 30
	requestPace   = 10 * time.Second
	statusPages   = 30
	maxPagesMB    = 150
	// maxNewestBytes is how much the document with the newest notes varies in size, whatever the day.
	maxNewestBytes = 20e3
)

var busyRequests = flag.Int("requests", 3000, "the requests of the busy day in TestCostAtFullSizeOnABusyDay")

type dayFigures struct {
	newestEntry          usage
	pagesMB, filingBytes int
}

func TestCostAtFullSizeOnABusyDay(t *testing.T) {
	var measured [2]dayFigures
	for n, requests := range []int{quietRequests, *busyRequests} {
		if !t.Run(fmt.Sprint(requests, " requests"), func(t *testing.T) { measured[n] = startUnswept(t, size{}).measureDay(requests) }) {
			return
		}
	}
	quiet, busy := measured[0], measured[1]
	fmt.Printf("| The history | Target | After %d requests | After %d | |\n| --- | --- | --- | --- | --- |\n", quietRequests, *busyRequests)
	newest := row{
		work: "`history?limit=1`", target: "No more reads, and the same bytes to within " + amount(maxNewestBytes),
		small: quiet.newestEntry.blobs(), large: busy.newestEntry.blobs(),
		met: busy.newestEntry.blobReads <= quiet.newestEntry.blobReads && busy.newestEntry.blobBytes <= quiet.newestEntry.blobBytes+maxNewestBytes,
	}
	if newest.print(); !newest.met {
		t.Fail()
	}
	row{
		work: fmt.Sprint(statusPages, " status pages at once"), target: fmt.Sprint(maxPagesMB, " MB resident"),
		small: fmt.Sprint(quiet.pagesMB, " MB"), large: fmt.Sprint(busy.pagesMB, " MB"), met: busy.pagesMB <= maxPagesMB,
	}.print()
	fmt.Printf("| Written to the history for one request | | %s | %s | |\n", amount(quiet.filingBytes), amount(busy.filingBytes))
}

func (r *rig) measureDay(requests int) (f dayFigures) {
	day := playDay(r.t, requests)
	f.filingBytes = day.historyBytes / requests
	r.copyToBlobs(day)

	r.get("/api/pools") // The records are now cached, and the history is not.
	f.newestEntry = r.measure(func() {
		var answer api.History
		if must(r.t, json.Unmarshal(r.get("/api/history?limit=1"), &answer)); len(answer.Entries) != 1 || answer.Entries[0].CorrelationID == "" {
			r.t.Fatalf("want the last request with its event, got %+v", answer)
		}
	})

	r.restart(nil)
	var pages sync.WaitGroup
	for range statusPages {
		pages.Go(func() {
			if !bytes.Contains(r.get("/api/status"), []byte("delete of instance")) {
				r.t.Error("a status page lacks the history")
			}
		})
	}
	pages.Wait()
	f.pagesMB = r.peakMB()
	return f
}

func (r *rig) get(path string) []byte {
	status, body := funchost.Send(r.t, http.MethodGet, r.app.URL(path), r.app.Keys["Pools"], nil)
	if status != http.StatusOK {
		r.t.Errorf("GET %s: %d %s", path, status, body)
	}
	return body
}

// dayStore counts the bytes that are written to the history.
type dayStore struct {
	ledger.Memory
	historyBytes int
}

func (s *dayStore) Put(ctx context.Context, key string, value []byte, version string) (string, error) {
	if strings.HasPrefix(key, "history/") {
		s.historyBytes += len(value)
	}
	return s.Memory.Put(ctx, key, value, version)
}

// playDay runs the real handlers on a virtual clock that ends now, because the requests would take hours on the wall clock.
// The pools take turns, and each alternately grows and shrinks by one VM.
func playDay(t *testing.T, requests int) *dayStore {
	ctx, store := t.Context(), &dayStore{}
	box, err := sandbox.New(sandbox.Options{
		Start: time.Now().Add(-time.Duration(requests+1) * requestPace), Azure: sim.Config{Groups: []string{group}},
		Settings: settings.Offline{Rules: settings.Rules{Scaling: true}}, Wrap: func(deps *handlers.Deps) { deps.Store = store },
	})
	must(t, err)
	for n := range dayPools {
		must(t, box.Azure.Apply(sim.Change{Do: sim.CreateSet, Set: poolID(n), Capacity: new(3), Tags: map[string]string{"min": "0", "max": "9"}}))
		set, _ := box.Azure.Set(poolID(n))
		box.Join(set)
	}
	must(t, box.Refresh(ctx))
	for n := range requests {
		name := poolID(n % dayPools)
		set, _ := box.Azure.Set(name)
		if vm := set.Instances[0]; n/dayPools%2 == 0 {
			_, err = box.Increase(ctx, api.PoolID(name), 1, pool.Request{})
		} else {
			_, err = box.DeleteNodes(ctx, api.PoolID(name), []api.NodeRef{{Name: vm.NodeName, ProviderID: vm.ProviderID}}, pool.Request{})
			box.Cluster.Remove(vm.NodeName)
		}
		must(t, errors.Join(err, box.Wait(ctx, requestPace)))
		set, _ = box.Azure.Set(name)
		box.Join(set)
		for _, event := range box.Azure.TakeEvents() {
			triggers, err := events.Parse(event)
			must(t, err)
			_, err = box.Handle(ctx, triggers)
			must(t, err)
		}
	}
	return store
}

func (r *rig) copyToBlobs(from ledger.Store) {
	ctx := r.t.Context()
	to, err := blob.New(r.deployed.Settings["HEADCOUNT_STORE"], r.deployed.Settings["HEADCOUNT_STORAGE_CONNECTION_STRING"], nil)
	must(r.t, err)
	keys, err := from.List(ctx, "")
	must(r.t, err)
	for key := range keys {
		value, _, err := from.Get(ctx, key)
		must(r.t, err)
		_, err = to.Put(ctx, key, value, "")
		must(r.t, err)
	}
}
