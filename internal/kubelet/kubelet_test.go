package kubelet_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"headcount.dev/headcount/internal/kubelet"
)

// cluster draws pools, and configs whose true selectors the rules are not always shown.
func cluster(random *rand.Rand) (configs []kubelet.Config, shown []kubelet.Pool, selects map[string][]string) {
	names, suffixes := []string{"master", "worker", "gpu-2"}, []*string{nil, nil, new(""), new("1"), new("9"), new("x")}
	for _, name := range names {
		shown = append(shown, kubelet.Pool{Name: name, Labels: map[string]string{"name": name}})
	}
	if random.IntN(4) == 0 {
		shown = nil
	}
	selects = map[string][]string{}
	for n := range 1 + random.IntN(3) {
		config := kubelet.Config{Name: fmt.Sprint("c", n), Suffix: suffixes[random.IntN(len(suffixes))]}
		selects[config.Name] = slices.DeleteFunc(slices.Clone(names), func(string) bool { return random.IntN(2) == 0 })
		if random.IntN(5) > 0 {
			config.Selects = func(labels map[string]string) bool { return slices.Contains(selects[config.Name], labels["name"]) }
		}
		if random.IntN(3) == 0 {
			config.Finalizers = []string{"99-" + names[random.IntN(3)] + "-generated-kubelet" + []string{"", "-1"}[random.IntN(2)]}
		}
		configs = append(configs, config)
	}
	return configs, shown, selects
}

func TestSuffixIsOnlySetWhereNoOtherConfigCanHaveIt(t *testing.T) {
	random, allowed := rand.New(rand.NewPCG(1, 2)), 0
	for round := range 20_000 {
		configs, pools, selects := cluster(random)
		chosen, why := kubelet.Decide("c0", configs, pools)
		if chosen == nil {
			if done := configs[0].Suffix != nil && *configs[0].Suffix == ""; done == (len(why) > 0) {
				t.Fatalf("round %d: it has the empty suffix: %t, but the notices are %v", round, done, why)
			}
			continue
		}
		if chosen.Name != "c0" || chosen.Suffix != nil || len(chosen.Finalizers) > 0 || len(why) > 0 {
			t.Fatalf("round %d: chose %+v, with notices %v", round, chosen, why)
		}
		for _, other := range configs[1:] {
			allowed++
			for _, pool := range selects["c0"] {
				competes := slices.Contains(selects[other.Name], pool) && (other.Suffix == nil || *other.Suffix == "")
				if competes || slices.Contains(other.Finalizers, "99-"+pool+"-generated-kubelet") {
					t.Fatalf("round %d: %+v can have the unsuffixed MachineConfig of pool %s too", round, other, pool)
				}
			}
		}
	}
	if allowed == 0 {
		t.Fatal("the suffix was never set beside another config")
	}
}

func TestAuditNeedsEvidence(t *testing.T) {
	all := func(map[string]string) bool { return true }
	config := func(name string, suffix *string, finalizers ...string) kubelet.Config {
		return kubelet.Config{Name: name, Suffix: suffix, Finalizers: finalizers, Selects: all}
	}
	const unsuffixed = "99-gpu-2-generated-kubelet"
	gpu := []kubelet.Pool{{Name: "gpu-2"}}
	for name, c := range map[string]struct {
		configs []kubelet.Config
		pools   []kubelet.Pool
		want    []string
	}{
		"unread pools prove no duplicate":     {configs: []kubelet.Config{config("a", new("")), config("b", new(""))}},
		"a shared finalizer proves one":       {configs: []kubelet.Config{config("a", nil, unsuffixed), config("b", new(""), unsuffixed)}, want: []string{"DuplicateSuffix b"}},
		"absent is not empty":                 {configs: []kubelet.Config{config("a", nil), config("b", new(""))}, pools: gpu},
		"a pool's name may end in a number":   {configs: []kubelet.Config{config("a", new(""), unsuffixed), config("b", new("1"), unsuffixed+"-1")}, pools: gpu},
		"other finalizers are not ours":       {configs: []kubelet.Config{config("a", new("1"), "example.com/hold")}, pools: gpu},
		"a finalizer for a pool that is gone": {configs: []kubelet.Config{config("a", new(""), "99-old-generated-kubelet")}, pools: gpu, want: []string{"StaleFinalizer a"}},
		"one suffix left":                     {configs: []kubelet.Config{config("a", new("8"))}, want: []string{"SuffixesRunningOut a"}},
	} {
		var got []string
		for _, notice := range kubelet.Audit(c.configs, c.pools) {
			got = append(got, notice.Reason+" "+notice.Name)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
