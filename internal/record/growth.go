package record

import (
	"fmt"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
	"headcount.dev/headcount/internal/supply"
)

// This file joins a pool to the supply that all pools share.

// Growth is how the pool's scale-ups have gone.
type Growth struct {
	supply.Growth
	Outside bool `json:"outside,omitempty"` // someone else asked for the instance that failed, so the pool does not warn
	// Stragglers were on their way before the failure, so their coming up does not end it.
	Stragglers int `json:"stragglers,omitempty"`
}

// Holding is what the pool has of the supply. It is empty unless we scale the pool, and it is a scale set.
func (r *Record) Holding(env pool.Env) supply.Holding {
	env.Scaling = env.Scaling || env.Preview
	bounds, err := r.Scalable(env.Policy)
	if err != nil || !pool.IsScaleSet(r.Set.Resource) {
		return supply.Holding{Pool: r.ID}
	}
	shape := r.Set.Shape
	return supply.Holding{
		Pool: r.ID, Kind: supply.KindOf(shape), Pinned: shape.Pinned, Prepaid: shape.Prepaid, Reservation: shape.Reservation,
		Held: r.Held(), Sending: r.sending(), Queued: r.Unsent(), Max: bounds.Max, Growth: r.Growth.Growth,
	}
}

// sending counts the VMs of the increases that Azure has not answered.
func (r *Record) sending() (vms int) {
	for _, increase := range r.Increases {
		if increase.Stage == api.Sent {
			vms += increase.Request.Delta
		}
	}
	return vms
}

// Fit cuts a partial request down to what the maximum and the quota have room for.
func (r *Record) Fit(env pool.Env, request size.Receipt, offer supply.Offer) (size.Receipt, error) {
	if offer.Quota == nil {
		return r.State.Fit(env, request, request.Delta)
	}
	request, err := r.State.Fit(env, request, offer.Fits)
	if err == nil && request.Delta == 0 {
		err = &fault.Error{Kind: fault.Refused, Code: pool.QuotaCode, Message: fmt.Sprintf("the quota has no room for pool %s: %s", r.ID, offer.Quota.Message)}
	}
	return request, err
}
