package azure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"headcount.dev/headcount/internal/azureid"
	"headcount.dev/headcount/internal/pool"
)

// machine is what the two kinds of VM have in common.
type machine struct {
	id, state, location string
	hardware            *armcompute.HardwareProfile
	os                  *armcompute.OSProfile
	network             *armcompute.NetworkProfile
	zones               []*string
	statuses            []*armcompute.InstanceViewStatus
	faultDomain         *int32
}

func uniformMachine(vm *armcompute.VirtualMachineScaleSetVM) machine {
	p := value(vm.Properties)
	if p.HardwareProfile == nil && vm.SKU != nil {
		p.HardwareProfile = &armcompute.HardwareProfile{VMSize: (*armcompute.VirtualMachineSizeTypes)(vm.SKU.Name)}
	}
	return machine{
		id: value(vm.ID), state: value(p.ProvisioningState), location: value(vm.Location), zones: vm.Zones,
		hardware: p.HardwareProfile, os: p.OSProfile, network: p.NetworkProfile,
		statuses: value(p.InstanceView).Statuses, faultDomain: value(p.InstanceView).PlatformFaultDomain,
	}
}

func flexibleMachine(vm *armcompute.VirtualMachine) machine {
	p := value(vm.Properties)
	return machine{
		id: value(vm.ID), state: value(p.ProvisioningState), location: value(vm.Location), zones: vm.Zones,
		hardware: p.HardwareProfile, os: p.OSProfile, network: p.NetworkProfile,
		statuses: value(p.InstanceView).Statuses, faultDomain: value(p.InstanceView).PlatformFaultDomain,
	}
}

// Instances lists a set's VMs with their instance views.
func (b *Backend) Instances(ctx context.Context, set pool.Set) (listing pool.Listing, err error) {
	if set.Flexible {
		// The set's own list has no states. The group's list has, and no per-set bucket either.
		listing.Cost = 1
		pager := b.clients.NewVirtualMachinesClient().NewListPager(set.ID.Group(), &armcompute.VirtualMachinesClientListOptions{
			Filter: new(fmt.Sprintf("'virtualMachineScaleSet/id' eq '%s'", strings.ReplaceAll(strings.TrimPrefix(set.Resource, "azure://"), "'", "''"))),
			Expand: new(armcompute.ExpandTypeForListVMsInstanceView),
		})
		listing.Instances, _, err = collect(ctx, pager,
			func(page armcompute.VirtualMachinesClientListResponse) []*armcompute.VirtualMachine {
				return page.Value
			},
			func(vm *armcompute.VirtualMachine) (pool.Instance, error) {
				owner := value(value(value(vm.Properties).VirtualMachineScaleSet).ID)
				if id, ok := azureid.Parse(owner); ok && pool.NewID(id.Group, id.Set) != set.ID {
					return pool.Instance{}, malformed("a VM of another set")
				}
				return flexibleMachine(vm).instance()
			})
	} else {
		pager := b.clients.NewVirtualMachineScaleSetVMsClient().NewListPager(set.ID.Group(), set.ID.Name(),
			&armcompute.VirtualMachineScaleSetVMsClientListOptions{Expand: new("instanceView")})
		listing.Instances, listing.Cost, err = collect(ctx, pager,
			func(page armcompute.VirtualMachineScaleSetVMsClientListResponse) []*armcompute.VirtualMachineScaleSetVM {
				return page.Value
			},
			func(vm *armcompute.VirtualMachineScaleSetVM) (pool.Instance, error) {
				return uniformMachine(vm).instance()
			})
	}
	// Shorter first puts numbers in order. A VM can show on two pages of a list that is changing.
	slices.SortStableFunc(listing.Instances, func(a, b pool.Instance) int {
		return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	listing.Instances = slices.CompactFunc(listing.Instances, func(a, b pool.Instance) bool { return a.Name == b.Name })
	return listing, err
}

func (m machine) instance() (pool.Instance, error) {
	id, ok := azureid.Parse(m.id)
	if !ok || id.VM == "" {
		return pool.Instance{}, malformed("a VM without an ID")
	}
	instance := pool.Instance{Name: strings.ToLower(id.VM), ProviderID: id.ProviderID(), Hostname: strings.ToLower(value(value(m.os).ComputerName))}
	state, failure := strings.ToLower(m.state), armError{}
	for _, status := range m.statuses {
		if instance.Power == pool.PowerUnknown {
			instance.Power = pool.PowerNone
		}
		kind, rest, _ := strings.Cut(value(value(status).Code), "/")
		word, code, _ := strings.Cut(rest, "/")
		switch word = strings.ToLower(word); strings.ToLower(kind) {
		case "powerstate":
			instance.Power = powerOf(word)
		case "provisioningstate":
			if state = cmp.Or(state, word); word == "failed" {
				failure = armError{Code: code, Message: value(status.Message)}
			}
		}
	}
	switch state {
	case "creating":
		instance.State = pool.StateCreating
	case "deleting":
		instance.State = pool.StateDeleting
	case "failed":
		instance.State, instance.Failure = pool.StateFailed, failure.failure()
	}
	return instance, nil
}

func powerOf(state string) pool.Power {
	switch state {
	case "starting", "running":
		return pool.PowerOn
	case "stopping", "stopped", "deallocating", "deallocated":
		return pool.PowerStopped
	default:
		return pool.PowerUnknown // a state that we do not know is no proof that it is off
	}
}
