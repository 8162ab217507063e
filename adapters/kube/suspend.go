package kube

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/nodes"
)

const (
	// suspendedCondition keeps a Node out of the unready limits of cluster-autoscaler 1.36 and later.
	suspendedCondition = "Suspended"
	// suspendedReason marks the condition as set by headcount.
	suspendedReason = "HeadcountInstanceStopped"
)

// SetSuspended adds or removes our Suspended condition. It never changes a Suspended condition that someone else set.
func (c *Cluster) SetSuspended(ctx context.Context, node *nodes.Node, suspended bool) error {
	return c.edit(ctx, node, func(current *corev1.Node) error {
		conditions := current.Status.Conditions
		switch owner := suspendedBy(current); {
		case suspended && hasCondition(current, corev1.NodeReady):
			return fault.New(fault.Conflict, "Node %s has just become Ready", node.Name)
		case suspended && owner == nodes.Nobody:
			now := metav1.Now()
			conditions = append(conditions, corev1.NodeCondition{
				Type: suspendedCondition, Status: corev1.ConditionTrue, LastHeartbeatTime: now, LastTransitionTime: now,
				Reason: suspendedReason, Message: "The Node's VM is stopped or deallocated.",
			})
		case !suspended && owner == nodes.Us:
			conditions = slices.DeleteFunc(conditions, func(c corev1.NodeCondition) bool { return c.Type == suspendedCondition })
		default:
			return nil
		}
		_, err := c.patch(ctx, current, object{}, "status", object{"conditions": conditions})
		return err
	})
}

func suspendedBy(node *corev1.Node) nodes.Owner {
	switch n := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == suspendedCondition }); {
	case n < 0:
		return nodes.Nobody
	case node.Status.Conditions[n].Reason == suspendedReason && node.Status.Conditions[n].Status == corev1.ConditionTrue:
		return nodes.Us
	}
	return nodes.Others
}
