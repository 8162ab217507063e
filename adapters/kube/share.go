package kube

import (
	"context"

	"golang.org/x/sync/singleflight"

	"headcount.dev/headcount/internal/nodes"
)

// sharedList runs one list of all Nodes at a time, because each takes tens of megabytes. Callers that wait share the
// next list. They never share one that has begun, because it could lack a Node that existed when they asked.
type sharedList struct {
	running chan struct{} // It is full while a list runs.
	next    singleflight.Group
}

func newSharedList() *sharedList {
	return &sharedList{running: make(chan struct{}, 1)}
}

func (s *sharedList) get(ctx context.Context, list func(context.Context) (nodes.List, error)) (nodes.List, error) {
	if ctx.Err() != nil {
		return nodes.List{}, ctx.Err()
	}
	results := s.next.DoChan("", func() (any, error) {
		s.running <- struct{}{}
		defer func() { <-s.running }()
		s.next.Forget("")
		// The other callers still need the list if the first one gives up. Each page has its own time limit.
		return list(context.WithoutCancel(ctx))
	})
	select {
	case result := <-results:
		return result.Val.(nodes.List), result.Err
	case <-ctx.Done():
		return nodes.List{}, ctx.Err()
	}
}
