package handlers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
)

// stuckTime is how long a Node may keep the uninitialized taint before it is reported.
const stuckTime = 5 * time.Minute

// initializeNodes serves the Nodes that have the uninitialized taint. Without one it costs nothing.
func (r *Reconciler) initializeNodes(ctx context.Context, p *pass) (findings, error) {
	census, err := p.census(ctx, false)
	if err != nil {
		return findings{}, err
	}
	nodes := slices.SortedFunc(slices.Values(census.Index(pool.UninitializedNodes)), func(a, b *pool.Node) int { return strings.Compare(a.Name, b.Name) })
	var records []*pool.Record
	if r.config.InitializeNodes && len(nodes) > 0 {
		if records, err = r.recordsFor(ctx, p, nodes); err != nil {
			return findings{}, err
		}
	}
	var found findings
	for _, node := range nodes {
		why := "nothing has initialized it, and HEADCOUNT_INITIALIZE_NODES is off"
		if r.config.InitializeNodes {
			err := r.initialize(ctx, node, records)
			if err == nil {
				continue
			}
			r.deps.Log.LogAttrs(ctx, slog.LevelWarn, "not initialized", slog.String("node", node.Name), slog.String("error", err.Error()))
			// A passing fault's words change from try to try, and each wording would be a new Event.
			found.again, why = true, "looking up its instance or writing to it keeps failing; the log says how"
			if fault.Is(err, fault.Refused) {
				why = err.Error()
			}
		}
		if r.env().Now.Sub(node.Created) >= stuckTime {
			found.notices = append(found.notices, pool.Notice{Kind: "Node", Name: node.Name, Reason: "NodeUninitialized", Message: "it still has the uninitialized taint: " + why})
		}
	}
	return found, nil
}

// recordsFor returns the records, after reading again the pools that may hold a Node which none lists.
func (r *Reconciler) recordsFor(ctx context.Context, p *pass, nodes []*pool.Node) ([]*pool.Record, error) {
	records, err := r.readRecords(ctx)
	if err != nil {
		return nil, err
	}
	unmatched := slices.DeleteFunc(slices.Clone(nodes), func(node *pool.Node) bool {
		return slices.ContainsFunc(records, func(rec *pool.Record) bool { return len(rec.Candidates(node)) > 0 })
	})
	for n, rec := range records {
		if !slices.ContainsFunc(unmatched, rec.MayHold) {
			continue
		}
		doc, err := r.openRecord(ctx, rec.ID)
		if err == nil {
			err = r.unqueued(ctx, r.reconcile(ctx, p, doc, prompt{read: true}))
		}
		if err != nil {
			return nil, err
		}
		records[n] = doc.Value
	}
	return records, nil
}

func (r *Reconciler) initialize(ctx context.Context, node *pool.Node, records []*pool.Record) error {
	var owner *pool.Record
	var matches []string
	for _, rec := range records {
		for _, instance := range rec.Candidates(node) {
			// One machine can be listed twice: as a Flexible set's VM, and as a Machine.
			if !slices.ContainsFunc(matches, func(id string) bool { return pool.KeyOf(id) == pool.KeyOf(instance.ProviderID) }) {
				owner, matches = rec, append(matches, instance.ProviderID)
			}
		}
	}
	switch {
	case len(matches) == 0:
		return fault.New(fault.Refused, "no pool lists an instance with its providerID or name")
	case len(matches) > 1:
		return fault.New(fault.Refused, "its name fits more than one instance: %s", strings.Join(matches, ", "))
	}
	if err := owner.Schedule.Hold.Throttle(r.env().Now); err != nil {
		return err
	}
	identity, err := r.deps.VMs.Identify(ctx, matches[0])
	if err != nil {
		return errors.Join(fmt.Errorf("looking up its instance: %w", err), r.hold(ctx, owner, err))
	}
	if identity, err = identity.For(node); err != nil {
		return err
	}
	change := Change{Action: Initialize, Node: node.Name, Pool: owner.ID, Set: map[string]string{
		"providerID": identity.ProviderID, "instanceType": identity.Size, "region": identity.Region, "zone": identity.Zone,
		"addresses": strings.Trim(fmt.Sprint(identity.IPs), "[]"),
	}}
	return fault.Ignore(r.write(ctx, change, func() error { return r.deps.Cluster.Initialize(ctx, node, identity) }), fault.NotFound)
}

// hold keeps the Retry-After of a throttled look-up, for this pass's other Nodes and for later passes.
func (r *Reconciler) hold(ctx context.Context, rec *pool.Record, cause error) error {
	if !fault.Is(cause, fault.Throttled) {
		return nil
	}
	rec.Schedule.Throttle(r.env().Now, cause)
	doc, err := r.openRecord(ctx, rec.ID)
	if err != nil || !doc.Exists() {
		return err
	}
	return r.update(ctx, doc, func(rec *pool.Record, env pool.Env) { rec.Schedule.Throttle(env.Now, cause) })
}
