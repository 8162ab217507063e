package pool

import (
	"time"

	"headcount.dev/headcount/api"
)

// Operation is one of our writes to a backend, from the moment that we decide on it until it is settled.
type Operation struct {
	ID      int64     `json:"id"`
	Stage   api.Stage `json:"stage"`
	At      time.Time `json:"at"`               // when it reached this stage
	Token   string    `json:"token,omitempty"`  // for polling; without one, readings settle it
	Outcome Outcome   `json:"outcome,omitzero"` // kept here until a reading shows its effects
	Actor   api.Actor `json:"actor,omitempty"`  // who asked for the write; cleared once the backend accepts it

	// Package pace sets these two.
	Poll      Timer `json:"poll,omitzero"`       // runs until the next poll
	Throttled bool  `json:"throttled,omitempty"` // Poll is a Retry-After, so an event must not cut it short
}

// Status is how far a long operation has come.
type Status string

// The statuses of a long operation.
const (
	InProgress Status = ""
	Succeeded  Status = "Succeeded"
	Aborted    Status = "Aborted"   // it failed
	Superseded Status = "Displaced" // a later operation took its place
	Forgotten  Status = "Forgotten" // the backend will not say; readings must settle it
)

// Outcome is how a long operation ended, if it has.
type Outcome struct {
	Status  Status       `json:"status,omitempty"`
	Failure *api.Failure `json:"failure,omitempty"`
}

// Progress is a backend's answer about a long operation.
type Progress struct {
	Status     Status
	Failure    *api.Failure
	RetryAfter time.Duration
	Throttled  bool // the poll itself was throttled, so RetryAfter must be obeyed
}

// Acceptance is a backend's answer to a write that it has accepted.
type Acceptance struct {
	Token     string // to poll the operation with; empty if there is nothing to poll
	ETag      string // the set's ETag after the write, if the backend returns it
	Remaining *int   // how many more such writes the rate limit allows, if the reply said; also set with an error
}
