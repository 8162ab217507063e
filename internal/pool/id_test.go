package pool

import (
	"strings"
	"testing"
)

const setResource = "azure:///subscriptions/s/resourceGroups/rg/providers/Microsoft.Compute/virtualMachineScaleSets/my_set"

func TestSpellingsOfOneInstanceShareAKey(t *testing.T) {
	vm := setResource + "/virtualMachines/3"
	for _, spelling := range []string{strings.ToUpper(vm), strings.Replace(vm, ":///", ":////", 1), strings.Replace(vm, ":///", "://", 1), vm + "/", setResource + "/virtualMachines/my_set_3"} {
		if KeyOf(spelling) != KeyOf(vm) || KeyOf(spelling).Parent() != KeyOf(setResource) {
			t.Errorf("%s has the key %s", spelling, KeyOf(spelling))
		}
	}
	const flexible = "azure:///subscriptions/s/resourceGroups/rg/providers/Microsoft.Compute/virtualMachines/"
	if KeyOf(flexible+"a_1") == KeyOf(flexible+"b_1") || KeyOf(vm) == KeyOf(vm+"0") {
		t.Error("two instances share a key")
	}
}

func TestOnlyHarmlessIDsAreValid(t *testing.T) {
	for id, want := range map[ID]bool{"rg:web": true, "machineset:ns:a": true, "grüppe(1):a": true, "web": false, "rg:": false, "rg:../x": false, "rg:a\x1b": false} {
		if id.Valid() != want {
			t.Errorf("%q: valid is not %t", id, want)
		}
	}
}

func FuzzKey(f *testing.F) {
	f.Add(setResource + "/virtualMachines/my_set_3")
	f.Add("kind://a//b/../c")
	f.Fuzz(func(t *testing.T, providerID string) {
		key := KeyOf(providerID)
		if KeyOf(strings.ToLower(providerID)) != key || !strings.HasPrefix(string(key), string(key.Parent())) {
			t.Errorf("%q has the key %q and the parent %q", providerID, key, key.Parent())
		}
	})
}
