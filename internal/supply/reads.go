package supply

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/reason"
	"headcount.dev/headcount/internal/text"
)

// This file says when a sweep reads a region's sizes and usage, and stores the answers.

const (
	sizesInterval     = time.Hour
	idleUsageInterval = 10 * time.Minute
	// busyInterval is short enough for every sweep to read.
	busyInterval = 30 * time.Second
)

// Read is the outcome of the last attempt to read a region's VM sizes, its usage or a capacity reservation group.
type Read struct {
	At    time.Time     `json:"at"`
	Fault string        `json:"fault,omitempty"`
	Wait  time.Duration `json:"wait,omitempty"` // until the next try, after a fault
}

func newRead(env pool.Env, err error, grant string) Read {
	switch {
	case err == nil:
		return Read{At: env.Now}
	case fault.Is(err, fault.Rejected):
		return Read{At: env.Now, Wait: idleUsageInterval, Fault: fmt.Sprintf("Azure answered %s; allow %s", fault.Of(err).Code, grant)}
	}
	// Only the code is kept, so that the notice stays the same while the failure lasts.
	return Read{At: env.Now, Wait: max(busyInterval, fault.Of(err).RetryAfter), Fault: "Azure answered " + text.Clip(cmp.Or(fault.Of(err).Code, "nothing usable"), 100)}
}

func (r Read) due(env pool.Env, interval time.Duration) bool {
	return env.Age(r.At) >= cmp.Or(r.Wait, interval)
}

// RegionNames lists the regions that have a pool.
func (b *State) RegionNames() []string {
	return slices.Sorted(maps.Keys(b.Regions))
}

// WantsSizes reports whether to read a region's VM sizes.
func (b *State) WantsSizes(env pool.Env, region string) bool {
	r, interval := b.region(region), sizesInterval
	for _, h := range b.in(region) {
		if _, listed := r.Sizes[h.Hardware.Size]; !listed {
			interval = 0
		}
	}
	return r.SizesRead.due(env, interval)
}

// TakeSizes stores all of a region's VM sizes, or the failure to read them.
func (b *State) TakeSizes(env pool.Env, region string, sizes map[string]pool.Size, err error) {
	r, pools := b.region(region), b.in(region)
	if r.SizesRead = newRead(env, err, "Microsoft.Compute/skus/read on the subscription"); err != nil {
		return
	}
	used, knownAt := map[string]pool.Size{}, map[string]time.Time{}
	for _, h := range pools {
		name := h.Hardware.Size
		used[name], knownAt[name] = sizes[name], env.Now
		if reflect.DeepEqual(sizes[name], r.Sizes[name]) && !r.SizeKnownAt[name].IsZero() {
			knownAt[name] = r.SizeKnownAt[name]
		}
	}
	r.Sizes, r.SizeKnownAt = used, knownAt
	r.recount(pools) // A size's number of cores or its family may have changed.
}

// WantsUsage reports whether to read a region's usage. Reads are rare, unless our pools are changing size or one waits for quota.
func (b *State) WantsUsage(env pool.Env, region string) bool {
	r, interval, drawn := b.region(region), idleUsageInterval, false
	for _, h := range b.in(region) {
		names, _ := r.drawnOn(h)
		for _, name := range names {
			drawn = true
			// A size that was first listed after the last read of the usage may draw on a quota which that read ignored.
			unread := r.quota(name).ReadAt.IsZero() && r.SizesRead.At.After(r.UsageRead.At)
			if unread || !r.quota(name).settled(env) {
				interval = busyInterval
			}
		}
		if b.Headroom(env, h).Fits == 0 && h.room() > 0 {
			interval = busyInterval
		}
	}
	return drawn && r.UsageRead.due(env, interval)
}

// TakeUsage stores a region's usage by quota, or the failure to read it.
func (b *State) TakeUsage(env pool.Env, region string, usage map[string]pool.Usage, err error) {
	r := b.region(region)
	r.UsageRead = newRead(env, err, "Microsoft.Compute/locations/usages/read on the subscription")
	for name, q := range r.Quotas {
		if read, listed := usage[name]; listed && err == nil {
			q.read(env, read)
		} else {
			q.ReadAt = time.Time{}
		}
	}
}

// Unread names the first region whose quota cannot be read, and says why. Both are empty if there is none.
func (b *State) Unread() (region, why string) {
	for _, name := range b.RegionNames() {
		r := b.region(name)
		drawsOnQuota := func(h PoolUsage) bool {
			_, cores := r.drawnOn(h)
			return cores > 0
		}
		switch {
		case len(r.Sizes) == 0 && r.SizesRead.Fault != "":
			return name, r.SizesRead.Fault
		case r.UsageRead.Fault != "" && slices.ContainsFunc(b.in(name), drawsOnQuota):
			return name, r.UsageRead.Fault
		}
		for _, h := range b.in(name) {
			if reservation := r.Reservations[h.Reservation]; reservation.Denied {
				return name, reservation.Read.Fault
			}
		}
	}
	return "", ""
}

// Notices says, once for all pools, that the quota cannot be read.
func (b *State) Notices() []api.Notice {
	region, why := b.Unread()
	if why == "" {
		return nil
	}
	return []api.Notice{{
		Kind: "Quota", Name: region, Reason: reason.QuotaUnknown, Topic: "read",
		Message: "The quota cannot be read, so headcount offers each pool up to its maximum until Azure refuses an increase: " + why,
	}}
}
