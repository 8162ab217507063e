package record

import (
	"slices"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

const (
	// RejectionTime is how long a rejected delete is remembered.
	RejectionTime = 15 * time.Minute
)

// Throttle keeps a pool's writes, and its reads of single VMs, within the backend's rate limits. pace.Schedule does the same for
// readings of the whole pool.
type Throttle struct {
	Write    pace.RetryAfter `json:"writeHold,omitzero"`  // the Retry-After of a throttled write
	Resize   pace.RetryAfter `json:"resizeHold,omitzero"` // runs while the backend's bucket has no room for a change of capacity
	Lookup   pace.RetryAfter `json:"lookupHold,omitzero"` // the Retry-After of a throttled read of one VM
	Puts     pace.Bucket     `json:"puts,omitzero"`       // counts our capacity writes to a Serial backend, which does not report how many are left
	Rejected *Rejection      `json:"rejected,omitempty"`
}

// Rejection is a delete that the backend has rejected. The autoscaler asks again in each loop. So from the second rejection on,
// we repeat the error without calling the backend until a back-off has passed.
type Rejection struct {
	Instances []string     `json:"instances"`
	Failure   *api.Failure `json:"failure"`
	Times     int          `json:"times"`
	Backoff   pool.Timer   `json:"backoff"`
}

func (r *Rejection) within(names []string) bool {
	return r != nil && !slices.ContainsFunc(r.Instances, func(name string) bool { return !slices.Contains(names, name) })
}

// answered starts the waits that the answer to a write calls for.
func (t *Throttle) answered(s size.Snapshot, w size.Write, accepted pool.Acceptance, err error) {
	t.Write.Obey(s.Now, err)
	switch again := t.Rejected.within(w.Delete); {
	case len(w.Delete) == 0 && s.Traits().Serial:
		t.Puts.Take(s.Now, pace.SerialWriteRate(), 1)
		t.Resize.Timer = pool.StartTimer(s.Now, t.Puts.Wait(s.Now, pace.SerialWriteRate(), 1))
	case len(w.Delete) == 0:
		if accepted.Remaining != nil && *accepted.Remaining == 0 && !fault.Is(err, fault.Throttled) {
			t.Resize.Timer = pool.StartTimer(s.Now, pace.ResizeRefill)
		}
	case fault.Is(err, fault.Rejected):
		last := &Rejection{Backoff: pool.Timer{For: 5 * time.Second}} // Backoff doubles this, so that the wait covers one of the autoscaler's 10-second loops
		if again && s.Age(t.Rejected.Backoff.From) < RejectionTime {
			last = t.Rejected
		}
		t.Rejected = &Rejection{
			Instances: w.Delete, Failure: pool.NewFailure(fault.Of(err).Code, fault.Of(err).Message),
			Times: last.Times + 1, Backoff: pace.Backoff(last.Backoff, s.Now),
		}
	case err == nil && t.Rejected != nil && slices.ContainsFunc(w.Delete, func(name string) bool { return slices.Contains(t.Rejected.Instances, name) }):
		t.Rejected = nil
	}
}
