package azure_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"headcount.dev/headcount/handlers"
)

func TestASetNamesEachResourceThatItLinksTo(t *testing.T) {
	backend := answering(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"id": %q, "identity": {"userAssignedIdentities": {"identity": {}}}, "properties": {
			"proximityPlacementGroup": {"id": "placement"}, "hostGroup": {"id": "hosts"},
			"virtualMachineProfile": {
				"capacityReservation": {"capacityReservationGroup": {"id": "reservation"}},
				"storageProfile": {"imageReference": {"id": "image"}, "osDisk": {"managedDisk": {"diskEncryptionSet": {"id": "encryption"}}}},
				"networkProfile": {"networkInterfaceConfigurations": [null, {}, {"properties": {"networkSecurityGroup": {"id": "nsg"}, "ipConfigurations": [null, {"properties": {
					"subnet": {"id": "subnet"}, "applicationSecurityGroups": [null, {"id": "asg"}],
					"loadBalancerBackendAddressPools": [{"id": "balancer"}], "applicationGatewayBackendAddressPools": [{"id": "gateway"}],
					"publicIPAddressConfiguration": {"properties": {"publicIPPrefix": {"id": "prefix"}}}
				}}]}}]}
			}}}`, r.URL.Path)
	})
	set, err := backend.Get(t.Context(), web().ID, handlers.ReadOptions{Links: true})
	want := []string{"asg", "balancer", "encryption", "gateway", "hosts", "identity", "image", "nsg", "placement", "prefix", "reservation", "subnet"}
	if diff := cmp.Diff(want, slices.Sorted(slices.Values(set.Links))); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	if set, err = backend.Get(t.Context(), web().ID, handlers.ReadOptions{}); set.Links != nil || err != nil {
		t.Errorf("a read that did not ask got the links %q: %v", set.Links, err)
	}
}
