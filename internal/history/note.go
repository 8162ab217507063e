// Package history says what happened to each pool, and who did it. It does no I/O.
//
// Notes are only ever added. A decision leaves them in its pool's record. From there they move to Recent, then to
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

// Note is an entry of the history. A Note without a Kind is an event or one of our writes, which helps to explain an entry.
type Note struct {
	At     time.Time `json:"at"`
	Pool   pool.ID   `json:"pool"`
	Serial int64     `json:"serial,omitempty"`
	// Since is set for what took place at an unknown time up to At: a change that a reading found, or the end of a write.
	Since    time.Time `json:"since,omitzero"`
	AfterGap bool      `json:"afterGap,omitempty"` // there was no room for some of its pool's earlier notes

	Kind      api.HistoryKind   `json:"kind,omitempty"`
	Cause     string            `json:"cause,omitempty"` // a query writes the cause of a removal, a stop or a start
	Actor     api.Actor         `json:"actor,omitempty"`
	Guess     bool              `json:"guess,omitempty"`
	Evicted   bool              `json:"evicted,omitempty"` // a removal or a stop is, or may be, an eviction
	Sequel    bool              `json:"sequel,omitempty"`  // the target has dropped because of an earlier delete of ours
	Target    *api.TargetChange `json:"target,omitempty"`
	Instances []string          `json:"instances,omitempty"`
	More      int               `json:"more,omitempty"`  // how many instances are not named
	Nodes     map[string]string `json:"nodes,omitempty"` // by instance
	Changes   []api.ValueChange `json:"changes,omitempty"`

	Call      Call `json:"call,omitempty"`      // what a write was, or what an entry made us write
	Failed    bool `json:"failed,omitempty"`    // a write was not accepted, or an event says that its call failed
	Untracked bool `json:"untracked,omitempty"` // a write had nothing to poll, so it may have ended before Since
	// RunningAt is when a write that has not ended was last seen. Its note is made for one answer, and never stored.
	RunningAt time.Time `json:"-"`

	CorrelationID string `json:"correlationId,omitempty"`
	Operation     string `json:"operation,omitempty"` // only an event has one
}

// Call is a kind of write of ours.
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

// dropping leaves notes out by their index, and marks the gaps.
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

// Journal is the part of a pool's record where notes wait to be moved.
type Journal struct {
	Written int64  `json:"written,omitempty"` // how many it has ever had
	Waiting []Note `json:"waiting,omitempty"`
}

// Add gives each note a number, limits its size, and keeps it.
func (j *Journal) Add(notes ...Note) {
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

// Hear keeps events. They get no number, so that a repeated event is recognized as a copy.
func (j *Journal) Hear(events []Note) {
	room := maxEvents - seq.Count(j.Waiting, func(n Note) bool { return n.Operation != "" })
	j.Waiting = merge(j.Waiting, seq.Last(events, max(0, room)))
}

// Moved removes the notes that are now stored in the history.
func (j *Journal) Moved(notes []Note) {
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
