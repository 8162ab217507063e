package view

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/reason"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/size"
)

const (
	// queuedWarningTime is how long a request may be queued before that is a problem.
	queuedWarningTime = time.Minute
	// droppedWarningTime is how long a pool reports that a queued delete was dropped.
	droppedWarningTime = 15 * time.Minute
)

// holds lists the problems that keep a pool as it is, including those of a pool that headcount does not scale.
func (l *list) holds() {
	bounds, _ := l.r.Scalable(l.env.Policy)
	l.addAll(l.r.Obstacles(l.env, bounds).SlowDeletes, reason.SlowDelete, "",
		"Instance{|s} %s {is|are} still being deleted after %.0f minutes. Look for what blocks the delete, such as a finalizer or a disk that will not detach.", size.SlowDeleteTime.Minutes())
	if paused := l.r.Paused(l.env); paused != nil && !paused.Until.IsZero() {
		l.add(reason.Paused, size.PauseWords(paused), "%s", size.PauseWords(paused))
	}
	l.aks()
}

// shrinking lists what keeps a scalable pool from shrinking.
func (l *list) shrinking(bounds pool.Bounds) {
	r := l.r
	obstacles := r.Obstacles(l.env, bounds)
	l.addAll(obstacles.OutOfSight, reason.NoNodes, "",
		"Instance{|s} %s {is|are} running, but no instance of the pool has a Node, so headcount does not delete {it|them} as unregistered. %s", sentence(size.CheckTheCluster))
	l.addAll(obstacles.IdleAtMinimum, reason.AtMinimum, "",
		"Instance{|s} %s {is|are} stopped or failed, so scale-down is disabled on the working Nodes that make up the pool's minimum of %d. Start or delete the instance{|s}.", bounds.Min)
	l.addAll(obstacles.InTheWay, reason.WaitingForTeardown, "",
		"New instances must wait until instance{|s} %s {is|are} gone, because Cluster API counts {it|them} until then. The pool cannot shrink meanwhile.")
	if obstacles.Stalled {
		l.add(reason.ScaleDownBlocked, "stalled", "Cluster API is not creating the instances that were asked for, and the pool cannot shrink until it does. Look at the MachineSet's conditions, or decrease the pool.")
	}
	protected := map[string][]string{}
	for _, instance := range r.Instances {
		if instance.Protected != "" && instance.State != pool.StateDeleting {
			protected[instance.Protected] = append(protected[instance.Protected], instance.Name)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(protected)) {
		l.addAll(protected[why], reason.InstanceProtected, why, "Instance{|s} %s {is|are} protected from scale-down{|, each for the same reason}: %s", why)
	}
	if r.ClusterDown() {
		l.add(reason.ScaleDownBlocked, "nodes", "The pool cannot shrink until its Nodes can be read.")
	}
	if r.NoShrink != "" {
		l.add(reason.ScaleDownBlocked, "backend", "The pool cannot shrink: %s", r.NoShrink)
	}
}

// requests lists the scaling requests that are late, or that came to nothing.
func (l *list) requests() {
	r, env := l.r, l.env
	// Waiting for AKS to finish an operation is routine. If the operation is slow it becomes a hold, which is a problem of its own.
	if since := r.QueuedSince(); !since.IsZero() && env.Age(since) > queuedWarningTime && r.Paused(env) == nil && r.AwaitTurn(env) == nil {
		const late = "A scaling request has been queued for over a minute, because "
		if failure := r.QueueFailure(); failure != nil {
			l.add(reason.RequestQueued, "delete", late+"its delete keeps failing with %s.", cmp.Or(failure.Code, "no answer"))
		} else {
			l.add(reason.RequestQueued, "", late+"the backend is throttling headcount, or because the capacity does not match the VMs yet, as happens after a delete.")
		}
	}
	if last := r.LastDropped; last != nil && env.Age(last.At) < droppedWarningTime {
		l.add(reason.QueuedDeleteDropped, "", "%s", last.Why)
	}
	if last := r.Rejected; last != nil && last.Times > 1 && env.Age(last.Backoff.From) < record.RejectionTime {
		l.addAll(last.Instances, reason.DeleteRejected, last.Failure.Code,
			"The delete of instance{|s} %s keeps being rejected with %s, so headcount sends it less and less often.", last.Failure.Code)
	}
}
