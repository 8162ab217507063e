package externalgrpc

import (
	"sync"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
)

// loop tells from the order of the autoscaler's calls whether it is judging which Nodes are ready.
//
// After a Refresh the autoscaler looks up every Node's group, asks for each group's size, and then judges readiness.
// Before it needs any other option, it asks for a size again or names an instance that has no Node.
type loop struct {
	mu        sync.Mutex
	refreshed bool             // no request since the Refresh has named a node; with --async-node-groups the autoscaler asks for sizes at this stage too
	sized     map[pool.ID]bool // the groups whose size it has asked for since then; nil once it has moved on
}

func (l *loop) begin() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refreshed, l.sized = true, nil
}

// named notes that a request names a node. A real Node never ends the readiness stage, because a drain
// from an earlier loop can finish, and name its Node, at any time.
func (l *loop) named(node api.NodeRef) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if node.Fake() {
		l.sized = nil
	} else if l.refreshed {
		l.sized = map[pool.ID]bool{}
	}
	l.refreshed = false
}

func (l *loop) askedSize(id pool.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sized[id] {
		l.sized = nil
	} else if l.sized != nil {
		l.sized[id] = true
	}
}

func (l *loop) judgingReadiness() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.sized) > 0
}
