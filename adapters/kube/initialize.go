package kube

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
)

// Initialize first sets the Node's addresses. It then sets the providerID and labels in the same write that removes the
// uninitialized taint, so that no pod is scheduled on a half-initialized Node. It does nothing to a Node without that taint.
func (c *Cluster) Initialize(ctx context.Context, node *nodes.Node, identity nodes.Identity) error {
	return c.edit(ctx, node, func(current *corev1.Node) (err error) {
		if !tainted(current, uninitializedTaint) {
			return nil
		}
		providerID := cmp.Or(current.Spec.ProviderID, identity.ProviderID)
		if pool.KeyOf(providerID) != pool.KeyOf(identity.ProviderID) || current.Annotations[providedIPAnnotation] != node.ProvidedIPs {
			return fault.New(fault.Conflict, "the providerID or provided-node-ip of Node %s has just changed", node.Name)
		}
		if wanted := addresses(current.Status.Addresses, identity); !slices.Equal(wanted, current.Status.Addresses) {
			if current, err = c.patch(ctx, current, object{}, "status", object{"addresses": wanted}); err != nil {
				return err
			}
		}
		taints := slices.DeleteFunc(current.Spec.Taints, func(t corev1.Taint) bool { return t.Key == uninitializedTaint })
		_, err = c.patch(ctx, current, object{"labels": labels(identity)}, "spec", object{"providerID": providerID, "taints": taints})
		return err
	})
}

// addresses replaces the internal IPs, and keeps the rest.
func addresses(existing []corev1.NodeAddress, identity nodes.Identity) []corev1.NodeAddress {
	var all []corev1.NodeAddress
	for _, ip := range identity.IPs {
		all = append(all, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: ip.String()})
	}
	named := false
	for _, address := range existing {
		if address.Type != corev1.NodeInternalIP {
			all, named = append(all, address), named || address.Type == corev1.NodeHostName
		}
	}
	if !named && identity.Hostname != "" {
		all = append(all, corev1.NodeAddress{Type: corev1.NodeHostName, Address: identity.Hostname})
	}
	return all
}

func labels(identity nodes.Identity) map[string]string {
	all := map[string]string{}
	set := func(stable, beta, value string) {
		if value != "" {
			all[stable], all[beta] = value, value
		}
	}
	set(corev1.LabelInstanceTypeStable, corev1.LabelInstanceType, identity.Size)
	set(corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion, identity.Region)
	set(corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone, identity.Zone)
	return all
}
