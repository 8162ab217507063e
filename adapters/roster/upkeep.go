package roster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/work"
)

// This file keeps the roster current: from the Nodes that events name, from our own writes, and from whole lists.

const (
	// Up to fewNames Nodes are read one by one, however small the cluster is.
	fewNames = 100
	// intentTime is the age at which another pass may delete an intent. It is longer than any pass takes.
	intentTime = 5 * time.Minute
)

// intent names the Nodes that a pass is writing. The agent does not report our own writes, so after a crash
// the intent is the only sign that these Nodes must be read again.
type intent struct {
	Names []string   `json:"names"`
	Timer pool.Timer `json:"timer"`
}

// Notify implements handlers.Cluster. It reads the Nodes that the events name, and stores the last heartbeat.
func (c *Cluster) Notify(ctx context.Context, triggers []events.Trigger) (handlers.Intake, error) {
	intake := handlers.Intake{Heartbeats: true, Unread: c.readNamed(ctx, triggers)}
	if intake.Unread != nil {
		if err := c.doubt(ctx); err != nil {
			return intake, err
		}
	}
	for _, t := range slices.Backward(triggers) {
		if t.Kind == events.Heartbeat {
			return intake, ledger.Amend(ctx, c.store, headKey, func(h *head) { h.hear(c.env(), t) })
		}
	}
	return intake, nil
}

func (c *Cluster) readNamed(ctx context.Context, triggers []events.Trigger) error {
	if !slices.ContainsFunc(triggers, func(t events.Trigger) bool { return t.Kind == events.Node }) {
		return nil
	}
	stored, err := c.cache.load(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, t := range triggers {
		// When the agent starts, it sends an event for every Node. The next sweep lists them all, so only the unknown ones are read now.
		if _, known := stored.shards[nodes.ShardOf(t.Node)].Nodes[t.Node]; t.Kind == events.Node && (!t.Listed || !known) {
			names = append(names, t.Node)
		}
	}
	return c.reread(ctx, stored, names)
}

// reread reads the named Nodes again, and stores them. An empty name stands for any Node, so it causes a list of all Nodes.
func (c *Cluster) reread(ctx context.Context, stored *snapshot, names []string) error {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) <= max(fewNames, stored.count()/4) && !slices.Contains(names, "") {
		lists, err := c.listEach(ctx, names)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(slices.Collect(maps.Values(lists)), stored.outruns) {
			return c.storeEach(ctx, lists)
		}
	}
	list, err := c.lister.ListNodes(ctx)
	if err != nil {
		return fmt.Errorf("reading the Nodes: %w", err)
	}
	return c.storeAll(ctx, stored, list, true)
}

// listEach reads each named Node. It stops at the first failure, because the other reads would only wait and fail in the same way.
func (c *Cluster) listEach(ctx context.Context, names []string) (map[string]nodes.List, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var mu sync.Mutex
	lists := map[string]nodes.List{}
	_ = work.Each(c.config.Workers, names, func(name string) error {
		list, err := c.lister.ListNode(ctx, name)
		if err != nil {
			stop(fmt.Errorf("reading a Node: %w", err))
		}
		mu.Lock()
		defer mu.Unlock()
		lists[name] = list
		return nil
	})
	return lists, context.Cause(ctx)
}

func (c *Cluster) storeEach(ctx context.Context, lists map[string]nodes.List) error {
	names := map[int][]string{}
	for name := range lists {
		names[nodes.ShardOf(name)] = append(names[nodes.ShardOf(name)], name)
	}
	return work.Each(c.config.Workers, slices.Sorted(maps.Keys(names)), func(n int) error {
		return ledger.Amend(ctx, c.store, shardKey(n), func(s *nodes.Shard) {
			for _, name := range names[n] {
				s.TakeOne(name, lists[name])
			}
		})
	})
}

// storeAll stores a list of all Nodes. The argument before is the roster as it was read before that list began. storeAll skips
// the shards that have not changed, unless renew is true. Then every shard gets the list's version, so that a slower pass
// cannot store an older Node in it.
func (c *Cluster) storeAll(ctx context.Context, before *snapshot, list nodes.List, renew bool) error {
	stored, err := c.cache.load(ctx)
	if err != nil {
		return err
	}
	restored := before.outruns(list)
	renew = renew || restored
	var parts [nodes.Shards][]*nodes.Node
	for _, node := range list.Nodes {
		n := nodes.ShardOf(node.Name)
		parts[n] = append(parts[n], node)
	}
	var due []int
	for n, part := range parts {
		if renew || !stored.shards[n].Shows(part) {
			due = append(due, n)
		}
	}
	err = work.Each(c.config.Workers, due, func(n int) error {
		return ledger.Amend(ctx, c.store, shardKey(n), func(s *nodes.Shard) {
			if restored {
				*s = nodes.Shard{}
			}
			s.TakeAll(parts[n], list.Version)
		})
	})
	if err != nil {
		return err
	}
	return ledger.Amend(ctx, c.store, headKey, func(h *head) {
		if list.Version < h.Version && !restored {
			return
		}
		if h.Version = list.Version; renew {
			h.Renewal = renewal{At: c.env().Now, Token: before.Token, Doubts: before.Doubts}
		}
	})
}

// doubt marks the roster as unusable, so that every read lists all Nodes until one such list succeeds.
// That way no change is lost, and a cluster that is down does not seem to be up.
func (c *Cluster) doubt(ctx context.Context) error {
	ctx, cancel := work.Lasting(ctx)
	defer cancel()
	return ledger.Amend(ctx, c.store, headKey, func(h *head) { h.Doubts++ })
}

// Batch implements handlers.Cluster. It stores an intent before the writes, and reads the Nodes again after them.
func (c *Cluster) Batch(ctx context.Context, names []string, write func()) error {
	doc, err := ledger.OpenOrZero[intent](ctx, c.store, intentPrefix+rand.Text())
	if err == nil {
		err = doc.Update(ctx, func(i *intent) { *i = intent{Names: names, Timer: pool.StartTimer(c.env().Now, intentTime)} })
	}
	if err != nil {
		return err
	}
	write()
	if err := c.followUp(ctx, doc.Value); err != nil {
		return err
	}
	return fault.Ignore(doc.Delete(ctx), fault.NotFound)
}

func (c *Cluster) followUp(ctx context.Context, i *intent) error {
	stored, err := c.cache.load(ctx)
	if err != nil {
		return err
	}
	return c.reread(ctx, stored, i.Names)
}

// followUpIntents reads the Nodes of each stored intent again, in case its pass has crashed. It keeps an intent for as long as
// that pass may still be writing.
func (c *Cluster) followUpIntents(ctx context.Context, keys []string) error {
	for _, key := range keys {
		doc, err := ledger.OpenOrZero[intent](ctx, c.store, key)
		if err == nil {
			over := doc.Value.Timer.Left(c.env().Now) == 0
			if err = c.followUp(ctx, doc.Value); err == nil && over {
				err = fault.Ignore(doc.Delete(ctx), fault.NotFound)
			}
		}
		if err != nil {
			return errors.Join(err, c.doubt(ctx))
		}
	}
	return nil
}
