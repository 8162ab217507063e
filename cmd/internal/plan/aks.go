package plan

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/azureid"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/report"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/simulator/export"
)

// AgentPool is an AKS agent pool as the files describe it.
type AgentPool struct {
	Cluster    string  `json:"cluster,omitempty"` // its resource ID
	Name       string  `json:"name"`
	Count      *uint16 `json:"count,omitempty"`
	Size       string  `json:"size,omitempty"`
	State      string  `json:"state,omitempty"`
	Autoscaler string  `json:"autoscaler,omitempty"` // It says whether AKS's own autoscaler is on or off. It is unknown if the agent pool has no scale set.
	Pool       pool.ID `json:"pool,omitempty"`       // its scale set
	NotTracked string  `json:"notTracked,omitempty"` // why the agent pool has no scale set
}

func agentPools(state export.State) (all []AgentPool) {
	for _, cluster := range state.Clusters {
		for _, exported := range cluster.AgentPools {
			p := exported.Properties
			agent := AgentPool{
				Cluster: cluster.ID.String(), Name: exported.Name, Count: p.Count, Size: p.VMSize,
				State: p.ProvisioningState, Pool: pool.ID(exported.Set),
			}
			switch {
			case !exported.HasSet():
				agent.NotTracked = fmt.Sprintf("it is of type %s, and has no scale set", p.Type)
			case agent.Pool == "":
				agent.NotTracked = "no file has its scale set"
			}
			if exported.HasSet() {
				agent.Autoscaler = map[bool]string{true: "on", false: "off"}[p.EnableAutoScaling]
			}
			if strings.EqualFold(p.PowerState.Code, "Stopped") && strings.EqualFold(p.ProvisioningState, "Succeeded") {
				agent.State = "Stopped"
			}
			all = append(all, agent)
		}
	}
	return all
}

func printAgentPools(w io.Writer, agents []AgentPool) {
	if len(agents) == 0 {
		return
	}
	rows := [][]string{{"CLUSTER", "NAME", "COUNT", "SIZE", "STATE", "AKS AUTOSCALER", "POOL"}}
	for _, agent := range agents {
		cluster, _, _ := azureid.ParseCluster(agent.Cluster)
		row := []string{cluster.Name, agent.Name, "", agent.Size, agent.State, agent.Autoscaler, cmp.Or(string(agent.Pool), "not tracked: "+agent.NotTracked)}
		if agent.Count != nil {
			row[2] = fmt.Sprint(*agent.Count)
		}
		rows = append(rows, seq.Map(row, func(cell string) string { return cmp.Or(cell, "-") }))
	}
	report.Line(w, "")
	report.Line(w, "Agent pools:")
	report.Table(w, "  ", rows)
}

// clusterIn chooses the AKS cluster for a subscription's plan: the one in the settings, or else the only one whose scale sets are in the files.
func (p *Plan) clusterIn(subscription string, state export.State, set azureid.Cluster) (azureid.Cluster, error) {
	clusters := seq.Filter(state.Clusters, func(c export.Cluster) bool {
		return strings.EqualFold(c.ID.Subscription, subscription) && c.Properties.NodeResourceGroup != "" &&
			slices.ContainsFunc(state.Groups[subscription], func(group string) bool { return strings.EqualFold(group, c.Properties.NodeResourceGroup) })
	})
	switch {
	case set.Name != "" && !slices.ContainsFunc(state.Clusters, func(c export.Cluster) bool { return c.ID.Is(set) }):
		return set, fmt.Errorf("no file describes the cluster %q of HEADCOUNT_AKS_CLUSTER: add the output of `az aks show`, or unset that", set.Name)
	case slices.ContainsFunc(clusters, func(c export.Cluster) bool { return c.ID.Is(set) }):
		return set, nil
	case set.Name != "":
		return azureid.Cluster{}, nil
	case len(clusters) == 1:
		p.Notes = append(p.Notes, fmt.Sprintf("this plan takes HEADCOUNT_AKS_CLUSTER=%s from the files; set it when you deploy", clusters[0].ID))
		return clusters[0].ID, nil
	}
	for _, c := range clusters {
		p.Notes = append(p.Notes, suggestion(c.Properties.NodeResourceGroup, c.ID))
	}
	if len(clusters) == 0 {
		for _, s := range state.Sets {
			if strings.EqualFold(s.Subscription, subscription) {
				p.suggest(subscription, s.Group, pool.Set{Tags: s.Tags, Shape: pool.Shape{Region: s.Location}})
			}
		}
	}
	return azureid.Cluster{}, nil
}

// SuggestCluster notes the value of HEADCOUNT_AKS_CLUSTER for those of the groups that hold AKS's sets.
func (p *Plan) SuggestCluster(ctx context.Context, backends []handlers.Backend, subscription string, groups []string) {
	for _, group := range groups {
		if n := slices.IndexFunc(backends, func(b handlers.Backend) bool { return b.Owns(strings.ToLower(group)) }); n >= 0 {
			sets, _ := backends[n].List(ctx, strings.ToLower(group), handlers.ReadOptions{}) // If this fails, the sweep has already reported it.
			for _, set := range sets {
				p.suggest(subscription, group, set)
			}
		}
	}
}

func (p *Plan) suggest(subscription, group string, set pool.Set) {
	if !pool.MadeByAKS(set) {
		return
	}
	// By default the group is MC_<group>_<cluster>_<region>. If either name has an underscore, the two cannot be told apart.
	var cluster azureid.Cluster
	if parts := strings.Split(group, "_"); len(parts) == 4 && strings.EqualFold(parts[0], "MC") && strings.EqualFold(parts[3], set.Shape.Region) {
		cluster = azureid.Cluster{Subscription: subscription, Group: parts[1], Name: parts[2]}
	}
	note := suggestion(group, cluster)
	if !slices.ContainsFunc(p.Notes, func(earlier string) bool { return strings.EqualFold(earlier, note) }) {
		p.Notes = append(p.Notes, note)
	}
}

func suggestion(group string, cluster azureid.Cluster) string {
	value := "=" + cluster.String()
	if cluster.Name == "" {
		value = " to what `az group show -n GROUP --query managedBy -o tsv` prints for it"
	}
	return fmt.Sprintf("group %s holds AKS's scale sets: to read their agent pools too, set HEADCOUNT_AKS_CLUSTER%s", group, value)
}
