package pool

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// maxOutbox holds the phase changes of a full scale set coming up. Past it the oldest events are dropped.
const maxOutbox = 2500

// EventKind says what an outgoing event is about.
type EventKind string

// The kinds of outgoing event.
const (
	CapacityChanged EventKind = "capacity.changed"
	PhaseChanged    EventKind = "instance.phase-changed"
	InstanceFailed  EventKind = "instance.failed"
	OptionsChanged  EventKind = "options.changed"
	OptionInvalid   EventKind = "option.invalid"
	ScaleUpFailed   EventKind = "scale-up.failed"
)

// Event waits in the outbox. Its ID is fixed when it is stored, so a repeat is recognisable.
type Event struct {
	ID   string          `json:"id"`
	Kind EventKind       `json:"kind"`
	At   time.Time       `json:"at"`
	Data json.RawMessage `json:"data"`
}

// CapacityChange is the data of CapacityChanged.
type CapacityChange struct {
	Pool             ID     `json:"pool"`
	From             int    `json:"from"`
	To               int    `json:"to"`
	ObservedCapacity int    `json:"observedCapacity"`
	ExpectedNodes    int    `json:"expectedNodes"`
	Cause            string `json:"cause"`
}

// PhaseChange is the data of PhaseChanged and InstanceFailed.
type PhaseChange struct {
	Pool       ID       `json:"pool"`
	ProviderID string   `json:"providerID"`
	Node       string   `json:"node"`
	From       Phase    `json:"from"`
	To         Phase    `json:"to"`
	Error      *Failure `json:"error,omitempty"`
}

// OptionsChange is the data of OptionsChanged.
type OptionsChange struct {
	Pool ID                `json:"pool"`
	From map[string]string `json:"from"`
	To   map[string]string `json:"to"`
}

// InvalidOption is the data of OptionInvalid.
type InvalidOption struct {
	Pool ID `json:"pool"`
	OptionProblem
}

// ScaleUpFailure is the data of ScaleUpFailed.
type ScaleUpFailure struct {
	Pool  ID       `json:"pool"`
	Delta int      `json:"delta"`
	Error *Failure `json:"error"`
}

func (r *Record) emit(env Env, kind EventKind, data any) {
	if !env.Publish {
		return
	}
	encoded, _ := json.Marshal(data) // strings and numbers always encode
	serial := r.next(env)
	r.Outbox = append(r.Outbox, Event{ID: fmt.Sprintf("%s/%s/%d", r.ID, r.Born, serial), Kind: kind, At: env.Now, Data: encoded})
	r.Dropped += max(0, len(r.Outbox)-maxOutbox)
	r.Outbox = last(r.Outbox, maxOutbox)
}

// Published takes events out of the outbox.
func (r *Record) Published(events []Event) {
	sent := make(map[string]bool, len(events))
	for _, event := range events {
		sent[event.ID] = true
	}
	r.Outbox = slices.DeleteFunc(slices.Clone(r.Outbox), func(e Event) bool { return sent[e.ID] })
}
