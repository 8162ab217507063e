package nodes

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
)

func testEnv() pool.Env {
	return pool.Env{Now: time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC), Policy: pool.Policy{DeleteGoneNodes: true, GoneNodeGrace: time.Minute}}
}

// web is a pool of one instance, 0.
func web(phase api.Phase) Pool {
	return Pool{
		Inventory: &pool.Inventory{
			ID: "rg:web", ListedAt: testEnv().Now,
			Set:       pool.Set{Resource: "azure://" + compute + "/virtualMachineScaleSets/web", TagKeys: pool.TagKeys{OptionPrefix: "option_"}},
			Instances: []pool.Instance{{Name: "0", Hostname: "web000000", ProviderID: "azure://" + webVMs + "0"}},
		},
		Phases: []api.Phase{phase}, MustKeep: func(Member) bool { return false },
	}
}

// annotated is an hour-old Node that has our annotations for a phase.
func annotated(instance string, phase api.Phase, ready bool) *Node {
	return &Node{
		Name: "web00000" + instance, ProviderID: "azure://" + webVMs + instance, Ready: ready, Created: testEnv().Now.Add(-time.Hour),
		Annotations: map[string]Annotation{PoolAnnotation: {Value: "rg:web", Ours: true}, PhaseAnnotation: {Value: string(phase), Ours: true}},
	}
}

func TestPlan(t *testing.T) {
	for name, c := range map[string]struct {
		phase  api.Phase
		node   *Node
		change func(*Pool, *Node)
		want   string
	}{
		"in line":              {api.Running, annotated("0", api.Running, true), nil, ""},
		"a new phase":          {api.Deleting, annotated("0", api.Running, true), nil, "annotate phase=Deleting"},
		"stopped":              {api.Stopped, annotated("0", api.Running, false), nil, "annotate phase=Stopped, suspend, taint"},
		"stopped, still Ready": {api.Stopped, annotated("0", api.Stopped, true), nil, ""},
		"stopped and marked":   {api.Stopped, annotated("0", api.Stopped, false), func(_ *Pool, n *Node) { n.Shutdown, n.SuspendedBy = true, Us }, ""},
		"suspended by others":  {api.Stopped, annotated("0", api.Stopped, false), func(_ *Pool, n *Node) { n.Shutdown, n.SuspendedBy = true, Others }, ""},
		"starting again":       {api.Running, annotated("0", api.Running, false), func(_ *Pool, n *Node) { n.SuspendedBy = Us }, "unsuspend"},
		"suspended, leaving":   {api.Deleting, annotated("0", api.Deleting, false), func(_ *Pool, n *Node) { n.SuspendedBy = Us }, ""},
		"failed to start":      {api.Failed, annotated("0", api.Failed, false), func(p *Pool, _ *Node) { p.Instances[0].Power = pool.PowerStopped }, "suspend, taint"},
		"suspended, failed":    {api.Failed, annotated("0", api.Failed, false), func(_ *Pool, n *Node) { n.SuspendedBy = Us }, ""},
		"failed, not stopped":  {api.Failed, annotated("0", api.Failed, false), nil, ""},
		"back":                 {api.Running, annotated("0", api.Running, true), func(_ *Pool, n *Node) { n.Shutdown, n.ShutdownMarked = true, true }, "untaint"},
		"someone else's taint": {api.Running, annotated("0", api.Running, true), func(_ *Pool, n *Node) { n.Shutdown = true }, ""},
		"no instance":          {api.Running, annotated("1", api.Gone, false), nil, "delete"},
		"no instance, Ready":   {api.Running, annotated("1", api.Gone, true), nil, ""},
		"no instance, yet":     {api.Running, annotated("1", api.Pending, false), func(_ *Pool, n *Node) { n.Created = testEnv().Now }, ""},
		"unmanaged":            {api.Running, annotated("1", api.Gone, false), func(_ *Pool, n *Node) { n.Unmanaged = true }, ""},
		"never read":           {api.Running, annotated("1", api.Running, false), func(p *Pool, _ *Node) { p.ListedAt = time.Time{} }, ""},
		"another pool has it":  {api.Deleting, annotated("0", api.Running, true), func(p *Pool, _ *Node) { p.Instances[0].Owner = "a Machine" }, ""},
		"without a providerID": {api.Running, &Node{Name: "web000000"}, nil, ""},
		"an option":            {api.Running, annotated("0", api.Running, true), func(p *Pool, _ *Node) { p.Set.Tags = map[string]string{"option_" + pool.UnneededTime: "90s"} }, "annotate autoscaling-options-scaledownunneededtime=1m30s"},
		"kept from scale-down": {api.Running, annotated("0", api.Running, true), func(p *Pool, _ *Node) { p.MustKeep = func(Member) bool { return true } }, "annotate " + ScaleDownAnnotation + "=true"},
		"someone else's value": {api.Deleting, annotated("0", api.Running, true), func(_ *Pool, n *Node) { n.Annotations[PhaseAnnotation] = Annotation{Value: "mine"} }, ""},
		"the pool is not ours": {api.Running, annotated("1", api.Running, false), func(p *Pool, n *Node) { p.Set.Excluded, n.ShutdownMarked = true, true }, "annotate -phase -pool, untaint"},
	} {
		t.Run(name, func(t *testing.T) {
			p := web(c.phase)
			if c.change != nil {
				c.change(&p, c.node)
			}
			var got []string
			for _, action := range Plan(testEnv(), p, NewIndex([]*Node{c.node})) {
				words := string(action.Verb)
				if plan := PlanAnnotations(action.Node, action.Annotations); action.Verb == Annotate {
					for key, value := range plan.Set {
						words += " " + key + "=" + value
					}
					for _, key := range plan.Remove {
						words += " -" + key
					}
				}
				got = append(got, strings.ReplaceAll(words, AnnotationPrefix, ""))
			}
			if diff := cmp.Diff(c.want, strings.Join(got, ", ")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLink(t *testing.T) {
	id := "azure://" + webVMs + "0"
	old := testEnv().Now.Add(-time.Hour)
	for name, c := range map[string]struct {
		nodes []*Node
		want  string
	}{
		"none":                     {nil, "own= others=[] hadNode=false"},
		"its own":                  {[]*Node{{Name: "a", ProviderID: id}}, "own=a others=[] hadNode=true"},
		"the Ready one of two":     {[]*Node{{Name: "a", ProviderID: id, Ready: true}, {Name: "b", ProviderID: id, Created: old}}, "own=a others=[b] hadNode=true"},
		"the newer of two":         {[]*Node{{Name: "a", ProviderID: id}, {Name: "b", ProviderID: id, Created: old}}, "own=b others=[a] hadNode=true"},
		"one that is initializing": {[]*Node{{Name: "web000000", Uninitialized: true}}, "own=web000000 others=[] hadNode=true"},
		"a lookalike":              {[]*Node{{Name: "web000000", ProviderID: "k3s://x"}}, "own= others=[web000000] hadNode=false"},
		"a Ready lookalike":        {[]*Node{{Name: "web000000", ProviderID: "k3s://x", Ready: true}}, "own= others=[web000000] hadNode=true"},
	} {
		var m Matching
		p := web(api.Running)
		m.Link(testEnv(), p.Inventory, Snapshot{Index: NewIndex(c.nodes), Live: true})
		// A census that failed must not undo that.
		if m.Link(testEnv(), p.Inventory, Snapshot{}) || !m.ClusterDown() || m.Proof {
			t.Errorf("%s: without a census, got %+v", name, m)
		}
		instance, others := p.Instances[0], []string{}
		for _, link := range instance.OtherNodes {
			others = append(others, link.Name)
		}
		if got := fmt.Sprintf("own=%s others=%v hadNode=%t", instance.Node.Name, others, instance.HadNode); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestSurveyNotesUnlistedNodesAndClashes(t *testing.T) {
	env, p := testEnv(), web(api.Running)
	clashing, early, left := annotated("0", api.Running, true), annotated("1", api.Pending, false), annotated("2", api.Running, false)
	clashing.Annotations[PhaseAnnotation], early.Created, left.Created = Annotation{Value: "mine"}, env.Now, env.Now
	p.Departed = []pool.Key{pool.KeyOf(left.ProviderID)}
	var got Matching
	index := NewIndex([]*Node{clashing, early, left})
	if first, second := got.CheckNodes(env, p, index), got.CheckNodes(env, p, index); !first || second {
		t.Errorf("the unlisted Nodes were news the first time: %t, and the second: %t", first, second)
	}
	want := Matching{Clashes: []Clash{{Node: clashing.Name, Key: PhaseAnnotation}}, Unlisted: []api.UnlistedNode{
		{Node: early.Name, ProviderID: early.ProviderID, Phase: api.Pending}, {Node: left.Name, ProviderID: left.ProviderID, Phase: api.Gone, GoneAt: env.Now},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
