package aks_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/google/go-cmp/cmp"

	"headcount.dev/headcount/adapters/aks"
	"headcount.dev/headcount/adapters/azure"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/azureid"
	"headcount.dev/headcount/internal/pool"
)

func TestEveryCallToAKSHasThePinnedVersion(t *testing.T) {
	const link = "/subscriptions/s/resourceGroups/rg/providers/Microsoft.ContainerService/managedClusters/shop/agentPools/web/operations/1?api-version=2016-03-30"
	r, got := newRig(t), map[string]string{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		got[request.Method+" "+path.Base(request.URL.Path)] = request.URL.Query().Get("api-version")
		switch {
		case request.Method == http.MethodPost:
			w.Header().Set("Azure-AsyncOperation", "http://"+request.Host+link)
			w.WriteHeader(http.StatusAccepted)
		case path.Base(request.URL.Path) == "1":
			fmt.Fprint(w, `{"status":"InProgress"}`)
		default:
			r.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	options := azure.Options{Subscription: "s", Groups: []string{"mc_shop"}, ScaleAKSPools: true, Endpoint: server.URL}
	sets, err := azure.New(options)
	r.must(err)
	backend, err := aks.New(sets, options, azureid.Cluster{Subscription: "s", Group: "rg", Name: "shop"})
	r.must(err)

	set, err := backend.Get(t.Context(), "mc_shop:aks-web-vmss", handlers.ReadOptions{})
	r.must(err)
	_, err = backend.Resize(t.Context(), set, 3)
	r.must(err)
	token, err := backend.Delete(t.Context(), set, []pool.Instance{{ProviderID: "azure://vm", Hostname: "aks-web-vmss000000"}})
	r.must(err)
	_, err = backend.Poll(t.Context(), token)
	r.must(err)

	const pinned = azureid.AKSVersion
	if diff := cmp.Diff(map[string]string{
		"GET shop": pinned, "GET agentPools": pinned, "GET web": pinned, "PUT web": pinned, "POST deleteMachines": pinned,
		"GET aks-web-vmss": azureid.ComputeVersion, "GET 1": "2016-03-30", // an operation's link stays as Azure gave it
	}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
