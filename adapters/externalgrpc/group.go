package externalgrpc

import (
	"context"
	"fmt"
	"time"

	"headcount.dev/headcount/adapters/externalgrpc/internal/protocol"
	"headcount.dev/headcount/internal/pool"
)

// group is a pool as the autoscaler is shown it. It is replaced, never changed.
type group struct {
	pool.View
	received time.Time
	version  int  // the cache's, when a write's view was taken in; 0 if it came with the whole ledger
	writing  turn // shared by all the views of one pool
	// abandoned holds the creation failures that the autoscaler has stopped waiting for.
	abandoned map[pool.Key]bool

	reply   *protocol.Group
	waiting bool // an instance was asked for and is not listed yet
}

// newGroup builds the group that follows previous, which may be nil.
func newGroup(view pool.View, now time.Time, previous *group) *group {
	g := &group{View: view, received: now, writing: newTurn(), abandoned: map[pool.Key]bool{}}
	if previous != nil {
		g.writing = previous.writing
	}
	g.reply = &protocol.Group{
		Id: string(view.ID), MinSize: int32(view.MinSize), MaxSize: int32(view.MaxSize),
		Debug: fmt.Sprintf("%s (%d:%d)", view.ID, view.MinSize, view.MaxSize),
	}
	for _, instance := range view.Instances {
		g.waiting = g.waiting || (instance.Placeholder && instance.Error == nil)
		if previous != nil && creationFailed(instance) && previous.abandoned[pool.KeyOf(instance.ProviderID)] {
			g.abandoned[pool.KeyOf(instance.ProviderID)] = true
		}
	}
	return g
}

// age is how long ago the pool was last read from its backend. The ledger's clock is never compared with ours.
func (g *group) age(now time.Time) time.Duration {
	return time.Duration(g.AgeSeconds)*time.Second + now.Sub(g.received)
}

func (g *group) target() int {
	return g.ExpectedNodes - len(g.abandoned)
}

func creationFailed(instance pool.InstanceView) bool {
	return instance.Phase == pool.Failed && instance.Error != nil
}

// turn is a lock that a caller can give up waiting for.
type turn chan struct{}

func newTurn() turn {
	return make(turn, 1)
}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) release() {
	<-t
}
