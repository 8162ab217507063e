package events_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/testenv"
)

const (
	group   = "/subscriptions/s/resourcegroups/Shop"
	set     = group + "/providers/Microsoft.Compute/virtualMachineScaleSets/Gpu"
	member  = set + "/virtualMachines/3"
	loose   = group + "/providers/Microsoft.Compute/virtualMachines/flex_1a2b"
	cluster = "/subscriptions/s/resourceGroups/ops/providers/Microsoft.ContainerService/managedClusters/prod"
	written = "Microsoft.Resources.ResourceWriteSuccess"
	when    = "2026-01-05T10:00:00.5Z"
	// claim stands for personal data, which must never come out of the parser.
	claim = "someone@example.com"
)

type object = map[string]any

func encode(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func withClaims(data object) object {
	all := object{"claims": object{"upn": claim}}
	maps.Copy(all, data)
	return all
}

func cloudEvent(kind, subject string, data object) string {
	return encode(object{"specversion": "1.0", "id": "1", "source": group, "type": kind, "subject": subject, "time": when, "data": withClaims(data)})
}

func gridEvent(kind, subject string, data object) string {
	return encode(object{"id": "1", "topic": group, "eventType": kind, "subject": subject, "eventTime": when, "data": withClaims(data), "dataVersion": "2"})
}

func parseOne(t *testing.T, content string) events.Trigger {
	t.Helper()
	triggers, err := events.Parse([]byte(content))
	if err != nil || len(triggers) != 1 {
		t.Fatalf("got %+v, %v from %s", triggers, err, content)
	}
	return triggers[0]
}

func TestAzureEvents(t *testing.T) {
	whole := events.Trigger{Kind: events.Pool, Read: true, Subscription: "s", Group: "shop", Pool: "shop:gpu"}
	one, flexible := whole, whole
	one.Instance = pool.KeyOf("azure://" + member)
	flexible.Pool, flexible.Instance = "", pool.KeyOf("azure://"+loose)
	foreign := events.Trigger{Kind: events.Foreign}
	aks := events.Trigger{Kind: events.Parent, Read: true, Subscription: "s", Cluster: cluster}
	const (
		acted  = "Microsoft.Resources.ResourceActionSuccess"
		notice = "Microsoft.ResourceNotifications.Resources."
		health = "Microsoft.ResourceNotifications.HealthResources."
	)

	type example struct {
		kind, subject string
		data          object
		want          events.Trigger
	}
	examples := []example{
		{written, set + "/providers/Microsoft.Resources/tags/default", object{"operationName": "Microsoft.Resources/tags/write"}, whole},
		{written, set, object{"operationName": "Microsoft.Resources/tags/write"}, whole},
		{strings.ToUpper(written), set, nil, whole},
		{written, "", object{"resourceUri": set}, whole},
		{written, set, object{"operationName": 5, "resourceInfo": "odd"}, whole},
		{acted, set, object{"operationName": "Microsoft.Compute/virtualMachineScaleSets/delete/action"}, whole},
		{acted, member, object{"operationName": "Microsoft.Compute/virtualMachineScaleSets/evictSpotVM/action"}, one},
		{notice + "CreatedOrUpdated", set, object{"resourceInfo": object{"id": set, "properties": object{"overprovision": 0}}}, whole},
		{notice + "Deleted", "", object{"resourceInfo": object{"id": loose}}, flexible},
		{health + "ResourceAnnotated", set, object{"resourceInfo": object{"properties": object{"targetResourceId": member, "annotationName": "VirtualMachinePreempted"}}}, one},
		{health + "AvailabilityStatusChanged", member, nil, one},
		{health + "AvailabilityStatusChanged", "/subscriptions/s", object{"resourceInfo": object{"id": loose + "/providers/Microsoft.ResourceHealth/availabilityStatuses/current"}}, flexible},
		{written, cluster, nil, aks},
		{acted, cluster + "/agentPools/web", object{"operationName": "Microsoft.ContainerService/managedClusters/agentPools/deleteMachines/action"}, aks},

		{acted, cluster, object{"operationName": "Microsoft.ContainerService/managedClusters/listClusterUserCredential/action"}, foreign},
		{acted, set, object{"operationName": "MICROSOFT.AUTHORIZATION/POLICIES/AUDIT/ACTION"}, foreign},
		{acted, loose, object{"operationName": "Microsoft.Compute/virtualMachines/retrieveBootDiagnosticsData/action"}, foreign},
		{written, group + "/providers/Microsoft.Storage/storageAccounts/logs", nil, foreign},
		{"Microsoft.ContainerService.NodePoolRollingStarted", set, nil, foreign},
		{written, "", nil, events.Trigger{Kind: events.Malformed}},
	}
	for _, verb := range []string{"Write", "Delete", "Action"} {
		for _, result := range []string{"Success", "Failure", "Cancel"} {
			kind := "Microsoft.Resources.Resource" + verb + result
			examples = append(examples, example{kind, set, nil, whole}, example{kind, member, nil, one}, example{kind, loose, nil, flexible})
		}
	}
	for _, e := range examples {
		got := parseOne(t, cloudEvent(e.kind, e.subject, e.data))
		e.want.Type, e.want.Time = e.kind, time.Date(2026, 1, 5, 10, 0, 0, 5e8, time.UTC)
		if diff := cmp.Diff(e.want, got, cmpopts.IgnoreFields(got, "ID", "Reason", "Operation", "AgentPool")); diff != "" {
			t.Errorf("%s on %s:\n%s", e.kind, e.subject, diff)
		}
		if (got.Reason == "") != (got.Kind == events.Pool || got.Kind == events.Parent) {
			t.Errorf("%s on %s is %s with the reason %q", e.kind, e.subject, got.Kind, got.Reason)
		}
		if diff := cmp.Diff(got, parseOne(t, gridEvent(e.kind, e.subject, e.data))); diff != "" {
			t.Errorf("%s on %s differs between the schemas:\n%s", e.kind, e.subject, diff)
		}
	}
}

func TestOnlyCopiesShareAnID(t *testing.T) {
	original := cloudEvent(written, set, nil)
	id := parseOne(t, original).ID
	if again := parseOne(t, strings.Replace(original, when, "2026-01-05T11:00:00.500+01:00", 1)).ID; id == "" || again != id {
		t.Errorf("a copy has ID %q, not %q", again, id)
	}
	for from, to := range map[string]string{`"id":"1"`: `"id":"2"`, `"source":"`: `"source":"/x`, "Success": "Cancel", "Gpu": "Cpu", "10:00": "10:01"} {
		if parseOne(t, strings.Replace(original, from, to, 1)).ID == id {
			t.Errorf("%s for %s leaves the ID as it was", to, from)
		}
	}
	if got := parseOne(t, encode(object{"eventType": written, "subject": set})); got.Kind != events.Pool || got.ID != "" {
		t.Errorf("an event without an id must never pass for a copy: %+v", got)
	}
}

func TestRecordedSamples(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Samples(t), "events", "*.json"))
	if len(files) == 0 {
		t.Fatal("no samples")
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		got := parseOne(t, string(content))
		if strings.Contains(file, "activity-log") {
			if got.Kind != events.Malformed || !strings.Contains(got.Reason, "Activity Log") {
				t.Errorf("%s: %+v", file, got)
			}
		} else if got.Kind != events.Foreign || !strings.HasPrefix(got.Type, "Microsoft.Resources.Resource") || got.Time.IsZero() {
			t.Errorf("%s: %+v", file, got)
		}
	}
}

func TestARollingUpgradeNamesItsClusterOnlyAsItsSource(t *testing.T) {
	for _, build := range []func(string, string, object) string{cloudEvent, gridEvent} {
		event := strings.Replace(build("Microsoft.ContainerService.NodePoolRollingStarted", "web", nil), group, cluster, 1)
		if got := parseOne(t, event); got.Kind != events.Parent || got.Cluster != cluster {
			t.Errorf("got %+v from %s", got, event)
		}
	}
}
