package pace

import "time"

// The autoscaler asks for a burst of pods in several increases, one in each loop. AKS runs one operation at a time,
// so the pods that missed the first write would wait for minutes. The increases are therefore gathered in the queue.
const (
	gatherPause = 3 * time.Second  // without a further increase, after which the burst is taken to be over
	gatherTime  = 10 * time.Second // at most, which is what pods wait for an autoscaler that loops on its timer
)

// UntilGathered is the wait before queued increases are sent, given the age of the oldest and of the newest.
func UntilGathered(oldest, newest time.Duration) time.Duration {
	return max(0, min(gatherTime-oldest, gatherPause-newest))
}

// GatherPreference is the name of pool.Request.Gather in the Prefer header.
const GatherPreference = "gather"
