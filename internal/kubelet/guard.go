package kubelet

import (
	"fmt"
	"slices"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/reason"
)

// Decide returns the named config if it may be given the empty suffix now. Otherwise it says why not, unless the config has that
// suffix already. If pools is empty, it assumes that any two configs could select the same pool.
func Decide(name string, configs []Config, pools []Pool) (*Config, []api.Notice) {
	refuse := func(why, format string, args ...any) (*Config, []api.Notice) {
		return nil, []api.Notice{notice(name, why, format, args...)}
	}
	n := slices.IndexFunc(configs, func(c Config) bool { return c.Name == name })
	if n < 0 {
		return refuse(reason.KubeletConfigMissing, "The cluster has no KubeletConfig of this name to guard.")
	}
	config := configs[n]
	switch {
	case config.Suffix != nil && *config.Suffix == "":
		return nil, nil
	case config.Suffix != nil:
		return refuse(reason.SuffixAlreadySet, "The KubeletConfig's suffix stays %q: changing it would cut the config off from its MachineConfig.", *config.Suffix)
	case len(config.Finalizers) > 0:
		return refuse(reason.AlreadyRendered, "The KubeletConfig gets no suffix, since it has finalizers already and a late change would leave them stale.")
	}
	for _, other := range configs {
		if claim := claimOnEmptySuffix(other, config, pools); other.Name != name && claim != "" {
			return refuse(reason.SuffixContested, "The KubeletConfig does not get the empty suffix: KubeletConfig %s %s.", other.Name, claim)
		}
	}
	return &config, nil
}

// claimOnEmptySuffix says how other could come to share an unsuffixed MachineConfig with config, if it could.
func claimOnEmptySuffix(other, config Config, pools []Pool) string {
	// A finalizer stays when its config's suffix or selector changes. Deleting that config would delete the MachineConfig that the
	// finalizer names.
	selected := config.selected(pools)
	for _, r := range other.renderings() {
		if r.suffix == "" && (len(selected) == 0 || slices.Contains(selected, r.pool)) {
			return "holds MachineConfig " + r.name
		}
	}
	switch {
	case !maySharePool(other, config, pools):
		return ""
	case other.Suffix == nil:
		return "may select the same pool, and has no suffix yet, so the operator could give it the empty one"
	case *other.Suffix == "":
		return "may select the same pool, and has the empty suffix"
	}
	return ""
}

func notice(name, why, format string, args ...any) api.Notice {
	return api.Notice{Kind: "KubeletConfig", Name: name, Reason: why, Message: fmt.Sprintf(format, args...)}
}
