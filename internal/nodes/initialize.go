package nodes

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

// Identity is what the cloud knows of the machine behind a Node.
type Identity struct {
	ProviderID string
	Hostname   string // lower case
	Size       string
	Region     string
	Zone       string
	IPs        []netip.Addr // internal, the primary one first
}

// Candidates returns the instances that an uninitialized Node could be.
func Candidates(inventory *pool.Inventory, node *Node) []pool.Instance {
	key := pool.KeyOf(node.ProviderID)
	return seq.Filter(inventory.Instances, func(i pool.Instance) bool {
		if key != "" {
			return pool.KeyOf(i.ProviderID) == key
		}
		return i.Hostname == node.Name && i.State != pool.StateDeleting
	})
}

// MayContain reports whether the instance of an uninitialized Node could appear in a new list of this pool's instances.
func MayContain(inventory *pool.Inventory, node *Node) bool {
	if key := pool.KeyOf(node.ProviderID); key != "" {
		resource := pool.KeyOf(inventory.Set.Resource)
		return key.Parent() == resource || (inventory.Set.Flexible && key.Parent() == resource.Parent())
	}
	return inventory.Set.Flexible || strings.HasPrefix(node.Name, hostPrefix(inventory))
}

func hostPrefix(inventory *pool.Inventory) string {
	return strings.ToLower(cmp.Or(inventory.Set.Shape.HostPrefix, inventory.ID.Name()))
}

// For checks that the identity fits a Node, and returns the identity to give it. If the kubelet was given IP addresses, they must
// belong to the machine, and the result has only those.
func (id Identity) For(node *Node) (Identity, error) {
	if node.ProviderID == "" && id.Hostname != node.Name {
		return id, fault.New(fault.Refused, "its instance is now called %q", id.Hostname)
	}
	if len(id.IPs) == 0 {
		return id, fault.New(fault.Refused, "its instance has no address yet")
	}
	if node.ProvidedIPs == "" {
		return id, nil
	}
	var provided []netip.Addr
	for field := range strings.SplitSeq(node.ProvidedIPs, ",") {
		ip, err := netip.ParseAddr(strings.TrimSpace(field))
		if err != nil || !slices.Contains(id.IPs, ip) {
			return id, fault.New(fault.Refused, "its provided-node-ip %q is not among its instance's addresses %v", field, id.IPs)
		}
		provided = append(provided, ip)
	}
	id.IPs = provided
	return id, nil
}
