// Package owner records which cluster a ledger belongs to, keeps other clusters out of it, and moves it between stores.
//
// A cluster that worked on another's ledger would find no Node for any VM, and would send the other's queued requests again.
package owner

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
)

// key is where the owner's record is stored.
const key = "owner"

// Cluster identifies a cluster. A field is empty if it is not known.
type Cluster struct {
	UID  string `json:"uid,omitempty"` // of the namespace kube-system, which lives as long as its cluster
	AKS  string `json:"aks,omitempty"` // the resource ID
	Name string `json:"name,omitempty"`
}

// marks returns the cluster's identifiers, the most reliable first.
func (c Cluster) marks() []string { return []string{c.UID, c.AKS, c.Name} }

// differs compares only the most reliable identifier that both clusters have, so that a cluster may be renamed.
func (c Cluster) differs(other Cluster) bool {
	for n, mark := range c.marks() {
		if theirs := other.marks()[n]; mark != "" && theirs != "" {
			return !strings.EqualFold(mark, theirs)
		}
	}
	return false
}

func (c Cluster) id() string { return cmp.Or(c.marks()...) }

// String names the cluster in a message.
func (c Cluster) String() string {
	if c.Name == "" || c.Name == c.id() {
		return fmt.Sprintf("%q", c.id())
	}
	return fmt.Sprintf("%q (%s)", c.Name, c.id())
}

// Claim is a cluster's request to use a ledger.
type Claim struct {
	Cluster
	Succeeds string // the ID of a cluster whose ledger it may take over
}

// Refusal says why a ledger may not be used, and what to do.
type Refusal struct {
	Cause, Fix string
}

func (r *Refusal) Error() string { return r.Cause + "; " + r.Fix }

// record says who owns a ledger and whether it has moved. A ledger without one belongs to the first cluster that claims
// it.
type record struct {
	Cluster      Cluster `json:"cluster"`
	ArrivingFrom string  `json:"arrivingFrom,omitempty"` // the source of an unfinished move into this store
	MovedTo      string  `json:"movedTo,omitempty"`      // where the ledger has moved to; this store has only a stale copy
	Left         string  `json:"left,omitempty"`         // a digest of that copy; it stops matching if an old build, which ignores this record, writes there
}

func read(ctx context.Context, store ledger.Store) (record, error) {
	stored, err := ledger.Read[record](ctx, store, key)
	if stored == nil {
		return record{}, fault.Ignore(err, fault.NotFound)
	}
	return *stored, nil
}

func open(ctx context.Context, store ledger.Store) (*ledger.Document[record], error) {
	return ledger.OpenOrZero[record](ctx, store, key)
}

func update(ctx context.Context, store ledger.Store, change func(*record)) error {
	doc, err := open(ctx, store)
	if err != nil {
		return err
	}
	return doc.Update(ctx, change)
}

func (r record) checkOwner(claim Claim) error {
	if !r.Cluster.differs(claim.Cluster) || strings.EqualFold(claim.Succeeds, r.Cluster.id()) {
		return nil
	}
	return &Refusal{
		Cause: fmt.Sprintf("the ledger belongs to the cluster %s, and this is %s", r.Cluster, claim.Cluster),
		Fix:   "give each cluster a store of its own or, if this cluster replaces that one, set HEADCOUNT_FORMER_CLUSTER=" + r.Cluster.id(),
	}
}

func (r record) check(claim Claim) error {
	switch err := r.checkOwner(claim); {
	case err != nil:
		return err
	case r.MovedTo != "":
		return &Refusal{"the ledger has moved to " + r.MovedTo, "use that store, bring the ledger back with headcount move-ledger or, to start anew, empty this store"}
	case r.ArrivingFrom != "":
		return &Refusal{"the ledger's move from " + r.ArrivingFrom + " has not ended", "run headcount move-ledger again or, to start without the old ledger, empty this store"}
	}
	return nil
}

// taken returns the owner after a claim that check has allowed. It keeps any stored identifier that the claim lacks.
func (r record) taken(claim Claim) Cluster {
	if r.Cluster.differs(claim.Cluster) {
		return claim.Cluster
	}
	return Cluster{cmp.Or(claim.UID, r.Cluster.UID), cmp.Or(claim.AKS, r.Cluster.AKS), cmp.Or(claim.Name, r.Cluster.Name)}
}

// Check fails with a *Refusal if the cluster may not use the ledger. It writes nothing.
func Check(ctx context.Context, store ledger.Store, claim Claim) error {
	stored, err := read(ctx, store)
	if err != nil {
		return err
	}
	return stored.check(claim)
}
