package record

import (
	"encoding/json"
	"fmt"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

// maxOutbox has room for the phase changes of a whole scale set coming up. Beyond it, the oldest events are dropped.
const maxOutbox = 2500

// Outbox holds the outgoing events that have not been published yet.
type Outbox struct {
	Events  []api.Event `json:"outbox,omitempty"`
	Dropped int         `json:"dropped,omitempty"`  // how many a full outbox has lost
	Retry   pool.Timer  `json:"republish,omitzero"` // set while the topic is down
}

// IsZero lets an outbox that has been emptied be left out of the stored record.
func (o Outbox) IsZero() bool {
	return len(o.Events) == 0 && o.Dropped == 0 && o.Retry == pool.Timer{}
}

func (j *recorder) emit(kind api.EventKind, data any) {
	s, o := j.pool, &j.record.Outbox
	if !s.Publish {
		return
	}
	encoded, _ := json.Marshal(data) // strings and numbers always encode
	serial := s.Next(s.Now)
	o.Events = append(o.Events, api.Event{ID: fmt.Sprintf("%s/%s/%d", s.ID, s.Born, serial), Kind: kind, At: s.Now, Data: encoded})
	o.Dropped += max(0, len(o.Events)-maxOutbox)
	o.Events = seq.Last(o.Events, maxOutbox)
}

// Published takes the events that were sent out of the outbox. After a failure the next try backs off.
func (o *Outbox) Published(env pool.Env, events []api.Event, err error) {
	if len(events) == 0 && err == nil {
		return
	}
	sent := make(map[string]bool, len(events))
	for _, event := range events {
		sent[event.ID] = true
	}
	o.Events = seq.Filter(o.Events, func(e api.Event) bool { return !sent[e.ID] })
	o.Retry = afterTry(o.Retry, env, err)
}
