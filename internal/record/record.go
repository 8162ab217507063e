// Package record is the stored document of one pool. It joins the size rules, the matching of Nodes, the
// supply and the pacing, and adds what follows from them: the history and the outbox.
//
// It does no I/O. The caller stores the changed Record and carries out its effects.
package record

import (
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/history"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

// Record is all that the ledger keeps of one pool.
type Record struct {
	size.State
	pace.Paced

	WriteHold   pace.Hold  `json:"writeHold,omitzero"`  // after a throttled write
	ResizeHold  pace.Hold  `json:"resizeHold,omitzero"` // after the last change of capacity that the backend had room for
	Puts        pace.Puts  `json:"puts,omitzero"`       // what we have drawn from the bucket of an AKS agent pool
	Rejected    *Rejection `json:"rejected,omitempty"`
	Resend      pool.Timer `json:"resend,omitzero"`      // runs until the next try at the queued requests
	LookupHold  pace.Hold  `json:"lookupHold,omitzero"`  // after a throttled read of one machine
	ReplaceHold pool.Timer `json:"replaceHold,omitzero"` // after a failed delete, while deallocated instances wait
	Repair      pool.Timer `json:"repair,omitzero"`      // set while the cluster lags behind the record
	Republish   pool.Timer `json:"republish,omitzero"`   // set while the topic is down

	SuspendRefused pool.Timer   `json:"suspendRefused,omitzero"` // set while Suspended conditions are due, and the cluster refuses them
	Lesson         nodes.Lesson `json:"lesson,omitzero"`         // what its Nodes add to the template

	Template    *api.Template `json:"template,omitempty"`
	TemplateAt  time.Time     `json:"templateAt,omitzero"`
	LastDropped *Dropping     `json:"lastDropped,omitempty"` // the last time that a queued delete was given up
	RebuiltAt   time.Time     `json:"rebuiltAt,omitzero"`    // when a corrupt record was set aside

	Growth Growth `json:"growth,omitzero"`

	History  []api.SizeChange `json:"history,omitempty"`
	Journal  history.Journal  `json:"journal,omitzero"`
	Outbox   []api.Event      `json:"outbox,omitempty"`
	Dropped  int              `json:"dropped,omitempty"`  // events that a full outbox lost
	Reported []string         `json:"reported,omitempty"` // keys of the notices that the cluster has been told

	ProblemsSince map[string]time.Time `json:"problemsSince,omitempty"` // when each current problem was first seen; package view makes the keys
}

// New returns the record of a pool that has not been read.
func New(id pool.ID) *Record {
	r := &Record{}
	r.ID = id
	return r
}

// Unread reports whether the pool is known to exist, but no reading of it has succeeded yet.
func (r *Record) Unread() bool {
	return r.ListedAt.IsZero() && !r.Gone && !r.Set.Excluded && r.Schedule.NeedsRead()
}

// Obsolete reports whether the record has nothing left to do and can be removed.
func (r *Record) Obsolete() bool {
	return (r.Gone || r.Set.Excluded) && len(r.Unlisted) == 0 && len(r.Outbox)+len(r.Journal.Waiting)+len(r.Drained) == 0 && r.Pauses == size.Pauses{} && !r.Schedule.NeedsRead()
}

// Observe takes in a whole reading. It reports false, and changes nothing, if the lease has been lost.
func (r *Record) Observe(env pool.Env, lease pace.Lease, reading pool.Reading, census nodes.Census) (Fresh, bool) {
	if !r.Schedule.Finish(lease, reading.Cost) {
		return Fresh{}, false
	}
	j := r.open(env)
	defer j.close()
	r.takeTemplate(env, reading.Set, reading.Template)
	fresh, facts := r.State.Observe(env, reading)
	j.add(facts)
	r.Polled(env, reading.Progress)
	j.match(census)
	if reading.Set.Excluded {
		j.note("the pool left headcount's scope")
	} else {
		r.Schedule.BackOff(env.Now, j.moved())
	}
	return Fresh{record: r, env: env, size: fresh}, true
}

// ObserveSet is Observe for a request that could do without the list.
func (r *Record) ObserveSet(env pool.Env, lease pace.Lease, before pace.Schedule, set pool.Set) (Fresh, bool) {
	if !r.Schedule.SkipList(lease, before) {
		return Fresh{}, false
	}
	j := r.open(env)
	defer j.close()
	if !r.Set.Same(set) {
		r.Schedule.Want() // a sweep will find nothing new in the set now, so it would not ask for the list
	}
	r.takeTemplate(env, set, nil)
	fresh, facts := r.State.ObserveSet(env, set)
	j.add(facts)
	return Fresh{record: r, env: env, size: fresh}, true
}

// ObserveGone takes in the backend's word that the set does not exist, unless the lease has been lost.
func (r *Record) ObserveGone(env pool.Env, lease pace.Lease, census nodes.Census) {
	if !r.Schedule.Finish(lease, 1) {
		return
	}
	j := r.open(env)
	defer j.close()
	j.note("the set was deleted")
	r.State.ObserveGone(env)
	r.Template, r.Lesson = nil, nodes.Lesson{}
	r.Schedule.Release(lease)
	j.match(census)
}
