package externalgrpc

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
)

// cache is what is known of the ledger and of the autoscaler's Nodes. It does no I/O.
type cache struct {
	mu      sync.Mutex
	groups  map[pool.ID]*group // only a refresh changes which pools are here
	index   index
	etag    string
	version int       // counts the writes
	heardAt time.Time // when the ledger last answered a refresh; zero until it has named its pools

	// The real Nodes shown to us in this loop and the one before, with their spelling of the providerID.
	shown, shownBefore map[pool.Key]string
}

// mark is the state of the cache when a refresh began.
type mark struct {
	etag    string
	version int
}

func (c *cache) mark() mark {
	c.mu.Lock()
	defer c.mu.Unlock()
	return mark{c.etag, c.version}
}

// takeOverview stores the ledger's answer to a refresh. It reports false if there is no pool
// to offer, and the reason is that the ledger has not read them all yet.
func (c *cache) takeOverview(began mark, overview api.Overview, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if unchanged := began.etag != "" && overview.ETag == began.etag; !unchanged {
		groups := c.merge(began, overview, now)
		if overview.Incomplete && len(groups) == 0 {
			c.groups, c.index, c.etag, c.heardAt = nil, index{}, "", time.Time{}
			return false
		}
		c.groups, c.index = groups, newIndex(groups)
		if c.version == began.version {
			c.etag = overview.ETag
		}
	}
	c.heardAt = now
	c.shown, c.shownBefore = make(map[pool.Key]string, len(c.shown)), c.shown
	return true
}

func (c *cache) merge(began mark, overview api.Overview, now time.Time) map[pool.ID]*group {
	groups := make(map[pool.ID]*group, len(overview.Pools))
	for id, known := range c.groups {
		if overview.MayLack(id) {
			groups[id] = known
		}
	}
	for _, view := range overview.Pools {
		switch known := c.groups[view.ID]; {
		case !view.Scalable:
			delete(groups, view.ID)
		case known != nil && known.version > began.version:
			groups[view.ID] = known // The pool was scaled during the refresh, so the overview may be older.
		default:
			groups[view.ID] = newGroup(view, now, known)
		}
	}
	return groups
}

// wrote records that a write may have changed the ledger, and stores the pool's new view if there is one.
func (c *cache) wrote(view *api.Pool, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version++
	c.etag = "" // The ETag no longer describes the cached pools.
	if view == nil || c.groups[view.ID] == nil {
		return
	}
	g := newGroup(*view, now, c.groups[view.ID])
	g.version = c.version
	c.groups[g.ID] = g
	c.index.add(g)
}

// abandon takes up to n more of a pool's creation failures out of its target, and says how many it took.
func (c *cache) abandon(id pool.ID, n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.groups[id]
	if known == nil {
		return 0
	}
	g := *known
	g.abandoned = known.abandoned.With(g.Pool, n)
	c.groups[id] = &g
	return len(g.abandoned) - len(known.abandoned)
}

func (c *cache) lastHeard() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.heardAt
}

func (c *cache) group(id pool.ID) *group {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.groups[id]
}

func (c *cache) all() []*group {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(maps.Values(c.groups), func(a, b *group) int { return cmp.Compare(a.ID, b.ID) })
}

// groupOf returns the node's group, or nil, and remembers a real Node of ours.
func (c *cache) groupOf(node api.NodeRef) *group {
	key := pool.KeyOf(node.ProviderID)
	c.mu.Lock()
	defer c.mu.Unlock()
	g := c.index.find(c.groups, node, key)
	if g != nil && isReal(node) && key != "" {
		c.shown[key] = node.ProviderID
	}
	return g
}

// spelling returns an instance's providerID as its Node has it, if the autoscaler has just shown us that Node.
func (c *cache) spelling(providerID string) (string, bool) {
	key := pool.KeyOf(providerID)
	c.mu.Lock()
	defer c.mu.Unlock()
	spelled := cmp.Or(c.shown[key], c.shownBefore[key])
	return spelled, spelled != ""
}

// isReal reports whether a node is a real Node. The autoscaler makes up a node for an instance without one, and names it after the instance.
func isReal(node api.NodeRef) bool {
	return !node.Fake() && node.Name != "" && node.Name != node.ProviderID
}
