package capi

import (
	"cmp"
	"slices"
	"strings"

	"headcount.dev/headcount/internal/pool"
)

// The codes of a failed Machine. The autoscaler's own provider uses the first two.
const (
	provisioningFailed = "ProvisioningFailed"
	deletingFailed     = "DeletingFailed"
	machineFailed      = "MachineFailed"
)

// instanceOf describes a Machine. If leaving is set, its controller is about to delete it.
func instanceOf(m *object, leaving bool) pool.Instance {
	node := m.Status.NodeRef.Name
	instance := pool.Instance{Name: m.Name, UID: string(m.UID), Alias: m.Spec.InfrastructureRef.Name, ProviderID: m.Spec.ProviderID, HadNode: node != ""}
	if instance.ProviderID == "" {
		instance.ProviderID = "clusterapi://" + m.Namespace + "/" + m.Name
	} else {
		// The host name is set only with a real providerID. Otherwise an uninitialized Node would be matched to the made-up one.
		instance.Hostname = cmp.Or(node, m.Spec.InfrastructureRef.Name, m.Name)
	}

	code := ""
	message, failed := failureOf(m)
	switch {
	case m.deleted():
		instance.State, code = pool.StateDeleting, deletingFailed
	case leaving:
		instance.State = pool.StateDeleting
	case failed && node == "":
		instance.State, instance.Power, code = pool.StateFailed, pool.PowerNone, provisioningFailed
	case failed:
		instance.State, instance.Power, code = pool.StateFailed, pool.PowerNone, machineFailed
	case node == "":
		instance.State = pool.StateCreating
		if n := slices.IndexFunc(m.Status.Conditions, condition.isInfrastructureFailure); n >= 0 {
			instance.Failure = pool.NewFailure(provisioningFailed, m.Status.Conditions[n].Message)
		}
	default:
		instance.Power = pool.PowerOn
	}
	if m.paused() && !m.deleted() {
		instance.Protected = "its Machine is paused"
	}
	if failed && code != "" {
		instance.Failure = pool.NewFailure(code, message)
	}
	return instance
}

func failureOf(m *object) (message string, failed bool) {
	status, moved := m.Status, m.Status.Deprecated.V1Beta1
	reason, message := cmp.Or(status.FailureReason, moved.FailureReason), cmp.Or(status.FailureMessage, moved.FailureMessage)
	if reason != "" {
		message = strings.TrimSuffix(reason+": "+message, ": ")
	}
	return message, message != "" || status.Phase == "Failed"
}
