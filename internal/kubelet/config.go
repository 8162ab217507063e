// Package kubelet holds the rules for OpenShift's KubeletConfigs: when one may safely be given the
// lowest priority, and what is wrong with the suffixes that they have. It is pure.
//
// The Machine Config Operator renders a config, for each pool that it selects, into the MachineConfig
// 99-<pool>-generated-kubelet[-<suffix>], and adds that name to the config's finalizers. The names
// apply in alphabetical order, so the empty suffix has the lowest priority.
package kubelet

import (
	"regexp"
	"slices"
)

// SuffixAnnotation binds a config to its MachineConfigs.
const SuffixAnnotation = "machineconfiguration.openshift.io/mc-name-suffix"

// Config is a KubeletConfig.
type Config struct {
	Name            string
	ResourceVersion string
	Suffix          *string // nil if absent, which is not the same as empty
	Finalizers      []string
	Selects         func(labels map[string]string) bool // nil if the selector is missing, empty or invalid
}

// Pool is a MachineConfigPool.
type Pool struct {
	Name   string
	Labels map[string]string
}

// selected names the pools that the config is known to select.
func (c Config) selected(pools []Pool) []string {
	var names []string
	for _, pool := range pools {
		if c.Selects != nil && c.Selects(pool.Labels) {
			names = append(names, pool.Name)
		}
	}
	return names
}

// maySharePool reports false only if both configs select pools, and have none in common. A config that selects no pool may be
// waiting for one that is about to be created or labelled.
func maySharePool(a, b Config, pools []Pool) bool {
	first, second := a.selected(pools), b.selected(pools)
	return len(first) == 0 || len(second) == 0 || overlap(first, second)
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

// rendering is a MachineConfig that a finalizer names.
type rendering struct {
	name, pool, suffix string
}

var renderedName = regexp.MustCompile(`^99-(.+)-generated-kubelet(?:-(.+))?$`)

func (c Config) renderings() []rendering {
	var all []rendering
	for _, finalizer := range c.Finalizers {
		if parts := renderedName.FindStringSubmatch(finalizer); parts != nil {
			all = append(all, rendering{name: finalizer, pool: parts[1], suffix: parts[2]})
		}
	}
	return all
}
