package azure_test

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/pool"
)

func TestCallsToComputeHaveThePinnedVersion(t *testing.T) {
	const pinned = "2025-04-01"
	ctx, got := t.Context(), map[string]string{}
	backend := answering(t, func(w http.ResponseWriter, r *http.Request) {
		got[r.Method+" "+path.Base(r.URL.Path)] += r.URL.Query().Get("api-version")
		if strings.Contains(r.URL.RawQuery, "+") {
			t.Errorf("a space became a plus in %s", r.URL)
		}
		fmt.Fprintf(w, `{"id":%q,"value":[]}`, r.URL.Path)
	})
	set, flexible := web(), web()
	set.Shape, flexible.Flexible = pool.Shape{Size: "a", Region: "b"}, true
	// Only the requests matter.
	_, _ = backend.List(ctx, "rg", handlers.ReadOptions{})
	_, _ = backend.Get(ctx, set.ID, handlers.ReadOptions{})
	_, _ = backend.Instances(ctx, set)
	_, _ = backend.Instances(ctx, flexible)
	_, _ = backend.Resize(ctx, set, 1)
	_, _ = backend.Delete(ctx, set, []pool.Instance{{Name: "0"}})
	_, _ = backend.Identify(ctx, set.Resource+"/virtualMachines/0")
	_, _ = backend.Exists(ctx, strings.Replace(set.Resource, "virtualMachineScaleSets/web", "virtualMachines/vm", 1))
	_, _ = backend.Template(ctx, set)
	_, _ = backend.Usage(ctx, "b")
	if diff := cmp.Diff(map[string]string{
		"GET virtualMachineScaleSets": pinned, "GET web": pinned, "PATCH web": pinned, "POST delete": pinned,
		"GET virtualMachines": pinned + pinned, "GET 0": pinned, "GET vm": pinned, "GET usages": pinned,
		"GET skus": "2021-07-01", "GET networkInterfaces": "2018-10-01",
	}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// A token that an earlier build stored has that build's version in its link.
func TestAnOperationIsPolledAtTheLinkThatAzureGave(t *testing.T) {
	const link = "/subscriptions/s/providers/Microsoft.Compute/locations/eastus/operations/1?p=x&api-version=2026-04-01&t=1&s=signed"
	backend := answering(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodGet:
			w.Header().Set("Azure-AsyncOperation", "http://"+r.Host+link)
			fmt.Fprint(w, `{"properties":{"provisioningState":"Updating"}}`)
		case r.RequestURI == link:
			fmt.Fprint(w, `{"status":"Succeeded"}`)
		default:
			t.Errorf("polled %s", r.RequestURI)
		}
	})
	resize, resizeErr := backend.Resize(t.Context(), web(), 3)
	deletion, deleteErr := backend.Delete(t.Context(), web(), []pool.Instance{{Name: "0"}})
	for _, token := range []string{resize.Token, deletion} {
		if got, err := backend.Poll(t.Context(), token); err != nil || got.Status != pool.Succeeded {
			t.Errorf("got %+v, %v after %v and %v", got, err, resizeErr, deleteErr)
		}
	}
}
