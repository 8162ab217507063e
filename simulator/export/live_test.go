package export_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"headcount.dev/headcount/adapters/azure"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/simulator/sim"
)

// reading is all that headcount makes of an Azure with one set.
func reading(t *testing.T, arm http.Handler) (pool.Set, pool.Listing) {
	t.Helper()
	server := httptest.NewServer(arm)
	defer server.Close()
	backend, err := azure.New(azure.Options{Subscription: "sub", Groups: []string{"shop"}, Endpoint: server.URL})
	equal(t, err, nil)
	set, err := backend.Get(t.Context(), "shop:web", handlers.ReadOptions{})
	equal(t, err, nil)
	listing, err := backend.Instances(t.Context(), set)
	equal(t, err, nil)
	return set, listing
}

func TestAnExportReadsAsLiveAzureDoes(t *testing.T) {
	const set = `{"id":"` + web + `","location":"westus","zones":["2"],"etag":"\"7\"","tags":{"min":"1"},"sku":{"name":"Standard_D2s_v5","capacity":2},
	  "properties":{"provisioningState":"Updating","uniqueId":"set-uid",%s,"virtualMachineProfile":{"priority":"Spot",
	    "osProfile":{"computerNamePrefix":"w","windowsConfiguration":{}},
	    "storageProfile":{"osDisk":{"diskSizeGB":64,"managedDisk":{"storageAccountType":"Premium_LRS"}}}}}}`
	const member = `"virtualMachineScaleSet":{"id":"` + web + `"},"provisioningState":"Succeeded"`
	for mode, vms := range map[string]string{
		`"overprovision":true`: list(
			`{"id":"`+web+`/virtualMachines/0","properties":{"vmId":"a","provisioningState":"Succeeded","osProfile":{"computerName":"w000000"},
			  "protectionPolicy":{"protectFromScaleSetActions":true},"instanceView":{"statuses":[{"code":"PowerState/deallocated"}]}}}`,
			`{"id":"`+web+`/virtualMachines/1","properties":{"vmId":"b","provisioningState":"Failed","protectionPolicy":{"protectFromScaleIn":true},
			  "instanceView":{"statuses":[{"code":"ProvisioningState/failed/AllocationFailed","message":"full"}]}}}`),
		`"orchestrationMode":"Flexible"`: list(
			`{"id":"`+compute+`/virtualMachines/web_a","properties":{"vmId":"a",`+member+`,"instanceView":{"computerName":"wa","statuses":[]}}}`,
			`{"id":"`+compute+`/virtualMachines/web_b","properties":{"vmId":"b",`+member+`,"instanceView":{"isVMInStandbyPool":true,"statuses":[]}}}`),
	} {
		recorded := fmt.Sprintf(set, mode)
		liveSet, liveListing := reading(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/virtualMachines") {
				fmt.Fprintf(w, `{"value":%s}`, vms)
			} else {
				fmt.Fprint(w, recorded)
			}
		}))
		simulated := sim.New(sim.Config{Subscription: "sub"})
		equal(t, read(t, recorded, vms).Load(simulated), nil)
		exportedSet, exportedListing := reading(t, simulated)
		equal(t, exportedSet, liveSet)
		exportedListing.Remaining = nil // the recorded reply has no headers
		equal(t, exportedListing, liveListing)
	}
}
