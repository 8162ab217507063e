package owner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"golang.org/x/sync/errgroup"

	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/text"
)

// copiers is how many documents are copied at once.
const copiers = 16

// ErrNoLedger is the error of a move from a store that is empty or missing.
var ErrNoLedger = errors.New("there is no ledger")

// Place is a store and its path or URL. Name must contain no credential, because it is stored and printed.
type Place struct {
	ledger.Store
	Name string
}

// Move copies a ledger to a store that holds none, and returns how many documents it copied.
//
// At any moment, headcount accepts at most one of the two stores. A move that was interrupted can be run again.
// The old documents stay where they are, marked as stale.
func Move(ctx context.Context, from, to Place, claim Claim) (int, error) {
	if from.Name == to.Name {
		return 0, errors.New("the two stores are the same")
	}
	source, err := read(ctx, from)
	if err != nil {
		return 0, at(from, err)
	}
	documents, err := list(ctx, from)
	if err != nil {
		return 0, at(from, err)
	}
	if !source.stale(documents) {
		source.MovedTo = ""
	} else if source.MovedTo == to.Name {
		return 0, at(to, errors.Join(arrive(ctx, to), Check(ctx, to, claim)))
	}
	if err := source.check(claim); err != nil {
		return 0, at(from, err)
	}
	if len(documents) == 0 {
		return 0, at(from, ErrNoLedger)
	}
	if err := vacate(ctx, to, claim, record{Cluster: source.Cluster, ArrivingFrom: from.Name}); err != nil {
		return 0, at(to, err)
	}
	if err := copyAll(ctx, from, to, documents); err != nil {
		return 0, err
	}
	if after, err := list(ctx, from); err != nil {
		return 0, at(from, err)
	} else if !maps.Equal(documents, after) {
		return 0, at(from, errors.New("it changed meanwhile; stop every headcount that uses it, and move it again"))
	}
	if err := update(ctx, from, func(r *record) { r.MovedTo, r.Left = to.Name, digest(documents) }); err != nil {
		return 0, at(from, err)
	}
	return len(documents), at(to, arrive(ctx, to))
}

// vacate marks a store as the destination of a move, and deletes any documents that an earlier move left there.
func vacate(ctx context.Context, to Place, claim Claim, mark record) error {
	left, err := list(ctx, to)
	if err != nil {
		return err
	}
	var refusal error
	err = update(ctx, to, func(r *record) {
		refusal = cmp.Or(r.checkOwner(claim), r.checkOwner(Claim{mark.Cluster, claim.Succeeds}))
		if refusal == nil && len(left) > 0 && !r.stale(left) && r.ArrivingFrom == "" {
			refusal = fmt.Errorf("it holds a ledger of %s already; use an empty store", text.Count(len(left), "document"))
		}
		if refusal == nil {
			*r = mark
		}
	})
	if err = errors.Join(refusal, err); err != nil {
		return err
	}
	for name, version := range left {
		if err := to.Delete(ctx, name, version); err != nil {
			return err
		}
	}
	return nil
}

// copyAll copies bytes, so that it loses nothing of a document that this build cannot read.
func copyAll(ctx context.Context, from, to Place, documents map[string]string) error {
	copies, ctx := errgroup.WithContext(ctx)
	copies.SetLimit(copiers)
	for name := range documents {
		copies.Go(func() error {
			value, _, err := from.Get(ctx, name)
			if err != nil {
				return at(from, err)
			}
			_, err = to.Put(ctx, name, value, "")
			return at(to, err)
		})
	}
	return copies.Wait()
}

func arrive(ctx context.Context, to Place) error {
	return update(ctx, to, func(r *record) { r.ArrivingFrom = "" })
}

// list returns the versions of all documents but the owner's record.
func list(ctx context.Context, store ledger.Store) (map[string]string, error) {
	versions, err := store.List(ctx, "")
	delete(versions, key)
	return versions, err
}

// stale reports whether the documents are exactly those that a move left behind. If so, deleting them loses nothing.
func (r record) stale(documents map[string]string) bool {
	return r.MovedTo != "" && r.Left == digest(documents)
}

func digest(versions map[string]string) string {
	return text.Digest(fmt.Sprint(versions))
}

func at(place Place, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", place.Name, err)
}
