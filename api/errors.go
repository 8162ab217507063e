package api

import (
	"errors"
	"time"
)

// ErrorKind says what an error means for the caller.
type ErrorKind string

// The kinds of error. Only Unavailable leaves it open whether a write took effect.
const (
	Unavailable ErrorKind = "Unavailable" // no usable answer; any unclassified error counts as this
	NotFound    ErrorKind = "NotFound"    // The other system has answered that the thing does not exist.
	Conflict    ErrorKind = "Conflict"    // another writer came first
	Throttled   ErrorKind = "Throttled"   // come back after RetryAfter
	Rejected    ErrorKind = "Rejected"    // Azure or Kubernetes said no
	Refused     ErrorKind = "Refused"     // headcount itself said no
	Disabled    ErrorKind = "Disabled"    // the settings do not allow it
	Invalid     ErrorKind = "Invalid"     // the input makes no sense
	TooLarge    ErrorKind = "TooLarge"    // the input is past a stated limit
)

// Error is an error with a kind.
type Error struct {
	Kind       ErrorKind
	Code       string // the other system's own code, if it gave one
	Message    string
	RetryAfter time.Duration
	// DeniedByRBAC means that a Kubernetes API server knows the caller, and that the caller lacks a right.
	DeniedByRBAC bool
}

func (e *Error) Error() string {
	if e.Code == "" {
		return e.Message
	}
	return e.Code + ": " + e.Message
}

// KindOf returns the kind of any error from headcount, however it is wrapped. For nil it is empty.
func KindOf(err error) ErrorKind {
	if err == nil {
		return ""
	}
	if classified, ok := errors.AsType[*Error](err); ok {
		return classified.Kind
	}
	return Unavailable
}
