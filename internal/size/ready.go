package size

import (
	"cmp"
	"time"

	"headcount.dev/headcount/api"
)

// TimeArrivals measures the time from our request to a Ready Node, for each instance whose Node has just become Ready.
func TimeArrivals(s Snapshot) {
	for n := range s.Instances {
		i := &s.Instances[n]
		if i.AskedAt.IsZero() || !i.Node.Ready || !i.HadNode {
			continue
		}
		took, before := s.Age(i.AskedAt).Seconds(), cmp.Or(s.TimeToReady, &api.Durations{})
		next := api.Durations{Count: before.Count + 1, Seconds: before.Seconds + took, Within: map[int]int{}} // copied, because a view may share the old map
		for _, limit := range []int{30, 60, 90, 120, 180, 300, 600, 900} {
			if next.Within[limit] = before.Within[limit]; took <= float64(limit) {
				next.Within[limit]++
			}
		}
		s.TimeToReady, i.AskedAt = &next, time.Time{}
	}
}
