package size

import (
	"encoding/json"
	"time"

	"headcount.dev/headcount/internal/pool"
)

// Victim is an instance that we have asked to delete.
type Victim struct {
	pool.VM
	node    string // the Node that the caller drained, if any
	drained bool   // its Node could not take pods when the delete was asked for
	kind    victimKind
	state   victimState
	goneAt  time.Time
}

// victimKind says what sort of instance a victim was when its delete was asked for.
type victimKind int

const (
	healthy victimKind = iota // only these lower the target
	failed
	fake        // the caller believes that it has no Node, and has drained nothing
	deallocated // no caller asked for the delete; the pool's options did
)

// victimState says whether the victim is still listed, and whether the capacity still counts it. In the two Overwritten states,
// the capacity still counts the victim but has been written since the delete, so a new VM may have taken the victim's place.
type victimState int

const (
	asked  victimState = iota + 1 // the backend has not answered
	queued                        // the backend has not been asked
	leaving
	leavingOverwritten
	leavingUncounted
	goneCounted
	goneOverwritten
	goneUncounted // nothing is left to wait for
)

// news is something that we learn about a victim.
type news int

const (
	deleteQueued news = iota
	deleteAccepted
	unlisted
	listedAgain // a list can leave an instance out by mistake
	capacityDropped
	capacityWritten
	kindsOfNews
)

// hear moves the victim to its next state. News that is not in the state's row changes nothing.
func (v *Victim) hear(n news) {
	transitions := [...][kindsOfNews]victimState{
		asked:              {deleteQueued: queued, deleteAccepted: leaving, unlisted: goneCounted},
		queued:             {deleteAccepted: leaving, unlisted: goneCounted},
		leaving:            {unlisted: goneCounted, capacityDropped: leavingUncounted, capacityWritten: leavingOverwritten},
		leavingOverwritten: {unlisted: goneOverwritten, capacityDropped: leavingUncounted},
		leavingUncounted:   {unlisted: goneUncounted},
		goneCounted:        {listedAgain: leaving, capacityDropped: goneUncounted, capacityWritten: goneOverwritten},
		goneOverwritten:    {listedAgain: leavingOverwritten, capacityDropped: goneUncounted},
		goneUncounted:      {listedAgain: leavingUncounted},
	}
	if next := transitions[v.state][n]; next != 0 {
		v.state = next
	}
}

// seen updates the victim according to whether a reading lists it.
func (v *Victim) seen(env pool.Env, listed bool) {
	switch {
	case listed:
		v.hear(listedAgain)
		v.goneAt = time.Time{}
	case !v.gone():
		v.hear(unlisted)
		v.goneAt = env.Now
	case env.Age(v.goneAt) > lagTime:
		v.hear(capacityDropped) // no capacity lags this long, so we must have missed the drop
	}
}

func anyVictim(*Victim) bool         { return true }
func sentVictim(v *Victim) bool      { return v.state != queued }
func (v *Victim) queued() bool       { return v.state == queued }
func (v *Victim) healthy() bool      { return v.kind == healthy }
func (v *Victim) acknowledged() bool { return v.state != asked }
func (v *Victim) gone() bool         { return v.state >= goneCounted }

// counted reports whether the delete was accepted or queued, and the capacity does not show it yet.
func (v *Victim) counted() bool {
	return v.state != asked && v.state != leavingUncounted && v.state != goneUncounted
}

// lagging reports whether the capacity counts a place that is surely empty.
func (v *Victim) lagging() bool { return v.state == goneCounted }

// storedVictim is a Victim in the stored format, which spells the kind and the state as flags.
type storedVictim struct {
	Name        string    `json:"name"`
	UID         string    `json:"uid,omitempty"`
	Node        string    `json:"node,omitempty"`
	Healthy     bool      `json:"healthy,omitempty"`
	Fake        bool      `json:"fake,omitempty"`
	Deallocated bool      `json:"deallocated,omitempty"`
	Idle        bool      `json:"idle,omitempty"`
	Queued      bool      `json:"queued,omitempty"`
	Uncounted   bool      `json:"reflected,omitempty"`
	Overwritten bool      `json:"overwritten,omitempty"`
	GoneAt      time.Time `json:"goneAt,omitzero"`
}

// MarshalJSON writes the stored format.
func (v Victim) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedVictim{
		Name: v.Name, UID: v.UID, Node: v.node, Healthy: v.kind == healthy, Fake: v.kind == fake, Deallocated: v.kind == deallocated, GoneAt: v.goneAt, Idle: v.drained, Queued: v.queued(),
		Uncounted: v.acknowledged() && !v.counted(), Overwritten: v.state == leavingOverwritten || v.state == goneOverwritten,
	})
}

// victim rebuilds the state by replaying the stored flags as news. Whether the delete was accepted is stored with its operation.
func (s storedVictim) victim(accepted bool) Victim {
	v := Victim{VM: pool.VM{Name: s.Name, UID: s.UID}, node: s.Node, drained: s.Idle, kind: failed, state: asked, goneAt: s.GoneAt}
	switch {
	case s.Healthy:
		v.kind = healthy
	case s.Fake:
		v.kind = fake
	case s.Deallocated:
		v.kind = deallocated
	}
	heard := [kindsOfNews]bool{deleteQueued: s.Queued, deleteAccepted: accepted && !s.Queued, unlisted: !s.GoneAt.IsZero(), capacityDropped: s.Uncounted, capacityWritten: s.Overwritten}
	for n := range kindsOfNews {
		if heard[n] {
			v.hear(n)
		}
	}
	return v
}
