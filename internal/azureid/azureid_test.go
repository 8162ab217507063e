package azureid_test

import (
	"strings"
	"testing"

	"headcount.dev/headcount/internal/azureid"
	"headcount.dev/headcount/internal/pool"
)

const (
	compute = "/subscriptions/s/resourceGroups/Shop/providers/Microsoft.Compute"
	set     = compute + "/virtualMachineScaleSets/Gpu"
	tags    = "/providers/Microsoft.Resources/tags/default"
)

func examples() map[string]azureid.ID {
	gpu := azureid.ID{Subscription: "s", Group: "Shop", Set: "Gpu"}
	third := azureid.ID{Subscription: "s", Group: "Shop", Set: "Gpu", VM: "3"}
	flexible := azureid.ID{Subscription: "s", Group: "Shop", VM: "flex_1a2b"}
	return map[string]azureid.ID{
		set:                         gpu,
		set + "/":                   gpu,
		" " + set + "\r\n":          gpu,
		set[1:]:                     gpu,
		set + tags:                  gpu,
		set + "/extensions/monitor": gpu,
		set + "/virtualMachines":    gpu,
		strings.Replace(set, "resourceGroups", "resourcegroups", 1): gpu,
		strings.ToUpper(set): {Subscription: "S", Group: "SHOP", Set: "GPU"},

		set + "/virtualMachines/3":                                                                 third,
		set + "/virtualMachines/Gpu_3":                                                             third,
		set + "/virtualMachines/3/networkInterfaces/nic":                                           third,
		"azure://" + set + "/virtualMachines/3":                                                    third,
		"AZURE://" + set[1:] + "/virtualMachines/3":                                                third,
		" azure://" + set + "/virtualMachines/3":                                                   third,
		set + "/virtualMachines/3/providers/Microsoft.ResourceHealth/availabilityStatuses/current": third,

		compute + "/virtualMachines/flex_1a2b":        flexible,
		compute + "/virtualMachines/flex_1a2b" + tags: flexible,

		"":                                     {},
		"azure://":                             {},
		"aws:///eu-west-1a/i-0abc":             {},
		"/subscriptions/s/resourceGroups/Shop": {},
		compute + "/disks/Gpu":                 {},
		compute + "/virtualMachineScaleSets":   {},
		set + ":x":                             {},
		set + strings.Repeat("/a/b", 600):      {},
		"/subscriptions/s/providers/Microsoft.Compute/virtualMachines/vm":        {},
		strings.Replace(set, "Microsoft.Compute", "Microsoft.ClassicCompute", 1): {},
	}
}

func TestParse(t *testing.T) {
	for spelled, want := range examples() {
		if got, ok := azureid.Parse(spelled); got != want || ok != (want != azureid.ID{}) {
			t.Errorf("Parse(%.200q) = %+v, %t; want %+v", spelled, got, ok, want)
		}
	}
}

func TestProviderIDLowersOnlyTheGroup(t *testing.T) {
	got := azureid.ID{Subscription: "s", Group: "Shop", Set: "Gpu", VM: "3"}.ProviderID()
	if want := "azure:///subscriptions/s/resourceGroups/shop/providers/Microsoft.Compute/virtualMachineScaleSets/Gpu/virtualMachines/3"; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzParse(f *testing.F) {
	for spelled := range examples() {
		f.Add(spelled)
	}
	f.Fuzz(func(t *testing.T, spelled string) {
		id, ok := azureid.Parse(spelled)
		if !ok {
			return
		}
		if id.Subscription == "" || id.Group == "" || id.Set+id.VM == "" || strings.Contains(id.Subscription+id.Group+id.Set+id.VM, "/") {
			t.Fatalf("%q gave %+v", spelled, id)
		}
		if name := pool.NewID(id.Group, id.Set); name.Group() != strings.ToLower(id.Group) {
			t.Fatalf("%q gave the ambiguous pool ID %q", spelled, name)
		}
		// Its own spelling names the same thing. White space at the very end is trimmed, and length is limited.
		providerID := id.ProviderID()
		if providerID != strings.TrimSpace(providerID) || len(providerID) > 2048 {
			return
		}
		id.Group = strings.ToLower(id.Group)
		if again, _ := azureid.Parse(providerID); again != id {
			t.Fatalf("%q gave %+v, but its providerID gives %+v", spelled, id, again)
		}
	})
}
