package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"headcount.dev/headcount/internal/azureid"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/text"
)

// whereabouts counts the Nodes by where their VMs are.
type whereabouts struct {
	all, ours, unplaced int
	bySet               map[pool.ID]int // This counts only the Nodes of scale sets in Uniform orchestration.
	elsewhere           map[string]bool // Each key describes a place outside headcount's scope.
}

// checkNodes detects that the kubeconfig is for one cluster while the resource groups belong to another.
func (e *exam) checkNodes(ctx context.Context) {
	const name = "Nodes belong to the sets"
	if !e.listed {
		e.skip(name, "the sets are not known")
		return
	}
	found := whereabouts{bySet: map[pool.ID]int{}, elsewhere: map[string]bool{}}
	err := e.Workload.ProviderIDs(ctx, func(providerID string) { e.locate(providerID, &found) })
	var nodeless []string
	for _, set := range tracked(e.sets) {
		if !set.Flexible && set.Capacity != nil && *set.Capacity > 0 && found.bySet[set.ID] == 0 {
			nodeless = append(nodeless, string(set.ID))
		}
	}
	detail := fmt.Sprintf("tracked sets hold %d of %s", found.ours, text.Count(found.all, "Node"))
	if len(found.elsewhere) > 0 {
		detail += "; others are " + text.Some(slices.Sorted(maps.Keys(found.elsewhere)))
	}
	if found.unplaced > 0 {
		detail += "; there is no providerID yet on " + text.Count(found.unplaced, "Node")
	}
	const fix = "see that the cluster is the one that these sets serve, and check HEADCOUNT_RESOURCE_GROUPS and HEADCOUNT_DISCOVERY_TAGS"
	switch {
	case fault.Is(err, fault.Rejected):
		e.skip(name, "the Nodes may not be listed")
	case err != nil:
		e.fail(name, err.Error(), clusterFix)
	case found.ours == 0 && found.unplaced == 0 && len(found.elsewhere) > 0 && !e.clusterAPI && !e.allEmpty():
		e.fail(name, detail, fix)
	case len(nodeless) > 0:
		e.warn(name, detail+"; no Node is in "+text.Some(nodeless), "if those VMs are still starting, wait; otherwise "+fix)
	default:
		e.pass(name, detail)
	}
}

// allEmpty reports whether there are scale sets and all are scaled to zero, in which case none of them has a Node.
func (e *exam) allEmpty() bool {
	sets := tracked(e.sets)
	return len(sets) > 0 && !slices.ContainsFunc(sets, func(set pool.Set) bool { return set.Capacity == nil || *set.Capacity > 0 })
}

func (e *exam) locate(providerID string, found *whereabouts) {
	found.all++
	id, inAzure := azureid.Parse(providerID)
	owner := pool.NewID(id.Group, id.Set)
	// The providerID of a Flexible scale set's VM names only the resource group, and not the scale set.
	n := slices.IndexFunc(e.sets, func(set pool.Set) bool {
		return set.ID == owner || id.Set == "" && set.Flexible && set.ID.Group() == owner.Group()
	})
	switch {
	case providerID == "":
		found.unplaced++
	case !inAzure:
		found.elsewhere["outside Azure"] = true
	case !strings.EqualFold(id.Subscription, e.Settings.SubscriptionID):
		found.elsewhere["in subscription "+id.Subscription] = true
	case n < 0:
		found.elsewhere["in group "+strings.ToLower(id.Group)] = true
	case e.sets[n].Excluded:
		found.elsewhere["in "+string(owner)+", which lacks a discovery tag"] = true
	default:
		found.ours++
		found.bySet[owner]++
	}
}
