// Package history says what happened to each pool, and who did it. It does no I/O.
//
// The history is append-only. A pass first stores its notes in its pool's record. From there they move to Recent, then to
// the Log, and then to a Page. A query joins them into entries, so it does not matter whether a change or its event
// came first, or whether a crash left a note in two places.
package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/text"
)

const (
	maxWaiting = 300
	// maxEvents bounds the writes that a burst of events adds while a read is waiting.
	maxEvents    = 20
	maxInstances = 100
	maxCause     = 800
	shownNames   = 10
)

// ActorHeader has the value "autoscaler" in the requests that the agent makes on the autoscaler's behalf.
const ActorHeader = "Headcount-Actor"

// Note is one stored item of the history. A Note with a Kind becomes an entry that users see. A Note without a Kind is an
// incoming event or one of our writes, and only helps to explain an entry.
type Note struct {
	At     time.Time `json:"at"`
	Pool   pool.ID   `json:"pool"`
	Serial int64     `json:"serial,omitempty"`
	// Since is set if the exact time is unknown and lies between Since and At, as for a change that a reading found, or the
	// end of a write.
	Since    time.Time `json:"since,omitzero"`
	AfterGap bool      `json:"afterGap,omitempty"` // some of its pool's earlier notes were dropped for lack of room

	Kind       api.HistoryKind   `json:"kind,omitempty"`
	Cause      string            `json:"cause,omitempty"` // for a removal, a stop or a start, the query fills this in
	Actor      api.Actor         `json:"actor,omitempty"`
	Guess      bool              `json:"guess,omitempty"`
	Evicted    bool              `json:"evicted,omitempty"` // a removal or a stop is, or may be, an eviction
	LateTarget bool              `json:"sequel,omitempty"`  // the target has dropped because of an earlier delete of ours
	Target     *api.TargetChange `json:"target,omitempty"`
	Instances  []string          `json:"instances,omitempty"`
	More       int               `json:"more,omitempty"`  // how many instances are not named
	Nodes      map[string]string `json:"nodes,omitempty"` // by instance
	Changes    []api.ValueChange `json:"changes,omitempty"`

	Call      Call `json:"call,omitempty"`      // the kind of this write, or of the write that this entry led to
	Failed    bool `json:"failed,omitempty"`    // a write was not accepted, or an event says that its call failed
	Untracked bool `json:"untracked,omitempty"` // a write had no operation to poll, so it may have ended before Since
	// RunningAt is when a write that is still running was last seen. The note of such a write is made for each query, and is
	// never stored.
	RunningAt time.Time `json:"-"`

	CorrelationID string `json:"correlationId,omitempty"`
	Operation     string `json:"operation,omitempty"` // Azure's name for the operation; set only for an event
}

// Call says which kind of write headcount made.
type Call string

// The calls.
const (
	Resize Call = "resize"
	Delete Call = "delete"
)

// key is equal for the copies of one note.
type key struct {
	pool       pool.ID
	at, serial int64
	event      string
}

func (n Note) key() key {
	k := key{pool: n.Pool, at: n.At.UnixNano(), serial: n.Serial}
	if n.Operation != "" {
		k.event = n.CorrelationID + n.Operation + strings.Join(n.Instances, ",")
	}
	return k
}

// merge adds the notes that are not there yet.
func merge(notes, more []Note) []Note {
	known := keysOf(notes)
	for _, note := range more {
		if k := note.key(); !known[k] {
			notes, known[k] = append(notes, note), true
		}
	}
	return notes
}

func without(notes, gone []Note) []Note {
	keys := keysOf(gone)
	return seq.Filter(notes, func(n Note) bool { return !keys[n.key()] })
}

// dropping returns the notes without those whose index drop accepts. It sets AfterGap on the same pool's next note.
func dropping(notes []Note, drop func(n int) bool) (kept []Note) {
	gaps := map[pool.ID]bool{}
	for n, note := range notes {
		note.AfterGap = note.AfterGap || gaps[note.Pool]
		if gaps[note.Pool] = drop(n); !gaps[note.Pool] {
			kept = append(kept, note)
		}
	}
	return kept
}

func keysOf(notes []Note) map[key]bool {
	keys := make(map[key]bool, len(notes))
	for _, note := range notes {
		keys[note.key()] = true
	}
	return keys
}

// Pending is the part of a pool's record where notes wait to be moved.
type Pending struct {
	Written int64  `json:"written,omitempty"` // how many notes Add has ever numbered
	Waiting []Note `json:"waiting,omitempty"`
}

// Add gives each note a number, limits its size, and keeps it.
func (j *Pending) Add(notes ...Note) {
	for _, note := range notes {
		j.Written++
		note.Serial, note.Cause = j.Written, text.Clip(note.Cause, maxCause)
		if over := len(note.Instances) - maxInstances; over > 0 {
			for _, name := range note.Instances[maxInstances:] {
				delete(note.Nodes, name)
			}
			note.Instances, note.More = slices.Clone(note.Instances[:maxInstances]), over
		}
		j.Waiting = append(j.Waiting, note)
	}
	j.Waiting = dropping(j.Waiting, func(n int) bool { return n < len(j.Waiting)-maxWaiting })
}

// AddEvents stores incoming events. They get no serial number, so that a repeated event is recognized as a copy.
func (j *Pending) AddEvents(events []Note) {
	room := maxEvents - seq.Count(j.Waiting, func(n Note) bool { return n.Operation != "" })
	j.Waiting = merge(j.Waiting, seq.Last(events, max(0, room)))
}

// Moved removes the notes that are now stored in the history.
func (j *Pending) Moved(notes []Note) {
	if len(notes) > 0 {
		j.Waiting = without(j.Waiting, notes)
	}
}

// Names lists instances for a message. More counts those that have no name in the list.
func Names(instances []string, more int) string {
	return list("instance", instances, more)
}

func list(noun string, names []string, more int) string {
	shown := names[:min(len(names), shownNames)]
	switch more += len(names) - len(shown); {
	case more > 0:
		return fmt.Sprintf("%ss %s and %d more", noun, strings.Join(shown, ", "), more)
	case len(shown) == 1:
		return noun + " " + shown[0]
	}
	return noun + "s " + strings.Join(shown, ", ")
}
