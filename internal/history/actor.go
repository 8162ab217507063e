package history

import (
	"strings"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
)

// ActorHeader has the value "autoscaler" in the requests that the agent makes on the autoscaler's behalf.
const ActorHeader = "Headcount-Actor"

// Backend returns the actor for changes that a pool's backend makes by itself: Cluster API or Azure. Only the ID of a Cluster API
// pool has a colon in its group.
func Backend(id pool.ID) api.Actor {
	if strings.Contains(id.Group(), ":") {
		return api.ActorClusterAPI
	}
	return api.ActorAzure
}
