package relay

import (
	"slices"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/pool"
)

// backlog holds the changes that are not delivered yet, and decides which of them go together. It does no I/O.
//
// Two passes over one pool at once would write the same Nodes twice. So a pool's new changes wait while a batch with
// only that pool is under way. They do not wait for a batch of several pools, which another pool may be slowing down.
// They go in a batch of their own instead.
type backlog struct {
	waits  map[events.Change]bool
	byPool map[pool.ID][]events.Change // changes that name no pool are under "", and never wait for a batch
	turns  []pool.ID                   // the keys of byPool, from the one that has waited longest

	own, shared      map[pool.ID]bool // the pools in the batches under way
	batches, sending int              // how many batches are under way, and how many changes they have
}

type batch struct {
	changes []events.Change
	pools   []pool.ID
}

func newBacklog() backlog {
	return backlog{waits: map[events.Change]bool{}, byPool: map[pool.ID][]events.Change{}, own: map[pool.ID]bool{}, shared: map[pool.ID]bool{}}
}

func (l *backlog) size() int {
	return len(l.waits) + l.sending
}

func (l *backlog) add(change events.Change) {
	if l.waits[change] {
		return
	}
	id := change.Trigger().Pool
	if l.byPool[id] == nil {
		l.turns = append(l.turns, id)
	}
	l.waits[change], l.byPool[id] = true, append(l.byPool[id], change)
}

// ready reports whether there is a batch to take.
func (l *backlog) ready() bool {
	return l.batches < maxDeliveries && slices.ContainsFunc(l.turns, func(id pool.ID) bool { return !l.own[id] })
}

// take begins a batch for the pool that has waited longest. It adds other pools only if they are in no batch that is under way.
func (l *backlog) take() (b batch) {
	for _, id := range l.turns {
		if l.own[id] || (l.shared[id] && len(b.pools) > 0) {
			continue
		}
		if l.move(id, &b); l.shared[id] || len(b.changes) == maxBatch {
			break
		}
	}
	last := b.pools[len(b.pools)-1]
	l.turns = slices.DeleteFunc(l.turns, func(id pool.ID) bool { return l.byPool[id] == nil || id == last })
	if l.byPool[last] != nil {
		l.turns = append(l.turns, last) // what did not fit
	}
	for _, id := range b.pools {
		if id != "" {
			l.underWay(b)[id] = true
		}
	}
	l.batches, l.sending = l.batches+1, l.sending+len(b.changes)
	return b
}

// move puts as many of a pool's changes in a batch as fit.
func (l *backlog) move(id pool.ID, b *batch) {
	changes := l.byPool[id]
	n := min(len(changes), maxBatch-len(b.changes))
	for _, change := range changes[:n] {
		delete(l.waits, change)
	}
	b.changes, b.pools = append(b.changes, changes[:n]...), append(b.pools, id)
	if l.byPool[id] = changes[n:]; n == len(changes) {
		delete(l.byPool, id)
	}
}

// finish ends a batch. Changes to be sent again go to the back, so that a batch that keeps failing holds up no other.
func (l *backlog) finish(b batch, again bool) {
	l.batches, l.sending = l.batches-1, l.sending-len(b.changes)
	for _, id := range b.pools {
		delete(l.underWay(b), id)
	}
	if again {
		for _, change := range b.changes {
			l.add(change)
		}
	}
}

func (l *backlog) underWay(b batch) map[pool.ID]bool {
	if len(b.pools) == 1 {
		return l.own
	}
	return l.shared
}
