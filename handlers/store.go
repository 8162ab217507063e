package handlers

import (
	"context"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/reason"
	"headcount.dev/headcount/internal/text"
)

// listing returns each key's version, and a base for one piece of work, which opens and reads
// through a ledger.Listing. So a warm process fetches only what has changed.
func (b *base) listing(ctx context.Context) (*base, map[string]string, error) {
	listing, err := b.store.Listing(ctx, b.deps.Cache)
	if err != nil {
		return nil, nil, err
	}
	through := *b
	through.deps.Store = listing
	return &through, listing.Versions, nil
}

// StoreTrouble says why this process cannot write to the store, or is nil. It makes no call.
func (r *Reconciler) StoreTrouble() error {
	return r.store.Trouble()
}

// ProbeStore finds out whether that trouble is over. Each sweep does too. With no trouble, it makes no call.
func (r *Reconciler) ProbeStore(ctx context.Context) {
	r.store.Probe(ctx)
}

// storeNotices has a notice while the store cannot be written.
func (b *base) storeNotices() []api.Notice {
	err := b.store.Trouble()
	if err == nil {
		return nil
	}
	return []api.Notice{{Kind: "Ledger", Name: "store", Reason: reason.StoreNotWritable, Topic: "writes",
		Message: "The store cannot be written, so headcount updates no record and scales nothing: " + text.Clip(err.Error(), 400)}}
}

// announceStore has nowhere to remember what it has said, so it says it at each sweep. A repeat makes no second Event.
func (r *Reconciler) announceStore(ctx context.Context) error {
	_, err := r.announce(ctx, r.storeNotices(), nil)
	return err
}
