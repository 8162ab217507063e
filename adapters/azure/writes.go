package azure

import (
	"context"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"headcount.dev/headcount/adapters/internal/armcall"
	"headcount.dev/headcount/internal/pool"
)

// An operation's token is one of these prefixes, followed by the SDK's resume token. The prefix says which call can resume it.
const (
	resizeToken = "resize "
	deleteToken = "delete "
)

// Resize writes the capacity and nothing else, if the set is as it was read.
func (b *Backend) Resize(ctx context.Context, set pool.Set, capacity int) (pool.Acceptance, error) {
	var reply *http.Response
	update := armcompute.VirtualMachineScaleSetUpdate{SKU: &armcompute.SKU{Capacity: new(int64(capacity))}}
	poller, err := b.clients.NewVirtualMachineScaleSetsClient().BeginUpdate(policy.WithCaptureResponse(ctx, &reply), set.ID.Group(), set.ID.Name(), update,
		&armcompute.VirtualMachineScaleSetsClientBeginUpdateOptions{IfMatch: &set.ETag})
	token, err := armcall.TokenOf(resizeToken, poller, err)
	accepted := pool.Acceptance{Token: token, Remaining: armcall.Remaining(reply)}
	if err == nil && reply != nil {
		accepted.ETag = reply.Header.Get("ETag")
	}
	return accepted, err
}

// Delete deletes instances through their set, which lowers its capacity too.
func (b *Backend) Delete(ctx context.Context, set pool.Set, instances []pool.Instance) (string, error) {
	var ids armcompute.VirtualMachineScaleSetVMInstanceRequiredIDs
	for _, instance := range instances {
		ids.InstanceIDs = append(ids.InstanceIDs, &instance.Name)
	}
	poller, err := b.clients.NewVirtualMachineScaleSetsClient().BeginDeleteInstances(ctx, set.ID.Group(), set.ID.Name(), ids, nil)
	return armcall.TokenOf(deleteToken, poller, err)
}

// Poll asks once how far an operation has come.
func (b *Backend) Poll(ctx context.Context, token string) (pool.Progress, error) {
	sets := b.clients.NewVirtualMachineScaleSetsClient()
	if resume, ok := strings.CutPrefix(token, resizeToken); ok {
		poller, err := sets.BeginUpdate(ctx, "", "", armcompute.VirtualMachineScaleSetUpdate{},
			&armcompute.VirtualMachineScaleSetsClientBeginUpdateOptions{ResumeToken: resume})
		return armcall.ProgressOf(ctx, poller, err)
	}
	resume, ok := strings.CutPrefix(token, deleteToken)
	if !ok || resume == "" {
		return pool.Progress{Status: pool.Forgotten}, nil
	}
	poller, err := sets.BeginDeleteInstances(ctx, "", "", armcompute.VirtualMachineScaleSetVMInstanceRequiredIDs{},
		&armcompute.VirtualMachineScaleSetsClientBeginDeleteInstancesOptions{ResumeToken: resume})
	return armcall.ProgressOf(ctx, poller, err)
}
