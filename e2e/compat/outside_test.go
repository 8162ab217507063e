package compat

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/functions"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/internal/testenv"
	"headcount.dev/headcount/simulator/sandbox"
	"headcount.dev/headcount/simulator/sim"
)

func TestAProgramOutsideTheModule(t *testing.T) {
	var sent topic
	box, err := sandbox.New(sandbox.Options{
		Start: time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC), Azure: sim.Config{Groups: []string{"shop"}},
		Settings: settings.Offline{Rules: settings.Rules{Scaling: true, ClusterName: "prod"}},
		Wrap:     func(deps *handlers.Deps) { deps.Topic = &sent },
	})
	must(t, err)
	for _, name := range []string{"shop:gpu", "shop:cut-off"} {
		must(t, box.Azure.Apply(sim.Change{Do: sim.CreateSet, Set: name, Capacity: new(2), Tags: map[string]string{"min": "0", "max": "5"}}))
	}
	must(t, box.Refresh(t.Context()))
	must(t, box.Azure.Apply(sim.Change{Do: sim.Resize, Set: "shop:gpu", Capacity: new(3)}))
	must(t, box.Wait(t.Context(), 5*time.Minute))
	must(t, box.Azure.Apply(sim.Change{Do: sim.FailRequests, Set: "shop:cut-off", Status: http.StatusServiceUnavailable, Count: sim.Always}))
	event := string(sent.capacityChanged)
	if !strings.Contains(event, `"cluster":"prod"`) {
		t.Errorf("the event does not name the cluster: %s", event)
	}

	running := httptest.NewServer(functions.Routes(box.Reconciler, functions.Options{}))
	defer running.Close()
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer silent.Close()

	got := testenv.Go(t, outsideModule(t), "run", ".", running.URL, silent.URL, event)
	const want = `without api: gpu in shop has target 3, 3 Running
without api: increased to 4
without api: Azure's event is about shop:gpu
event: shop:gpu went from 2 to 3
delete: target 3, 1 Deleting
past the maximum: Refused
no such pool: NotFound
Azure is down: Unavailable
headcount is down: Unavailable
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// outsideModule makes a module of testdata/outside. It has our requirements and checksums, so it builds offline.
func outsideModule(t *testing.T) string {
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOWORK", "off")
	dir, path := t.TempDir(), strings.TrimSuffix(module, "/")
	must(t, os.CopyFS(dir, os.DirFS("testdata/outside")))
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(testenv.Root(), name))
		must(t, err)
		if name == "go.mod" {
			data = fmt.Appendf([]byte(strings.Replace(string(data), path, "example.com/outside", 1)), "require %s v0.0.0\nreplace %[1]s => %q\n", path, testenv.Root())
		}
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return dir
}

// topic keeps the last change of capacity, as a subscriber would receive it.
type topic struct{ capacityChanged []byte }

func (t *topic) Publish(_ context.Context, cluster string, id api.PoolID, batch []api.Event) (err error) {
	for _, e := range batch {
		if e.Kind == api.CapacityChanged {
			t.capacityChanged, err = json.Marshal(events.Outgoing(cluster, id, e))
		}
	}
	return err
}
