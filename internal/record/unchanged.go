package record

import (
	"time"

	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

// UpdateSet updates the record from a set that was read without its instances and without the lease. It does not update ObservedAt.
//
// The latest argument is the schedule's lease number from before that read. If the number has changed since, the record may be
// newer than the set, so nothing is updated.
func (r *Record) UpdateSet(env pool.Env, latest pace.Lease, set pool.Set) {
	if r.Schedule.Latest != latest || r.Schedule.Scaling(env.Now) || !r.State.Visible() || set.Excluded || set.UID != r.State.Set.UID {
		return
	}
	j := r.open(env)
	defer j.close()
	if !r.State.Set.Same(set) {
		r.Schedule.Revoke()
	}
	observedAt := r.State.ObservedAt
	r.Template.take(env, r.State.Set, set, nil)
	j.add(size.UpdateSet(j.pool, set))
	r.State.ObservedAt = observedAt
}

// Unchanged says that a later read found the pool unchanged. It is stored apart from the record, so that a sweep needs only
// one write for a whole group.
type Unchanged struct {
	Reading time.Time `json:"reading"` // the record's ObservedAt, which identifies the reading that still held
	At      time.Time `json:"at"`
}

// Matches reports whether a set is the same as the stored one, and no read is pending. The latest argument has the same meaning
// as in UpdateSet.
func (r *Record) Matches(latest pace.Lease, set pool.Set) bool {
	return r.Schedule.Latest == latest && r.State.Visible() && !r.Schedule.NeedsRead() && r.State.Set.Same(set)
}

// UnchangedAt returns a note that the record's current reading still held at the given time.
func (r *Record) UnchangedAt(at time.Time) Unchanged {
	return Unchanged{Reading: r.State.ObservedAt, At: at}
}

// WithAge returns a copy of the record whose ObservedAt is the time at which the pool was last found unchanged. If c is about
// another reading, it returns the record itself. The result must not be changed or stored.
func (r *Record) WithAge(c Unchanged) *Record {
	if !c.Reading.Equal(r.State.ObservedAt) {
		return r
	}
	confirmed := *r
	confirmed.State.ObservedAt = c.At
	return &confirmed
}
