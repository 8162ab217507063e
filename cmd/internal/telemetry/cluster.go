package telemetry

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"headcount.dev/headcount/internal/text"
)

// clusterInfo publishes the cluster's name in one series. If the name were a label on every metric, all series would
// restart whenever the name changed, and also when an agent first learned it from its app.
type clusterInfo struct {
	desc *prometheus.Desc

	mu   sync.Mutex
	name string // The last known name is kept, so that an agent's alert about its app being down still names the cluster.
}

func newClusterInfo(declare declarer) *clusterInfo {
	// Many setups add a label called cluster or cluster_name, and route their alerts by it.
	return &clusterInfo{desc: declare("cluster_info", "Always 1. Its label is the cluster's name, which may be empty.", "headcount_cluster")}
}

func (c *clusterInfo) collect(out scrape, name string, readErr error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if readErr == nil || name != "" {
		c.name = text.Printable(name)
	}
	out.set(c.desc, 1, c.name)
}
