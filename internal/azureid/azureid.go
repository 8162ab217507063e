// Package azureid finds the scale set or VM that an Azure resource ID or a providerID is about.
package azureid

import (
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
)

const (
	scheme = "azure://"
	// maxLength is far above any real ID, and keeps the parser's work small.
	maxLength = 2048
)

// ID names a scale set (Set), one of a Uniform set's VMs (both), or a VM that stands alone,
// as those of a Flexible set do (VM).
type ID struct {
	Subscription, Group, Set, VM string
}

// Parse reads a resource ID or providerID. For a child resource, such as tags or an extension, it returns the parent set or VM. It
// reports false for anything else.
func Parse(id string) (ID, bool) {
	if len(id) > maxLength {
		return ID{}, false
	}
	id = strings.TrimSpace(id)
	if len(id) >= len(scheme) && strings.EqualFold(id[:len(scheme)], scheme) {
		id = id[len(scheme):]
	}
	resource, err := arm.ParseResourceID(path.Clean("/" + id))
	if err != nil {
		return ID{}, false
	}
	found := ID{Subscription: resource.SubscriptionID, Group: resource.ResourceGroupName}
	for ; resource != nil; resource = resource.Parent {
		switch strings.ToLower(resource.ResourceType.String()) {
		case "microsoft.compute/virtualmachinescalesets":
			found.Set = resource.Name
		case "microsoft.compute/virtualmachinescalesets/virtualmachines":
			// Some tools spell instance 3 as <set>_3.
			found.VM = resource.Name[strings.LastIndex(resource.Name, "_")+1:]
		case "microsoft.compute/virtualmachines":
			found.VM = resource.Name
		}
	}
	// A colon would make the pool ID ambiguous; Azure allows none in these names.
	if found.Subscription == "" || found.Group == "" || found.Set+found.VM == "" || strings.Contains(found.Group+found.Set, ":") {
		return ID{}, false
	}
	return found, true
}

// ProviderID spells the ID as a kubelet does: only the resource group is lower-cased.
func (id ID) ProviderID() string {
	spelled := scheme + "/subscriptions/" + id.Subscription + "/resourceGroups/" + strings.ToLower(id.Group) + "/providers/Microsoft.Compute"
	if id.Set != "" {
		spelled += "/virtualMachineScaleSets/" + id.Set
	}
	if id.VM != "" {
		spelled += "/virtualMachines/" + id.VM
	}
	return spelled
}
