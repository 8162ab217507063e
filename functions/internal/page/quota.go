package page

import "headcount.dev/headcount/api"

// gauge draws one quota as a bar whose full width is the limit.
type gauge struct {
	api.Quota
	Left                   int
	UsedWidth, WantedWidth string // what is used, and what would be with every pool at its maximum
}

func newGauge(q api.Quota) gauge {
	width := func(cores int) string {
		if cores >= q.Limit {
			return "100%"
		}
		return percent(max(0, cores), max(1, q.Limit))
	}
	return gauge{Quota: q, Left: max(0, q.Limit-q.Used), UsedWidth: width(q.Used), WantedWidth: width(q.AtMaximum)}
}
