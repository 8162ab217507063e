package ledger

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// listingLife is how long a Listing trusts the versions in a list. It can miss another process's write for that long.
const listingLife = time.Second

// A Listing lists the store again only while that saves work. Otherwise a slow sweep would list all keys every second.
// Its repeated lists may return spareKeys keys in total, plus keysPerHit for each read that it has answered from the cache.
// After that, each read goes to the store.
const spareKeys, keysPerHit = 500, 5

// Listing is a Store for work that reads many keys, such as a sweep. It compares a Cache with one list of all versions,
// and makes no call for a key that has not changed.
type Listing struct {
	*Watched
	Versions map[string]string // of all keys, when the Listing began

	cache    *Cache
	mu       sync.Mutex
	latest   map[string]string
	listedAt time.Time
	relisted int // how many keys all lists after the first have returned
	hits     atomic.Int64
	err      error // once a list has failed, each read goes to the store
}

// Listing lists the whole store. The cache is the one that w reads through. If it is nil, each read goes to the store.
func (w *Watched) Listing(ctx context.Context, cache *Cache) (*Listing, error) {
	l := &Listing{Watched: w, cache: cache}
	err := l.list(ctx)
	l.Versions = l.latest
	return l, err
}

// Get implements Store.
func (l *Listing) Get(ctx context.Context, key string) ([]byte, string, error) {
	if l.cache == nil {
		return l.Watched.Get(ctx, key)
	}
	version, known := l.version(ctx, key)
	switch kept := l.cache.recall(key); {
	case !known || kept.version != version:
		return l.Watched.Get(ctx, key)
	case version == "":
		return nil, "", NotFound(key)
	default:
		l.hits.Add(1)
		return kept.value, version, nil
	}
}

// version returns a key's version in the latest list. It lists the store again if that list is too old.
func (l *Listing) version(ctx context.Context, key string) (version string, known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil && l.now().Sub(l.listedAt).Abs() > listingLife {
		if l.relisted > spareKeys+keysPerHit*int(l.hits.Load()) {
			return "", false
		}
		l.err = l.list(ctx)
		l.relisted += len(l.latest)
	}
	return l.latest[key], l.err == nil
}

func (l *Listing) list(ctx context.Context) error {
	versions, err := l.List(ctx, "")
	if err != nil {
		return fmt.Errorf("listing the ledger: %w", err)
	}
	l.latest, l.listedAt = versions, l.now()
	return nil
}

// direct returns the store behind a Listing, for a read that must see the latest write.
func direct(store Store) Store {
	if l, ok := store.(*Listing); ok {
		return l.Watched
	}
	return store
}
