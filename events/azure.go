package events

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"headcount.dev/headcount/internal/azureid"
)

// The families of Azure's event types, in lower case. Within one, the exact type does not matter:
// even a failed or cancelled call may have changed something.
const (
	resourceEvents = "microsoft.resources.resource" // {Write,Delete,Action}{Success,Failure,Cancel}
	actionEvents   = resourceEvents + "action"
	notifications  = "microsoft.resourcenotifications."           // Resources.* and HealthResources.*
	rollingEvents  = "microsoft.containerservice.nodepoolrolling" // {Started,Succeeded,Failed}; their source is the cluster
)

// azureData is all that is read of an Azure event's data.
type azureData struct {
	OperationName string
	CorrelationID string
	ResourceURI   string
	ResourceInfo  struct {
		ID         string
		Properties struct{ TargetResourceID, AnnotationName string }
	}
}

func azureTrigger(kind, subject string, encoded []byte) Trigger {
	if !strings.HasPrefix(kind, resourceEvents) && !strings.HasPrefix(kind, notifications) {
		return foreign("headcount does not follow this type")
	}
	var data azureData
	_ = json.Unmarshal(encoded, &data) // the subject alone will do
	if strings.HasPrefix(kind, actionEvents) && changesNothing(data.OperationName) {
		return foreign("the action changes nothing")
	}
	resources := []string{data.ResourceInfo.Properties.TargetResourceID, subject, data.ResourceInfo.ID, data.ResourceURI}
	if cmp.Or(resources...) == "" {
		return malformed("it has no subject, and its data names no resource")
	}
	t := Trigger{Kind: Pool, Read: true}
	for _, resource := range resources {
		if t.about(resource) {
			return t
		}
	}
	return clusterTrigger(resources...)
}

func clusterTrigger(resources ...string) Trigger {
	for _, resource := range resources {
		if cluster, agentPool, ok := azureid.ParseCluster(resource); ok {
			return Trigger{Kind: Parent, Read: true, Subscription: cluster.Subscription, Cluster: cluster.String(), AgentPool: agentPool}
		}
	}
	return foreign("it is not about a scale set, a VM or an AKS cluster")
}

// changesNothing reports whether an action only fetches or audits. Any other action is worth a read.
func changesNothing(operation string) bool {
	operation = strings.TrimSuffix(strings.ToLower(operation), "/action")
	verb := operation[strings.LastIndex(operation, "/")+1:]
	return strings.HasPrefix(operation, "microsoft.authorization/") || strings.HasPrefix(verb, "list") || strings.HasPrefix(verb, "retrieve")
}

// isName accepts the names of operations and correlation IDs. It rejects any text that could do harm where it is shown.
var isName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9./-]{0,199}$`).MatchString

// noteCall keeps the name and correlation ID of the call that an Azure event announces. The caller's identity is in the claims, which are never read.
func (t *Trigger) noteCall(kind string, encoded []byte) {
	var data azureData
	_ = json.Unmarshal(encoded, &data) // The history can do without these fields.
	if operation := cmp.Or(data.OperationName, data.ResourceInfo.Properties.AnnotationName); isName(operation) {
		t.Operation, t.Failed = operation, strings.HasSuffix(kind, "failure") || strings.HasSuffix(kind, "cancel")
	}
	if isName(data.CorrelationID) {
		t.CorrelationID = data.CorrelationID
	}
}
