// Package unmatched is the job that reports a setting which matches no pool, since that is most likely a typing error.
package unmatched

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/reason"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/text"
)

// Job checks the discovery tags and the names in the bounds.
type Job struct {
	DiscoveryTags map[string]string
	Bounds        map[string]pool.Bounds
	Grace         time.Duration // A name in Bounds may wait this long for a pool that only a watch finds.
}

type state struct {
	Graces map[string]pool.Timer `json:"graces,omitempty"` // One runs for each name that matches nothing.
}

// Info implements handlers.Job. The job needs every group's list, so no event starts it.
func (Job) Info() handlers.JobInfo { return handlers.JobInfo{Name: "settings"} }

// Run implements handlers.Job.
func (j Job) Run(_ context.Context, run *handlers.JobRun) (handlers.JobResult, error) {
	var last state
	run.LoadState(&last)
	notices, graces := j.unmatchedBounds(run, last.Graces)
	notices = append(notices, j.unmatchedFilter(run.Swept)...)
	if run.Swept.Partial {
		// The match may be in the group that could not be listed, so nothing new is reported.
		notices, graces = seq.Filter(notices, func(n api.Notice) bool { return slices.Contains(run.LastNotices, n) }), last.Graces
	}
	return handlers.JobResult{Notices: notices, State: state{graces}}, nil
}

func (j Job) unmatchedFilter(seen handlers.Swept) []api.Notice {
	filter := j.DiscoveryTags
	if len(filter) == 0 || slices.ContainsFunc(seen.Sets, func(set pool.Set) bool { return isScaleSet(set) && !set.Excluded }) {
		return nil
	}
	var tags []string
	for _, name := range slices.Sorted(maps.Keys(filter)) {
		tags = append(tags, name+"="+filter[name])
	}
	fix := "Tag the scale sets, or correct the setting. Its values are case-sensitive."
	switch {
	case !slices.ContainsFunc(seen.Sets, isScaleSet):
		fix = "The resource groups have no scale set at all, so check HEADCOUNT_RESOURCE_GROUPS. On AKS it must name the node resource group."
	case filter["min"]+filter["max"] != "":
		fix = `If min and max are meant as default bounds, start the setting with "label:" and write them in lower case.`
	}
	return []api.Notice{notice("HEADCOUNT_DISCOVERY_TAGS", fmt.Sprintf("No scale set has the tags %s. %s", strings.Join(tags, ","), fix))}
}

// unmatchedBounds returns a notice for each name in Bounds that matches no pool, and the grace timers to store. A name gets a
// grace period unless its group has been listed, because Cluster API's pools are found later than scale sets.
func (j Job) unmatchedBounds(run *handlers.JobRun, before map[string]pool.Timer) (notices []api.Notice, graces map[string]pool.Timer) {
	seen, now, graces := run.Swept, run.Env().Now, map[string]pool.Timer{}
	for _, name := range slices.Sorted(maps.Keys(j.Bounds)) {
		if slices.ContainsFunc(seen.Sets, func(set pool.Set) bool { return named(set, name) && !set.Excluded }) {
			continue
		}
		grace, running := before[name]
		if !running {
			grace = pool.StartTimer(now, j.Grace)
		}
		if graces[name] = grace; grace.Left(now) == 0 || slices.Contains(seen.Groups, pool.ID(name).Group()) {
			notices = append(notices, notice("HEADCOUNT_BOUNDS", fmt.Sprintf("No pool is named %q. %s", name, boundsFix(run, name))))
		}
	}
	return notices, graces
}

func boundsFix(run *handlers.JobRun, name string) string {
	seen, id := run.Swept, pool.ID(name)
	pools := seen.IDs(func(set pool.Set) bool { return !set.Excluded })
	// A user may have given a node pool's name, such as gpu, whereas AKS calls its scale set aks-gpu-12345678-vmss.
	alike := seen.IDs(func(set pool.Set) bool { return !set.Excluded && strings.Contains(set.ID.Name(), id.Name()) })
	switch {
	case slices.ContainsFunc(seen.Sets, func(set pool.Set) bool { return named(set, name) && isScaleSet(set) }):
		return "That scale set lacks a tag of HEADCOUNT_DISCOVERY_TAGS."
	case slices.ContainsFunc(seen.Sets, func(set pool.Set) bool { return named(set, name) }):
		return "That Cluster API object is a pool only if it has both size annotations and belongs to HEADCOUNT_CLUSTER_API_CLUSTER."
	case len(alike) > 0:
		return "Did you mean " + text.Some(alike) + "?"
	case id.Group() != "" && !run.Owns(id.Group()):
		return "Its resource group is not in HEADCOUNT_RESOURCE_GROUPS."
	case len(pools) > 0:
		return "Give the name or ID of a pool, such as " + text.Some(pools) + "."
	}
	return "There is no pool at all, so check HEADCOUNT_RESOURCE_GROUPS and HEADCOUNT_DISCOVERY_TAGS."
}

func notice(setting, message string) api.Notice {
	return api.Notice{Kind: "Setting", Name: setting, Reason: reason.SettingMatchesNothing, Message: message}
}

func named(set pool.Set, name string) bool {
	return string(set.ID) == name || set.ID.Name() == name
}

func isScaleSet(set pool.Set) bool {
	return pool.IsScaleSet(set.Resource)
}
