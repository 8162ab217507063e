// Package fault makes and tests classified errors, so that callers can decide without knowing which system failed.
package fault

import (
	"errors"
	"fmt"
	"slices"

	"headcount.dev/headcount/api"
)

// The types are api's, so that outside programs can name them too.
type (
	// Kind says what an error means for the caller.
	Kind = api.ErrorKind
	// Error is an error with a kind.
	Error = api.Error
)

// The kinds of error, which package api explains.
const (
	Unavailable = api.Unavailable
	NotFound    = api.NotFound
	Conflict    = api.Conflict
	Throttled   = api.Throttled
	Rejected    = api.Rejected
	Refused     = api.Refused
	Disabled    = api.Disabled
	Invalid     = api.Invalid
	TooLarge    = api.TooLarge
)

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
	return api.KindOf(err) == kind
}

// Ignore returns nil for an error of the given kind, and any other error as it is.
func Ignore(err error, kind Kind) error {
	if Is(err, kind) {
		return nil
	}
	return err
}

// All reports whether the test holds for each of the errors that a non-nil err joins.
func All(err error, test func(error) bool) bool {
	return !slices.ContainsFunc(Split(err), func(one error) bool { return !test(one) })
}

// Split undoes errors.Join, at any depth.
func Split(err error) (parts []error) {
	joined, ok := errors.AsType[joinedError](err)
	if !ok {
		return []error{err}
	}
	for _, one := range joined.Unwrap() {
		parts = append(parts, Split(one)...)
	}
	return parts
}

type joinedError interface {
	error
	Unwrap() []error
}
