package kube

import (
	"hash/maphash"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"headcount.dev/headcount/internal/nodes"
)

// cachedNode is what the informer stores instead of a whole Node.
type cachedNode struct {
	metav1.TypeMeta
	*nodes.Node
	// These are the times of the last writes by our two field managers. The agent watches Nodes that the
	// Functions app writes, so it can recognize headcount's own writes only by these times.
	applied, patched int64
	listed           bool     // It came from a list, so it may differ from its last version by many writes.
	terms            []uint64 // These are the hashes of its index terms. Without them, find never returns the Node.
}

func (n *cachedNode) DeepCopyObject() runtime.Object { return new(*n) }

func (n *cachedNode) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Name: n.Name, ResourceVersion: n.ResourceVersion}
}

func (c *nodeCache) slim(node *corev1.Node, listed bool) *cachedNode {
	n := &cachedNode{Node: Slim(node), listed: listed}
	for _, term := range n.IndexTerms() {
		n.terms = append(n.terms, maphash.String(c.seed, term))
	}
	for _, entry := range node.ManagedFields {
		switch {
		case entry.Time == nil || entry.Subresource != "":
		case isApplier(entry):
			n.applied = entry.Time.Unix()
		case entry.Manager == patchManager:
			n.patched = entry.Time.Unix()
		}
	}
	return n
}

// The informer's index spends about 400 bytes on each distinct value, and most index terms belong to a single Node.
// So the index groups the terms into buckets by their hash, and find picks the right Nodes out of a bucket.
const (
	bucketIndex = "bucket"
	buckets     = 4096
)

func bucketOf(term uint64) string { return strconv.FormatUint(term%buckets, 36) }

func byBucket() cache.Indexers {
	return cache.Indexers{bucketIndex: func(object any) (all []string, _ error) {
		for _, term := range object.(*cachedNode).terms {
			all = append(all, bucketOf(term))
		}
		return all, nil
	}}
}

// nodeCache shows the informer's Nodes, and over them the results of our writes that the informer has not seen yet.
// client-go's MutationCache has the same purpose, but it keeps only 100 writes and cannot hide a deleted object.
type nodeCache struct {
	seed maphash.Seed

	mu       sync.RWMutex
	informed cache.Indexer
	written  cache.ThreadSafeStore
	version  uint64 // The informer has every change up to this resourceVersion. It is 0 before the first list.
}

func newNodeCache() *nodeCache {
	return &nodeCache{seed: maphash.MakeSeed(), written: cache.NewThreadSafeStore(byBucket(), cache.Indices{})}
}

// find is a nodes.Index.
func (c *nodeCache) find(term string) (found []*nodes.Node) {
	hash := maphash.String(c.seed, term)
	c.mu.RLock()
	defer c.mu.RUnlock()
	informed, _ := c.informed.ByIndex(bucketIndex, bucketOf(hash)) // ByIndex fails only for an unknown index.
	written, _ := c.written.ByIndex(bucketIndex, bucketOf(hash))
	for i, object := range append(informed, written...) {
		if n := object.(*cachedNode); slices.Contains(n.terms, hash) && (i >= len(informed) || c.writtenVersion(n.Name) == 0) {
			found = append(found, n.Node)
		}
	}
	return found
}

// asOf returns the resourceVersion up to which the cache knows the named Node.
func (c *nodeCache) asOf(name string) uint64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return max(c.version, c.writtenVersion(name))
}

func (c *nodeCache) writtenVersion(name string) uint64 {
	if object, ok := c.written.Get(name); ok {
		return nodes.Version(object.(*cachedNode).ResourceVersion)
	}
	return 0
}

// advance notes that the informer has stored a watch event, or the end of a list.
func (c *nodeCache) advance(n *cachedNode) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch c.version = nodes.Version(n.ResourceVersion); {
	case n.Name == endOfList:
		// All writes go, because a cluster that was restored from a backup may never reach their versions.
		c.written.Replace(map[string]any{}, "")
	case c.writtenVersion(n.Name) <= c.version:
		c.written.Delete(n.Name)
	}
}

// wrote adds the result of one of our writes, unless the cache already has something newer.
func (c *nodeCache) wrote(n *cachedNode) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.version > 0 && nodes.Version(n.ResourceVersion) > max(c.version, c.writtenVersion(n.Name)) {
		c.written.Update(n.Name, n)
	}
}

// deleted hides a Node that we have deleted at this version, unless the cache already has something newer.
func (c *nodeCache) deleted(node *nodes.Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	object, ok := c.written.Get(node.Name)
	if !ok && c.informed != nil {
		object, ok, _ = c.informed.GetByKey(node.Name)
	}
	if version := nodes.Version(node.ResourceVersion); ok && nodes.Version(object.(*cachedNode).ResourceVersion) <= version {
		c.written.Update(node.Name, &cachedNode{Node: &nodes.Node{Name: node.Name, ResourceVersion: strconv.FormatUint(version+1, 10)}})
	}
}
