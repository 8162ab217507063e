package supply

import (
	"slices"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
)

// A capacity reservation takes its cores from the quota when it is made. So the VMs that fill it take none, and
// those beyond it take them as usual. This file assumes that no two pools share a reservation.
// If they do, Azure's quota error corrects the headroom.

// Reservation is the last read of a capacity reservation group.
type Reservation struct {
	Read     Read            `json:"read"`
	Reserved []pool.Reserved `json:"reserved,omitempty"`
	Denied   bool            `json:"denied,omitempty"`
}

// exempt returns how many of a pool's VMs take no quota. known is false on dedicated hosts, or if the reservation cannot be read.
func (r *Region) exempt(h PoolUsage) (vms int, known bool) {
	if !h.Prepaid {
		return 0, true
	}
	reservation, read := r.Reservations[h.Reservation]
	for _, part := range reservation.Reserved {
		if part.Size == h.Hardware.Size && (part.Zone == "" || slices.Contains(h.Hardware.Zones, part.Zone)) {
			vms += part.VMs
		}
	}
	return vms, read && reservation.Read.Fault == ""
}

// charged returns the part of a pool's usage that is beyond its reservation.
func (r *Region) charged(h PoolUsage) PoolUsage {
	exempt, _ := r.exempt(h)
	h.Max = max(0, h.Max-exempt)
	for _, vms := range []*int{&h.Held, &h.Sending, &h.Queued} {
		covered := min(exempt, *vms)
		*vms, exempt = *vms-covered, exempt-covered
	}
	return h
}

// WantedReservations lists the reservation groups to read in a region.
func (b *State) WantedReservations(env pool.Env, region string) (groups []string) {
	for _, h := range b.in(region) {
		if h.Reservation != "" && !slices.Contains(groups, h.Reservation) && b.region(region).Reservations[h.Reservation].Read.due(env, idleUsageInterval) {
			groups = append(groups, h.Reservation)
		}
	}
	return groups
}

// TakeReservation stores what a group has reserved, or the failure to read that.
func (b *State) TakeReservation(env pool.Env, region, group string, reserved []pool.Reserved, err error) {
	r := b.region(region)
	denied := fault.Is(err, fault.Rejected) && fault.Of(err).Code == "AuthorizationFailed"
	read := newRead(env, err, "Microsoft.Compute/capacityReservationGroups/capacityReservations/read on "+group)
	put(&r.Reservations, group, Reservation{Read: read, Reserved: reserved, Denied: denied})
	r.recount(b.in(region))
}
