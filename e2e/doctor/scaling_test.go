package doctor

import (
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/rights"
	"headcount.dev/headcount/simulator/sim"
)

func TestScalingWithNoPoolToScaleFails(t *testing.T) {
	aks := []sim.Change{newCluster(), newPool("web", nil)}
	unbounded, misbounded := newSet("web", false), newSet("gpu", false)
	unbounded.Tags, misbounded.Tags = nil, map[string]string{"min": "5", "max": "2"}
	for name, tc := range map[string]struct {
		azure    []sim.Change
		settings []string
		words    []string
	}{
		"no set":                      {nil, nil, []string{"None was found", "HEADCOUNT_RESOURCE_GROUPS"}},
		"no bounds":                   {[]sim.Change{unbounded, misbounded}, nil, []string{"no minimum and maximum", "minimum 5 is above", "HEADCOUNT_BOUNDS"}},
		"no AKS_CLUSTER":              {aks, nil, []string{"set HEADCOUNT_AKS_CLUSTER", "parameter aksCluster"}},
		"no SCALE_AKS_POOLS":          {aks, throughAKS()[:1], []string{"set HEADCOUNT_SCALE_AKS_POOLS=true"}},
		"no AKS_CLUSTER in a dry run": {aks, []string{"HEADCOUNT_DRY_RUN=true"}, []string{"set HEADCOUNT_AKS_CLUSTER"}},
		"AKS's autoscaler": {
			[]sim.Change{newCluster(), newPool("web", map[string]any{"enableAutoScaling": true})}, throughAKS(), []string{"AKS's own autoscaler", "--disable-cluster-autoscaler"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := startCloud(t, sim.Config{}, tc.azure...).settings(tc.settings...)
			_, reader, _ := startServe(t, env)
			for _, found := range []checkup{doctor(t, env, "--ignore", "cluster", "--before-helm"), doctor(t, reader, "--app", "--ignore", "cluster")} {
				for _, words := range tc.words {
					found.want(api.CheckFailed, "pools to scale", words)
				}
			}
			doctor(t, append(env, "HEADCOUNT_SCALING=false")).passes()
		})
	}
}

func TestOnePoolThatWillScaleIsEnough(t *testing.T) {
	unbounded := newSet("web", false)
	unbounded.Tags = nil
	upgrade := sim.Change{Do: sim.UpgradePool, Set: "aks-web-vmss", For: sim.Duration(time.Hour)}
	for name, tc := range map[string]struct {
		azure    []sim.Change
		settings []string
	}{
		"bounds in the settings": {[]sim.Change{unbounded}, []string{"HEADCOUNT_BOUNDS=0:3:web"}},
		"a dry run":              {[]sim.Change{newSet("web", false)}, []string{"HEADCOUNT_DRY_RUN=true"}},
		"an upgrade holds it":    {[]sim.Change{newCluster(), newPool("web", nil), newPool("system", map[string]any{"enableAutoScaling": true}), upgrade}, throughAKS()},
	} {
		t.Run(name, func(t *testing.T) {
			env := startCloud(t, sim.Config{}, tc.azure...).settings(tc.settings...)
			_, reader, _ := startServe(t, env)
			for _, found := range []checkup{doctor(t, env, "--ignore", "cluster"), doctor(t, reader, "--app", "--ignore", "cluster")} {
				found.want(api.CheckPassed, "pools to scale", "1 of ")
				found.passes()
			}
		})
	}
}

func TestARunningHeadcountHasTheLastWordOnAPool(t *testing.T) {
	unbounded := newSet("web", false)
	unbounded.Tags = nil
	c := startCloud(t, sim.Config{}, unbounded)
	_, reader, _ := startServe(t, c.settings("HEADCOUNT_SWEEP_INTERVAL=1h"))
	must(t, c.Apply(sim.Change{Do: sim.SetTags, Set: "web", Tags: map[string]string{"min": "0", "max": "3"}}))
	doctor(t, c.settings()).want(api.CheckPassed, "pools to scale", "1 of 1")
	doctor(t, reader, "--app").want(api.CheckFailed, "pools to scale", "no minimum and maximum")
}

func TestTheRightsMustFitWhoWritesEachSet(t *testing.T) {
	c := startCloud(t, sim.Config{}, newCluster(), newPool("web", nil))
	c.grant(rights.Use{Scaling: true, WritesSets: true})
	doctor(t, c.settings()).want(api.CheckWarned, "spare rights", "never writes AKS's scale sets")

	// The Bicep was deployed without scaling.
	c.front.Assign(sim.Role{Actions: []string{"Microsoft.Compute/*/read", "Microsoft.ContainerService/*/read"}})
	doctor(t, c.settings(throughAKS()...), "--ignore", "cluster").want(api.CheckFailed, "scale agent pools", "parameter scaling")

	// Beside AKS's sets, one that is no agent pool's is still written directly.
	must(t, c.Apply(newSet("own", false)))
	c.grant(scalingAKS())
	doctor(t, c.settings(throughAKS()...)).want(api.CheckFailed, "scale sets", rights.WriteSets)
}

func TestTheGroupsMustHoldTheAKSClustersSets(t *testing.T) {
	cluster := newCluster()
	cluster.Group = "MC_other"
	c := startCloud(t, sim.Config{}, cluster)
	doctor(t, c.settings(throughAKS("HEADCOUNT_SCALING=false")...)).want(api.CheckFailed, "HEADCOUNT_RESOURCE_GROUPS", "The setting lacks MC_other")
}
