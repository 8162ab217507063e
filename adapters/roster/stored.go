package roster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/work"
)

// This file reads the roster. A snapshot has all of the shards, so the rules find the same Nodes there as in a whole list.

// The roster's keys.
const (
	prefix       = "nodes/"
	headKey      = prefix + "head"
	intentPrefix = prefix + "intents/"
)

func shardKey(n int) string { return fmt.Sprintf("%sshards/%02d", prefix, n) }

// readers is how many shards are fetched at once.
const readers = 16

// silenceTime is how long the agent may send no heartbeat before it counts as silent. That is three heartbeats.
const silenceTime = 90 * time.Second

// head is the stored document that says whether the shards are complete and current.
type head struct {
	Token    string    `json:"token,omitempty"` // from the agent's last heartbeat; it changes when the agent restarts or drops a change
	HeardAt  time.Time `json:"heardAt,omitzero"`
	CalledAt time.Time `json:"calledAt,omitzero"` // when a heartbeat last said that the autoscaler is calling
	Doubts   int       `json:"doubts,omitempty"`  // how often the API server could not be read
	Version  uint64    `json:"version"`           // the resourceVersion of the last list of all Nodes
	Renewal  renewal   `json:"renewal,omitzero"`

	AwaitedSince time.Time `json:"awaitedSince,omitzero"` // since when the agent has served an autoscaler that has never called
}

// renewal is the last whole list that was written to every shard, with the token and doubts from before it began.
type renewal struct {
	At     time.Time `json:"at"`
	Token  string    `json:"token,omitempty"`
	Doubts int       `json:"doubts,omitempty"`
}

func (h *head) agentSilent(env pool.Env) bool {
	return h.Token == "" || env.Age(h.HeardAt) > silenceTime
}

// hear records a heartbeat. After a silence, the same token does not prove that the roster has every change, because the
// agent may have sent some to a build that kept no roster. So the next sweep lists all Nodes again.
func (h *head) hear(env pool.Env, beat events.Trigger) {
	if h.agentSilent(env) {
		h.Renewal.Token, h.AwaitedSince = "", time.Time{}
	}
	h.Token, h.HeardAt = beat.Token, env.Now
	switch beat.Autoscaler {
	case events.Calling:
		h.CalledAt, h.AwaitedSince = env.Now, time.Time{}
	case events.NotCalling: // it may be calling another replica
		if h.CalledAt.IsZero() && h.AwaitedSince.IsZero() {
			h.AwaitedSince = env.Now
		}
	default:
		h.CalledAt, h.AwaitedSince = time.Time{}, time.Time{} // This agent serves no autoscaler.
	}
}

// snapshot is one read of the stored Nodes. Its shards are shared, and must not be changed.
type snapshot struct {
	head
	shards   [nodes.Shards]shard
	versions map[string]string // by key, as the store listed them
}

type shard struct {
	nodes.Shard
	index  nodes.Index
	newest uint64
}

// usable reports whether the roster can stand in for a whole list.
func (r *snapshot) usable() bool {
	return r.Version > 0 && r.Doubts == r.Renewal.Doubts && !slices.ContainsFunc(r.shards[:], func(s shard) bool { return s.Listed == 0 })
}

// dueRenewal reports whether the agent may have missed a change, or it is time for the full refresh.
func (r *snapshot) dueRenewal(env pool.Env, interval time.Duration) bool {
	return r.Token != r.Renewal.Token || env.Age(r.Renewal.At) >= interval
}

func (r *snapshot) snapshot() nodes.Snapshot {
	return nodes.Snapshot{Index: r.find, AsOf: r.asOf}
}

func (r *snapshot) find(term string) (found []*nodes.Node) {
	for n := range r.shards {
		found = append(found, r.shards[n].index(term)...)
	}
	return found
}

func (r *snapshot) asOf(name string) uint64 {
	if name == "" {
		return r.Version
	}
	return max(r.Version, r.shards[nodes.ShardOf(name)].AsOf(name))
}

func (r *snapshot) count() (count int) {
	for n := range r.shards {
		count += len(r.shards[n].Nodes)
	}
	return count
}

// outruns reports whether a list has a lower resourceVersion than this snapshot, although it began later. Then the cluster has
// been restored from a backup or replaced, and the roster's versions mean nothing.
func (r *snapshot) outruns(list nodes.List) bool {
	return list.Version < r.Version || slices.ContainsFunc(r.shards[:], func(s shard) bool { return list.Version < s.newest })
}

func (r *snapshot) intents() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.versions)), func(key string) bool { return !strings.HasPrefix(key, intentPrefix) })
}

// cache holds the last snapshot, so that the next load reads only the documents that have changed.
type cache struct {
	store ledger.Store
	turn  chan struct{} // a lock whose wait can be cancelled
	last  *snapshot
}

// load returns the roster as it is now. A document that is missing or unreadable leaves it unusable.
func (c *cache) load(ctx context.Context) (*snapshot, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for the roster: %w", ctx.Err())
	}
	next := *c.last
	if err := c.catchUp(ctx, &next); err != nil {
		return nil, fmt.Errorf("reading the roster: %w", err)
	}
	c.last = &next
	return &next, nil
}

func (c *cache) catchUp(ctx context.Context, r *snapshot) (err error) {
	known := r.versions
	if r.versions, err = c.store.List(ctx, prefix); err != nil {
		return err
	}
	if version := r.versions[headKey]; version != known[headKey] {
		if r.head, err = ledger.ReadOrZero[head](ctx, c.store, headKey); err != nil {
			return err
		}
		// The head says that the shards are current, which is true only of shards that are listed after it was read.
		if r.versions, err = c.store.List(ctx, prefix); err != nil {
			return err
		}
		r.versions[headKey] = version
	}
	var changed []int
	for n := range r.shards {
		if key := shardKey(n); r.versions[key] != known[key] {
			changed = append(changed, n)
		}
	}
	return work.Each(readers, changed, func(n int) error {
		stored, err := ledger.ReadOrZero[nodes.Shard](ctx, c.store, shardKey(n))
		r.shards[n] = shard{Shard: stored, index: stored.Index(), newest: stored.Newest()}
		return err
	})
}
