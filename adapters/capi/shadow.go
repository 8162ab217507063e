package capi

import (
	"context"
	"fmt"
	"strings"

	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/pool"
)

const ownerName = "Cluster API"

// Shadow wraps the scale set backend. A Flexible set whose VMs are Machines is already scaled through their
// Cluster API pool, so it must not be offered for scaling too. A Uniform set costs no extra call.
func (b *Backend) Shadow(inner handlers.Backend) handlers.Backend {
	return shadow{Backend: inner, capi: b}
}

type shadow struct {
	handlers.Backend
	capi *Backend
}

// Instances fails if the Machines cannot be read. That keeps the last good record, and stops any scaling.
func (s shadow) Instances(ctx context.Context, set pool.Set) (pool.Listing, error) {
	listing, err := s.Backend.Instances(ctx, set)
	if err != nil || !set.Flexible || len(listing.Instances) == 0 {
		return listing, err
	}
	machines, err := s.capi.listIfInUse(ctx, machine)
	if err != nil {
		// The error has no kind, so that the API server's Retry-After is not mistaken for Azure's.
		return pool.Listing{Remaining: listing.Remaining}, fmt.Errorf("cannot tell whether its VMs are Cluster API Machines: %s", err.Error())
	}
	ids, names := map[pool.Key]bool{}, map[string]bool{}
	for _, m := range machines {
		if m.Spec.ProviderID != "" {
			ids[pool.KeyOf(m.Spec.ProviderID)] = true
		} else {
			// The VM comes before the providerID, and is named after the infrastructure object.
			names[m.Name], names[m.Spec.InfrastructureRef.Name] = true, true
		}
	}
	delete(names, "")
	for n, vm := range listing.Instances {
		if ids[pool.KeyOf(vm.ProviderID)] || names[strings.ToLower(vm.Name)] || names[vm.Hostname] {
			listing.Instances[n].Owner = ownerName
		}
	}
	return listing, nil
}
