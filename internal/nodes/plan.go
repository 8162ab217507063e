package nodes

import (
	"maps"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
)

// Verb is a kind of action.
type Verb string

// The verbs.
const (
	Annotate  Verb = "annotate"
	Taint     Verb = "taint"
	Untaint   Verb = "untaint"
	Suspend   Verb = "suspend"
	Unsuspend Verb = "unsuspend"
	Delete    Verb = "delete" // only after a direct read has shown that the machine is gone
)

// Action is one thing to do to a Node.
type Action struct {
	Verb        Verb
	Node        *Node
	Reason      string
	Annotations map[string]string // for Annotate: all the annotations that we should own on the Node
}

// Plan returns the actions that make a pool's Nodes match the pool, sorted by Node. It returns none if they match already.
func Plan(env pool.Env, p Pool, index Index) []Action {
	var actions []Action
	desired := p.annotator()
	for _, member := range p.members(env, index) {
		node := member.Node
		add := func(verb Verb, reason string) {
			actions = append(actions, Action{Verb: verb, Node: node, Reason: reason})
		}
		if annotations := desired(member); PlanAnnotations(node, annotations).Changes() {
			actions = append(actions, Action{Verb: Annotate, Node: node, Annotations: annotations})
		}
		// The Suspended condition stays until the machine is running again. Otherwise the autoscaler would count a Node as unready
		// for as long as its machine is failed or being deleted.
		on := node.Ready || member.Phase == api.Running || member.Phase == api.Pending
		switch {
		case node.SuspendedBy == Nobody && member.stopped() && !p.Set.Excluded:
			add(Suspend, "its machine is stopped")
		case node.SuspendedBy == Us && (on || p.Set.Excluded):
			add(Unsuspend, "its machine is no longer known to be stopped")
		}
		switch {
		case member.stopped() && !node.Shutdown:
			add(Taint, "its machine is stopped")
		case node.ShutdownMarked && node.Ready:
			add(Untaint, "it is Ready again")
		case node.ShutdownMarked && p.Set.Excluded:
			add(Untaint, "its pool has left headcount's scope, so nothing would lift the taint")
		case member.Instance == nil && !p.Set.Excluded && !p.Paused && Deletable(env, node):
			add(Delete, "it is not Ready, and its machine does not exist")
		}
	}
	return actions
}

// stopped reports whether the Node is down because its machine is off. A machine that failed to start is Failed, and still off.
func (m Member) stopped() bool {
	return !m.Node.Ready && (m.Phase == api.Stopped || (m.Phase == api.Failed && m.Instance.Power == pool.PowerStopped))
}

// Deletable reports whether a Node may be deleted if its machine turns out to be gone.
func Deletable(env pool.Env, node *Node) bool {
	return env.DeleteGoneNodes && !node.Ready && !node.Unmanaged && !node.Terminating && env.Now.Sub(node.Created) >= env.GoneNodeGrace
}

// annotator returns the function that gives a member's desired annotations. Members that are alike share one map.
func (p Pool) annotator() func(Member) map[string]string {
	if p.Set.Excluded {
		return func(Member) map[string]string { return nil }
	}
	common := map[string]string{PoolAnnotation: string(p.ID)}
	options := p.Options().Values
	for key, value := range options {
		common[OptionAnnotation+key] = value
	}
	type variant struct {
		phase api.Phase
		kept  bool
	}
	variants := map[variant]map[string]string{}
	return func(member Member) map[string]string {
		v := variant{member.Phase, options[pool.ScaleDownDisabled] == "true" || p.MustKeep(member)}
		if variants[v] == nil {
			variants[v] = maps.Clone(common)
			variants[v][PhaseAnnotation] = string(v.phase)
			if v.kept {
				variants[v][ScaleDownAnnotation] = "true"
			}
		}
		return variants[v]
	}
}
