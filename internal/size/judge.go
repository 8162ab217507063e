package size

import (
	"cmp"
	"slices"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/text"
)

// CheckTheCluster is the advice for a running VM in a pool that has no Node in this cluster.
const CheckTheCluster = "check that headcount and the autoscaler look at the cluster that these VMs belong to (for Machines, set HEADCOUNT_CLUSTER_API_CLUSTER), and delete a broken VM by hand"

// judge decides whether one instance may be deleted. Deletes, their resends and the reporting of creation errors all use it.
type judge struct {
	state   *State
	anyNode bool // some instance has a Node of its own
}

func (s *State) judge() judge {
	return judge{state: s, anyNode: slices.ContainsFunc(s.Instances, func(i pool.Instance) bool { return i.Node.Name != "" })}
}

// refusal returns why the victim must stay, or nil. The error is Unavailable if a later list of the Nodes could allow the
// delete.
func (j judge) refusal(i pool.Instance, victim Victim) error {
	switch {
	case i.Protected != "":
		return fault.New(fault.Refused, "instance %s is protected: %s", i.Name, i.Protected)
	case victim.kind == fake:
		return j.refusalUndrained(i)
	case j.state.Nodes.ClusterDown():
		return fault.New(fault.Unavailable, "the cluster could not be read, so there is no proof that instance %s has no other Node", i.Name)
	case victim.kind == deallocated && !j.state.Nodes.Proof:
		return fault.New(fault.Unavailable, "the cluster could not be read, so there is no proof that instance %s has no Ready Node", i.Name)
	case victim.kind == deallocated && (!i.Deallocated || i.Updating):
		return fault.New(fault.Refused, "instance %s has been started again", i.Name)
	default:
		return cmp.Or(victim.backAtWork(i), refusalDrained(i, victim.node))
	}
}

// backAtWork refuses a victim whose Node could not take pods when the delete was asked for, and can now.
func (v *Victim) backAtWork(i pool.Instance) error {
	if v.drained && atWork(i, v.node) {
		return fault.New(fault.Refused, "Node %s of instance %s is back at work", v.node, i.Name)
	}
	return nil
}

// refused returns the Fact that a waiting delete has been given up.
func (v *Victim) refused(why error) Fact {
	if v.queued() {
		return Fact{Kind: QueuedDeleteDropped, Instances: []string{v.Name}, Refusal: why}
	}
	return Fact{Kind: RetryRefused, Instances: []string{v.Name}, Refusal: why}
}

// atWork reports whether pods can be put on this Node of the instance.
func atWork(i pool.Instance, node string) bool {
	return slices.ContainsFunc(pool.LinksOf(i), func(l pool.Link) bool { return l.Name == node && l.Ready && !l.Cordoned })
}

// refusalUndrained checks an instance that the caller believes to have no Node, and so has not drained.
func (j judge) refusalUndrained(i pool.Instance) error {
	switch {
	case !j.state.Nodes.Proof:
		return fault.New(fault.Unavailable, "the cluster could not be read, so there is no proof that instance %s has no Node", i.Name)
	case i.Node.Name != "":
		return fault.New(fault.Refused, "instance %s has Node %s by now, which nobody has drained", i.Name, i.Node.Name)
	case len(i.OtherNodes) > 0:
		return fault.New(fault.Refused, "instance %s could be Node %s, which nobody has drained", i.Name, i.OtherNodes[0].Name)
	case j.outOfSight(i):
		return fault.New(fault.Refused, "instance %s is running, and no instance of pool %s has a Node; %s", i.Name, j.state.ID, CheckTheCluster)
	}
	return nil
}

// outOfSight reports whether a running VM may be serving another cluster, because this cluster has no Node of its pool. The only
// VMs that surely do not are those that we saw arrive and have never seen with a Node.
func (j judge) outOfSight(i pool.Instance) bool {
	return !j.anyNode && (!i.Newcomer || i.HadNode) && mayBeRunning(i) && len(i.OtherNodes) == 0
}

// refusalDrained checks an instance for which the caller has drained the named Node. The name is empty if the caller has drained
// none.
func refusalDrained(i pool.Instance, drained string) error {
	links := pool.LinksOf(i)
	if n := slices.IndexFunc(links, func(l pool.Link) bool { return l.Ready && l.Name != drained }); n >= 0 {
		return fault.New(fault.Refused, "instance %s could be Node %s, which is Ready and which nobody has drained", i.Name, links[n].Name)
	}
	if len(links) > 0 && drained != "" && !slices.ContainsFunc(links, func(l pool.Link) bool { return l.Name == drained }) {
		return fault.New(fault.Refused, "the providerID means instance %s, but its Node is %s and not %q", i.Name, links[0].Name, text.Clip(drained, 300))
	}
	return nil
}

// errorOf returns the creation error that the autoscaler may see. The autoscaler deletes an instance with a creation error
// without draining it, so an instance gets one only if we would allow that delete.
func (j judge) errorOf(i pool.Instance, phase api.Phase) *api.Failure {
	if deleting(i) || (phase == api.Failed && !i.HadNode && j.refusal(i, Victim{kind: fake}) == nil) {
		return i.Failure
	}
	return nil
}

// spared reports whether the autoscaler will see the instance as unregistered, although we would refuse to delete it on those
// grounds.
func (j judge) spared(i pool.Instance) bool {
	unregistered := i.Node.Name == "" || i.Node.Mismatched
	return unregistered && (i.Protected != "" || len(pool.LinksOf(i)) > 0 || (j.state.Disputed && j.outOfSight(i)))
}
