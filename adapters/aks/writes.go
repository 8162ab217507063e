package aks

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"headcount.dev/headcount/adapters/internal/armcall"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
)

const (
	// An operation's token is one of these prefixes, followed by the SDK's resume token. Any other token belongs to the scale set backend.
	resizePrefix = "aks-resize "
	deletePrefix = "aks-delete "

	// busyTime is how long to wait when AKS says that another operation is in the way. AKS's operations take minutes.
	busyTime = 30 * time.Second
	// checkTime limits the reads before a write. The write needs most of the time, because nobody knows the outcome of one that times out.
	checkTime = 4 * time.Second
)

// Resize sends the agent pool back with a new count, if it and the set are as they were read.
func (b *Backend) Resize(ctx context.Context, set pool.Set, count int) (pool.Acceptance, error) {
	if !set.AgentPool.Exists() {
		return b.Backend.Resize(ctx, set, count)
	}
	body, err := b.resized(ctx, set, count)
	if fault.Is(err, fault.Unavailable) {
		// To the caller, Unavailable would mean that the write may have taken effect.
		err = fault.New(fault.Conflict, "nothing was written, because the read before the write failed: %v", err)
	}
	if err != nil {
		return pool.Acceptance{}, err
	}
	poller, err := b.pools.BeginCreateOrUpdate(context.WithValue(ctx, rawBody{}, body), b.id.Group, b.id.Name, set.AgentPool.Name,
		armcontainerservice.AgentPool{}, &armcontainerservice.AgentPoolsClientBeginCreateOrUpdateOptions{IfMatch: &set.AgentPool.ETag})
	token, err := tokenOf(resizePrefix, poller, err, b.lastRead())
	return pool.Acceptance{Token: token}, err
}

// resized returns the agent pool's own JSON with only the count changed. AKS could reset a field
// that is left out, and the SDK does not know every field.
func (b *Backend) resized(ctx context.Context, set pool.Set, count int) (map[string]any, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	var response *http.Response
	reply, err := b.pools.Get(policy.WithCaptureResponse(ctx, &response), b.id.Group, b.id.Name, set.AgentPool.Name, nil)
	if err != nil {
		return nil, armcall.Classify(err)
	}
	var raw struct{ Properties map[string]json.RawMessage }
	if payload, err := runtime.Payload(response); err != nil || json.Unmarshal(payload, &raw) != nil || reply.Properties == nil {
		return nil, armcall.Malformed("no agent pool")
	}
	if p := *reply.Properties; value(p.ETag) != set.AgentPool.ETag || !atRest(value(p.ProvisioningState)) {
		return nil, fault.New(fault.Conflict, "agent pool %s has changed since it was read", set.AgentPool.Name)
	}
	// The agent pool's ETag does not cover the scale set, and this write would undo someone else's change to the set.
	now, err := b.Backend.Get(ctx, set.ID, handlers.ReadOptions{})
	if err != nil {
		return nil, err
	}
	if value(now.Capacity) > value(set.Capacity) || (now.Busy && !set.Busy) {
		return nil, fault.New(fault.Conflict, "the set of agent pool %s has changed since it was read", set.AgentPool.Name)
	}
	raw.Properties["count"] = json.RawMessage(strconv.Itoa(count))
	if p := reply.Properties; compareVersions(value(p.OrchestratorVersion), value(p.CurrentOrchestratorVersion)) < 0 {
		raw.Properties["orchestratorVersion"] = raw.Properties["currentOrchestratorVersion"] // The stale version would ask for a downgrade.
	}
	delete(raw.Properties, "nodeImageVersion") // Later API versions treat this field as a request to roll back.
	return map[string]any{"properties": raw.Properties}, nil
}

// rawBody is an SDK policy that replaces a request's body with the one in the request's context. It is also that value's key.
type rawBody struct{}

func (key rawBody) Do(request *policy.Request) (*http.Response, error) {
	if body := request.Raw().Context().Value(key); body != nil {
		if err := runtime.MarshalAsJSON(request, body); err != nil {
			return nil, err
		}
	}
	return request.Next()
}

// Delete deletes machines through their agent pool, which lowers its count too.
func (b *Backend) Delete(ctx context.Context, set pool.Set, instances []pool.Instance) (string, error) {
	if !set.AgentPool.Exists() {
		return b.Backend.Delete(ctx, set, instances)
	}
	var machines armcontainerservice.AgentPoolDeleteMachinesParameter
	for _, instance := range instances {
		if instance.ProviderID != "" { // A VM that is no longer listed has no host name to send.
			machines.MachineNames = append(machines.MachineNames, &instance.Hostname)
		}
	}
	if len(machines.MachineNames) == 0 || slices.ContainsFunc(machines.MachineNames, func(name *string) bool { return *name == "" }) {
		return "", fault.New(fault.Rejected, "AKS deletes VMs by host name, and Azure lists one of these VMs without a host name")
	}
	poller, err := b.pools.BeginDeleteMachines(ctx, b.id.Group, b.id.Name, set.AgentPool.Name, machines, nil)
	return tokenOf(deletePrefix, poller, err, b.lastRead())
}

// tokenOf returns an operation's token, and classifies AKS's 409s. A lost race can be retried at once, and another
// operation means waiting. Any other 409 will not end by itself, so it is a rejection whose reason the caller sees at once.
func tokenOf[T any](kind string, poller *runtime.Poller[T], err error, c cluster) (string, error) {
	reply, answered := errors.AsType[*azcore.ResponseError](err)
	token, err := armcall.TokenOf(kind, poller, err)
	if !answered || reply.StatusCode != http.StatusConflict || fault.Is(err, fault.Throttled) {
		return token, err
	}
	switch conflict := fault.Of(err); {
	case pool.NewFailure(conflict.Code, conflict.Message).Class == api.OutOfResources:
	case is(conflict.Code, "EtagMismatch"):
		conflict.Kind = fault.Conflict
	case (c.state != "" && !atRest(c.state)) || strings.Contains(strings.ToLower(conflict.Message), "in progress"):
		conflict.Kind, conflict.RetryAfter = fault.Throttled, busyTime
	default:
		conflict.Kind = fault.Rejected
	}
	return "", err
}

// Poll asks once how far an operation has come.
func (b *Backend) Poll(ctx context.Context, token string) (pool.Progress, error) {
	if resume, ok := strings.CutPrefix(token, resizePrefix); ok && resume != "" {
		poller, err := b.pools.BeginCreateOrUpdate(ctx, "", "", "", armcontainerservice.AgentPool{},
			&armcontainerservice.AgentPoolsClientBeginCreateOrUpdateOptions{ResumeToken: resume})
		return armcall.ProgressOf(ctx, poller, err)
	}
	if resume, ok := strings.CutPrefix(token, deletePrefix); ok && resume != "" {
		poller, err := b.pools.BeginDeleteMachines(ctx, "", "", "", armcontainerservice.AgentPoolDeleteMachinesParameter{},
			&armcontainerservice.AgentPoolsClientBeginDeleteMachinesOptions{ResumeToken: resume})
		return armcall.ProgressOf(ctx, poller, err)
	}
	return b.Backend.Poll(ctx, token)
}
