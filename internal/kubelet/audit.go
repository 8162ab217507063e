package kubelet

import (
	"slices"
	"strconv"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/reason"
)

const (
	// lastSuffix is the highest suffix that the operator assigns. The operator never reuses a lower one that has become free.
	lastSuffix = 9
	// lowSuffixes is the number of free suffixes at which Audit starts to warn.
	lowSuffixes = 1
)

// Audit reports what is already wrong with the configs' suffixes. The same suffix in two different MachineConfigPools is normal,
// so it reports a duplicate only if two configs share a pool or a finalizer.
func Audit(configs []Config, pools []Pool) []api.Notice {
	var notices []api.Notice
	for n, config := range configs {
		add := func(why, format string, args ...any) {
			notices = append(notices, notice(config.Name, why, format, args...))
		}
		for _, other := range configs[:n] {
			if collide(config, other, pools) {
				add(reason.DuplicateSuffix, "The KubeletConfig renders to the same MachineConfig as KubeletConfig %s: the last write wins, and deleting either removes it.", other.Name)
			}
		}
		for _, r := range config.renderings() {
			switch {
			case config.Suffix != nil && r.suffix != *config.Suffix:
				add(reason.StaleFinalizer, "The KubeletConfig's finalizer %s does not match its suffix %q, so that MachineConfig is no longer updated.", r.name, *config.Suffix)
			case config.Selects != nil && len(pools) > 0 && !slices.Contains(config.selected(pools), r.pool):
				add(reason.StaleFinalizer, "The KubeletConfig's finalizer %s is for a pool that it no longer selects, so that MachineConfig is no longer updated.", r.name)
			}
		}
		number, numeric := config.number()
		outranked := func(other Config) bool {
			theirs, _ := other.number()
			return theirs > number && overlap(config.selected(pools), other.selected(pools))
		}
		switch left := max(0, lastSuffix-number); {
		case !numeric:
			add(reason.InvalidSuffix, "The KubeletConfig's suffix %q is not a number, so the operator cannot give one to any new config of its pools.", *config.Suffix)
		case left <= lowSuffixes && !slices.ContainsFunc(configs, outranked):
			add(reason.SuffixesRunningOut, "The KubeletConfig's suffix is %d, which leaves %d for new configs of its pools: the operator stops at %d and reuses no gap.", number, left, lastSuffix)
		}
	}
	return notices
}

func collide(a, b Config, pools []Pool) bool {
	sameSuffix := a.Suffix != nil && b.Suffix != nil && *a.Suffix == *b.Suffix
	return (sameSuffix && overlap(a.selected(pools), b.selected(pools))) ||
		slices.ContainsFunc(a.renderings(), func(r rendering) bool { return slices.Contains(b.Finalizers, r.name) })
}

// number is the suffix as the operator counts it: 0 when it is absent or empty.
func (c Config) number() (number int, numeric bool) {
	if c.Suffix == nil || *c.Suffix == "" {
		return 0, true
	}
	number, err := strconv.Atoi(*c.Suffix)
	return number, err == nil
}
