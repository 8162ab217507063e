package record

import (
	"encoding/json"
	"strconv"
	"testing"
	"time"

	"headcount.dev/headcount/internal/nodes"
)

func TestAnOlderCensusReplacesNothing(t *testing.T) {
	node := func(instance string, version int, ready bool) []*nodes.Node {
		return []*nodes.Node{{Name: "a", ProviderID: vm(instance).ProviderID, ResourceVersion: strconv.Itoa(version), Ready: ready}}
	}
	clashing := node("0", 7, true)
	clashing[0].Annotations = map[string]nodes.Annotation{nodes.PhaseAnnotation: {Value: "theirs"}}
	for name, c := range map[string]struct{ older, newer []*nodes.Node }{
		"a Node came":          {nil, node("0", 7, true)},
		"a Node went":          {node("0", 3, true), nil},
		"a Node became Ready":  {node("0", 3, false), node("0", 7, true)},
		"an unlisted one came": {nil, node("9", 7, true)},
		"an unlisted one went": {node("9", 3, true), nil},
		"a clash began":        {node("0", 3, true), clashing},
	} {
		t.Run(name, func(t *testing.T) {
			r, env := New("rg:web"), testEnv()
			observe(r, 1, vm("0"))
			match := func(found []*nodes.Node, version string) string {
				r.Match(env, nodes.NewList(found, version).Snapshot())
				stored, _ := json.Marshal(r)
				return string(stored)
			}
			match(c.older, "5")
			want := match(c.newer, "8")
			if got := match(c.older, "5"); got != want {
				t.Errorf("the older census makes the record\n%s\nwant\n%s", got, want)
			}
			if got := match(c.newer, "9"); got != want {
				t.Errorf("a census without news makes the record\n%s\nwant\n%s", got, want)
			}
			env.Now = env.Now.Add(10 * time.Minute)
			if match(c.older, "5") == want {
				t.Error("a cluster that was restored from a backup stays fenced out")
			}
		})
	}
}
