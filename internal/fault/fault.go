// Package fault classifies errors, so that callers can decide without knowing which system failed.
package fault

import (
	"errors"
	"fmt"
	"time"
)

// Kind says what an error means for the caller.
type Kind string

// The kinds of error. Only Unavailable leaves it open whether a write took effect.
const (
	Unavailable Kind = "Unavailable" // no usable answer; any unclassified error counts as this
	NotFound    Kind = "NotFound"    // confirmed absence
	Conflict    Kind = "Conflict"    // another writer came first
	Throttled   Kind = "Throttled"   // come back after RetryAfter
	Rejected    Kind = "Rejected"    // the other system said no
	Refused     Kind = "Refused"     // one of our guards said no
	Disabled    Kind = "Disabled"    // the settings do not allow it
	Invalid     Kind = "Invalid"     // the input makes no sense
	TooLarge    Kind = "TooLarge"    // the input is past a stated limit
)

// Error is a classified error.
type Error struct {
	Kind       Kind
	Code       string // the other system's own code, if it gave one
	Message    string
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	if e.Code == "" {
		return e.Message
	}
	return e.Code + ": " + e.Message
}

// New returns an error of the given kind.
func New(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Of returns the classification of a non-nil error.
func Of(err error) *Error {
	if classified, ok := errors.AsType[*Error](err); ok {
		return classified
	}
	return &Error{Kind: Unavailable, Message: err.Error()}
}

// Is reports whether err is an error of the given kind.
func Is(err error, kind Kind) bool {
	return err != nil && Of(err).Kind == kind
}

// Ignore returns nil for an error of the given kind, and any other error as it is.
func Ignore(err error, kind Kind) error {
	if Is(err, kind) {
		return nil
	}
	return err
}
