package handlers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
)

// postponedError is a failure that is on record, so that the work will be tried again.
type postponedError struct{ error }

func (p postponedError) Unwrap() error { return p.error }

func postpone(err error) error {
	if err == nil {
		return nil
	}
	return postponedError{err}
}

// failures takes joined errors apart.
func failures(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	switch {
	case err == nil:
		return nil
	case !ok:
		return []error{err}
	}
	var all []error
	for _, one := range joined.Unwrap() {
		all = append(all, failures(one)...)
	}
	return all
}

func isPostponed(err error) bool {
	_, ok := errors.AsType[postponedError](err)
	return ok
}

// leavesWork reports whether anything in err would be lost unless the caller tried again.
func leavesWork(err error) bool {
	return len(slices.DeleteFunc(failures(err), isPostponed)) > 0
}

// unqueued logs the failures in err that will be tried again anyway, and returns the rest.
func (r *Reconciler) unqueued(ctx context.Context, err error) error {
	var rest []error
	for _, one := range failures(err) {
		if isPostponed(one) {
			r.deps.Log.LogAttrs(ctx, slog.LevelWarn, "postponed", slog.String("error", one.Error()), slog.String("kind", string(fault.Of(one).Kind)))
		} else {
			rest = append(rest, one)
		}
	}
	return errors.Join(rest...)
}

// inPool names the pool in each failure.
func inPool(id pool.ID, err error) error {
	all := failures(err)
	for n, one := range all {
		all[n] = fmt.Errorf("pool %s: %w", id, one)
	}
	return errors.Join(all...)
}
