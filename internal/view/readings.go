package view

import (
	"strconv"
	"time"

	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/reason"
	"headcount.dev/headcount/internal/text"
)

// rebuiltWarningTime is how long a pool reports that its record was rebuilt.
const rebuiltWarningTime = 24 * time.Hour

// reads lists the reads of the backend and of the cluster that have failed.
func (l *list) reads() {
	switch r := l.r; {
	case r.Schedule.Fault == "":
	case r.Unread():
		l.add(reason.NotRead, "", "headcount has not been able to read the pool yet: %s", r.Schedule.Fault)
	case l.s.Visible():
		l.add(reason.ReadFailed, "", "The last read of the pool failed, so this is its last good record: %s", r.Schedule.Fault)
	}
	if l.s.Nodes.Unread && l.s.Visible() {
		l.add(reason.NodesNotRead, "", "The cluster could not be read. Until it can, the Nodes are shown as they were last seen, and no instance is reported to the autoscaler as a creation error.")
	}
}

// sizes lists the sizes that contradict each other or the pool's maximum.
func (l *list) sizes() {
	if why := l.s.Disagreement(); why != "" && l.s.Visible() {
		l.add(reason.CapacityMismatch, "", "%s", why)
	}
	for _, i := range l.s.Increases {
		if i.Despite != "" {
			l.add(reason.CapacityMismatch, "increase", "The increase to %d went by the list of instances, because %s", i.To, i.Despite)
		}
	}
	if bounds, err := pool.BoundsOf(l.s.Policy, l.s.Set); err == nil && l.s.Live() > bounds.Max && l.s.NoShrink == "" {
		l.add(reason.AboveMaximum, "", "The pool has %s, which is above its maximum of %d. Raise the maximum, or let the pool shrink.", text.Count(l.s.Live(), "instance"), bounds.Max)
	}
}

// template lists what is wrong with the Node template, which the autoscaler needs to scale a pool from zero.
func (l *list) template() {
	t := l.r.Template.Base
	if t == nil {
		return
	}
	if t.Error != "" {
		l.add(reason.NoTemplate, "", "The pool cannot scale from zero: %s", t.Error)
	}
	for n, warning := range t.Warnings {
		l.add(reason.TemplateWarning, strconv.Itoa(n), "%s", warning)
	}
}

// ledger lists what the pool's record has lost.
func (l *list) ledger() {
	r := l.r
	if !r.RebuiltAt.IsZero() && l.s.Age(r.RebuiltAt) <= rebuiltWarningTime {
		l.add(reason.RecordRebuilt, "", "The pool's record was corrupt, so headcount set it aside and rebuilt it at %s.", r.RebuiltAt.UTC().Format(time.RFC3339))
	}
	if r.Outbox.Dropped > 0 && len(r.Outbox.Events) > 0 {
		l.add(reason.OutboxOverflowed, "", "The pool's outbox overflowed, so headcount dropped %s. Check that it can publish to the Event Grid topic.", text.Count(r.Outbox.Dropped, "event"))
	}
}
