package page

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/seq"
)

const chartSteps = 40

// chart draws target against observed size. Each change takes one step of equal width: on a time
// axis, a burst that took a minute would vanish beside a quiet night.
type chart struct {
	Steps, Top       int    // The plot's width is counted in size changes, and its height in instances.
	Target, Observed string // SVG paths in those units
	Grid             []gridLine
	Failures         []mark
	Since            string
}

type gridLine struct {
	Y    string
	Size int
}

type mark struct{ X, Y, Text string }

func newChart(view api.Pool, now time.Time) chart {
	changes := slices.Clone(seq.Last(view.History, chartSteps))
	if n := len(changes) - 1; n < 0 || changes[n].To != view.TargetSize || changes[n].Observed != view.ObservedCapacity {
		changes = append(changes, api.SizeChange{At: view.ObservedAt, To: view.TargetSize, Observed: view.ObservedCapacity})
	}
	c := chart{Steps: len(changes), Since: span(now.Sub(changes[0].At))}
	for _, change := range changes {
		c.Top = max(c.Top, change.To, change.Observed)
	}
	c.Top += 2 - c.Top%2 // This leaves room above the line, and makes the middle of the axis a whole number.
	for _, size := range []int{0, c.Top / 2, c.Top} {
		c.Grid = append(c.Grid, gridLine{Y: percent(c.Top-size, c.Top), Size: size})
	}
	c.Target = c.stairs(changes, func(change api.SizeChange) int { return change.To })
	c.Observed = c.stairs(changes, func(change api.SizeChange) int { return change.Observed })
	for n, change := range changes {
		if change.Failure {
			said := span(now.Sub(change.At)) + " ago: " + change.Cause
			c.Failures = append(c.Failures, mark{X: percent(n, c.Steps), Y: percent(c.Top-change.To, c.Top), Text: said})
		}
	}
	return c
}

func (c chart) stairs(changes []api.SizeChange, size func(api.SizeChange) int) string {
	var path strings.Builder
	fmt.Fprintf(&path, "M0 %d", c.Top-size(changes[0]))
	for n := 1; n < len(changes); n++ {
		if size(changes[n]) != size(changes[n-1]) {
			fmt.Fprintf(&path, "H%dV%d", n, c.Top-size(changes[n]))
		}
	}
	fmt.Fprintf(&path, "H%d", c.Steps)
	return path.String()
}
