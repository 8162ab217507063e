package pool

import "testing"

func TestBoundsStayWithinWhatAKSAllows(t *testing.T) {
	user, system := AgentPool{Name: "web"}, AgentPool{Name: "system", System: true}
	for name, test := range map[string]struct {
		agent    AgentPool
		min, max string
		want     Bounds
	}{
		"within its limits":    {user, "0", "1000", Bounds{0, 1000}},
		"a maximum above":      {user, "2", "1001", Bounds{2, 1000}},
		"both above":           {user, "1500", "2000", Bounds{1000, 1000}},
		"a System pool":        {system, "0", "5000", Bounds{1, 1000}},
		"an empty System pool": {system, "0", "0", Bounds{1, 1}},
		"no agent pool":        {AgentPool{}, "0", "2000", Bounds{0, 2000}},
	} {
		set := Set{ID: "rg:web", AgentPool: test.agent, Tags: map[string]string{"min": test.min, "max": test.max}, TagKeys: TagKeys{Min: "min", Max: "max"}}
		if got, err := BoundsOf(Policy{}, set); err != nil || got != test.want {
			t.Errorf("%s: got %v, %v, want %v", name, got, err, test.want)
		}
	}
}
