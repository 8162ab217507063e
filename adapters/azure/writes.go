package azure

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
)

// A token is one of these and the SDK's resume token, which only the same kind of call can read.
const (
	resizeToken = "resize "
	deleteToken = "delete "
)

// Resize writes the capacity and nothing else, if the set is as it was read.
func (b *Backend) Resize(ctx context.Context, set pool.Set, capacity int) (string, error) {
	update := armcompute.VirtualMachineScaleSetUpdate{SKU: &armcompute.SKU{Capacity: new(int64(capacity))}}
	poller, err := b.clients.NewVirtualMachineScaleSetsClient().BeginUpdate(ctx, set.ID.Group(), set.ID.Name(), update,
		&armcompute.VirtualMachineScaleSetsClientBeginUpdateOptions{IfMatch: &set.ETag})
	return tokenOf(resizeToken, poller, err)
}

// Delete deletes instances through their set, which lowers its capacity too.
func (b *Backend) Delete(ctx context.Context, set pool.Set, names []string) (string, error) {
	var ids armcompute.VirtualMachineScaleSetVMInstanceRequiredIDs
	for _, name := range names {
		ids.InstanceIDs = append(ids.InstanceIDs, &name)
	}
	poller, err := b.clients.NewVirtualMachineScaleSetsClient().BeginDeleteInstances(ctx, set.ID.Group(), set.ID.Name(), ids, nil)
	return tokenOf(deleteToken, poller, err)
}

func tokenOf[T any](kind string, poller *runtime.Poller[T], err error) (string, error) {
	if err != nil {
		return "", classify(err)
	}
	if poller.Done() {
		return "", nil
	}
	token, err := poller.ResumeToken()
	return kind + token, err
}

// Poll asks once how far an operation has come.
func (b *Backend) Poll(ctx context.Context, token string) (pool.Progress, error) {
	sets := b.clients.NewVirtualMachineScaleSetsClient()
	if resume, ok := strings.CutPrefix(token, resizeToken); ok {
		poller, err := sets.BeginUpdate(ctx, "", "", armcompute.VirtualMachineScaleSetUpdate{},
			&armcompute.VirtualMachineScaleSetsClientBeginUpdateOptions{ResumeToken: resume})
		return progressOf(ctx, poller, err)
	}
	resume, ok := strings.CutPrefix(token, deleteToken)
	if !ok || resume == "" {
		return pool.Progress{Status: pool.Forgotten}, nil
	}
	poller, err := sets.BeginDeleteInstances(ctx, "", "", armcompute.VirtualMachineScaleSetVMInstanceRequiredIDs{},
		&armcompute.VirtualMachineScaleSetsClientBeginDeleteInstancesOptions{ResumeToken: resume})
	return progressOf(ctx, poller, err)
}

func progressOf[T any](ctx context.Context, poller *runtime.Poller[T], resumeErr error) (pool.Progress, error) {
	if resumeErr != nil {
		return pool.Progress{Status: pool.Forgotten}, nil //nolint:nilerr // another SDK version wrote the token; readings settle it
	}
	response, err := poller.Poll(ctx) //nolint:bodyclose // the SDK has read and closed it
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		err = runtime.NewResponseError(response)
	}
	switch err = classify(err); {
	case fault.Is(err, fault.NotFound) || fault.Is(err, fault.Rejected):
		return pool.Progress{Status: pool.Forgotten}, nil
	case err != nil:
		return pool.Progress{}, err
	case !poller.Done():
		return pool.Progress{RetryAfter: retryAfter(response)}, nil
	}
	// The poller's Result would read the set again, from a bucket that is scarce.
	var operation struct {
		Status string   `json:"status"`
		Error  armError `json:"error"`
	}
	payload, _ := runtime.Payload(response)
	_ = json.Unmarshal(payload, &operation) // an operation that is polled by Location ends without a body
	switch status := strings.ToLower(operation.Status); {
	case status == "canceled" || operation.Error.has("OperationPreempted"):
		return pool.Progress{Status: pool.Displaced, Failure: operation.Error.failure()}, nil
	case status == "failed":
		return pool.Progress{Status: pool.Aborted, Failure: operation.Error.failure()}, nil
	default:
		return pool.Progress{Status: pool.Succeeded}, nil
	}
}
