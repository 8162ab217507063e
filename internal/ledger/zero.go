package ledger

import (
	"context"

	"headcount.dev/headcount/internal/fault"
)

// ReadOrZero is Read for a value that counts as zero if it is missing or cannot be understood.
func ReadOrZero[T any](ctx context.Context, store Store, key string) (zero T, _ error) {
	value, err := Read[T](ctx, store, key)
	switch {
	case err == nil:
		return *value, nil
	case Unreadable(err):
		return zero, nil
	}
	return zero, fault.Ignore(err, fault.NotFound)
}

// OpenOrZero is Open for a value that starts as zero.
func OpenOrZero[T any](ctx context.Context, store Store, key string) (*Document[T], error) {
	return Open(ctx, store, key, func(bool) *T { return new(T) })
}

// Amend opens a value that starts as zero, and updates it.
func Amend[T any](ctx context.Context, store Store, key string, change func(*T)) error {
	doc, err := OpenOrZero[T](ctx, store, key)
	if err != nil {
		return err
	}
	return doc.Update(ctx, change)
}
