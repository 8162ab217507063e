package ledger

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"headcount.dev/headcount/internal/fault"
)

const (
	// cacheBytes is the most that a Cache keeps. It is room for the records of about 100,000 instances.
	cacheBytes = 32 << 20
	// maxSuperseded is how many of a key's earlier versions a Cache remembers.
	maxSuperseded = 16
)

// Cache is a Store that avoids needless transfers to and from a remote one. It downloads no value that it already has, and
// uploads none that is sure to fail with a conflict. Each read still asks the remote store which version is current.
type Cache struct {
	store Store

	mu      sync.Mutex
	entries map[string]*entry
	size    int
}

// entry is what a Cache knows of one key. The Cache's mutex guards it.
type entry struct {
	item
	superseded []string // a version is never used twice, so a write based on one of these must fail
	turn       *semaphore.Weighted
	users      int // the calls that are under way
}

// NewCache wraps a store.
func NewCache(store Store) *Cache {
	return &Cache{store: store, entries: map[string]*entry{}}
}

// Get implements Store.
func (c *Cache) Get(ctx context.Context, key string) ([]byte, string, error) {
	now, err := c.call(ctx, key, false, func(known entry) (item, error) {
		value, version, err := c.store.GetChanged(ctx, key, known.version)
		if version == known.version {
			value = known.value
		}
		return item{value, version}, err
	})
	return now.value, now.version, err
}

// GetChanged implements Store.
func (c *Cache) GetChanged(ctx context.Context, key, _ string) ([]byte, string, error) {
	return c.Get(ctx, key)
}

// Put implements Store.
func (c *Cache) Put(ctx context.Context, key string, value []byte, version string) (string, error) {
	now, err := c.call(ctx, key, true, func(known entry) (item, error) {
		if slices.Contains(known.superseded, version) {
			return item{}, Conflict(key)
		}
		version, err := c.store.Put(ctx, key, value, version)
		return item{bytes.Clone(value), version}, err
	})
	return now.version, err
}

// Delete implements Store.
func (c *Cache) Delete(ctx context.Context, key, version string) error {
	_, err := c.call(ctx, key, true, func(entry) (item, error) { return item{}, c.store.Delete(ctx, key, version) })
	return err
}

// List implements Store. It drops the keys that others have deleted.
func (c *Cache) List(ctx context.Context, prefix string) (map[string]string, error) {
	versions, err := c.store.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.entries {
		if strings.HasPrefix(key, prefix) && versions[key] == "" {
			c.drop(key)
		}
	}
	return versions, nil
}

// call waits for the key's earlier writes, calls the remote store, and keeps what that turns out to have.
// Only a write keeps the turn during its call, so a read that hangs delays nobody.
func (c *Cache) call(ctx context.Context, key string, write bool, remote func(known entry) (item, error)) (item, error) {
	e := c.enter(key)
	defer c.leave(key, e)
	if err := e.turn.Acquire(ctx, 1); err != nil {
		return item{}, err
	}
	known := c.recall(key)
	if write {
		defer e.turn.Release(1)
	} else {
		e.turn.Release(1)
	}
	now, err := remote(known)
	if fault.Ignore(err, fault.NotFound) != nil {
		return item{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !write && e.version != known.version {
		return now, err // another call has finished meanwhile, and may know of a newer version
	}
	if known.version != "" && known.version != now.version {
		e.superseded = append(e.superseded[max(0, len(e.superseded)-maxSuperseded+1):], known.version)
	}
	c.size += len(now.value) - len(e.value)
	e.item = now
	return now, err
}

func (c *Cache) enter(key string) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[key] == nil {
		c.entries[key] = &entry{turn: semaphore.NewWeighted(1)}
	}
	c.entries[key].users++
	return c.entries[key]
}

func (c *Cache) leave(key string, e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.users--; e.version == "" {
		c.drop(key)
	}
	// Evict in the map's random order. A sweep reads the keys in a cycle, so with LRU eviction it would never hit the cache.
	for other := range c.entries {
		if c.size <= cacheBytes {
			break
		}
		c.drop(other)
	}
}

// drop forgets a key, unless a call is using it. The caller holds the mutex.
func (c *Cache) drop(key string) {
	if e := c.entries[key]; e.users == 0 {
		c.size -= len(e.value)
		delete(c.entries, key)
	}
}

// recall returns an entry without a version if the Cache does not have the key.
func (c *Cache) recall(key string) (known entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[key]; e != nil {
		known = *e
	}
	return known
}
