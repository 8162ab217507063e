package page

import (
	"cmp"
	"fmt"
	"slices"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/text"
)

const shownProblems = 8 // Further problems are behind a disclosure triangle.

// fleet is the whole page.
type fleet struct {
	Options
	Cluster string
	Level   level
	Verdict string
	Down    bool // The ledger could not be read.
	DryRun  bool

	Problems, MoreProblems []problem

	Target   int
	Bar      bar
	Groups   []group // by ID
	Cards    []*card // the worst first
	Quotas   []gauge
	Timeline *timeline
	Notes    []string
}

type group struct {
	Name  string
	Cards []*card
}

func newFleet(overview api.Overview, o Options) fleet {
	f := fleet{Options: o, Cluster: overview.Cluster, DryRun: overview.DryRun, Notes: overview.Notes}
	for _, quota := range overview.Quotas {
		f.Quotas = append(f.Quotas, newGauge(quota))
	}
	phases := map[api.Phase]int{}
	for _, view := range overview.Pools {
		c := newCard(view, o.Now, o.StaleAfter)
		if len(f.Groups) == 0 || f.Groups[len(f.Groups)-1].Name != c.Group {
			f.Groups = append(f.Groups, group{Name: c.Group})
		}
		last := &f.Groups[len(f.Groups)-1]
		last.Cards, f.Cards = append(last.Cards, c), append(f.Cards, c)
		f.Target += view.TargetSize
		for _, part := range c.Bar.Parts {
			phases[part.Phase] += part.Count
		}
	}
	f.Bar, f.Timeline = newBar(phases), newTimeline(o, f.Cards)
	slices.SortStableFunc(f.Cards, func(a, b *card) int { return cmp.Compare(b.Level, a.Level) })

	problems := gather(overview, f.Cards)
	shown := min(len(problems), shownProblems)
	f.Problems, f.MoreProblems = problems[:shown], problems[shown:]
	if len(problems) > 0 {
		f.Level = problems[0].Level
	}
	f.Verdict = verdict(f.Cards, len(problems))
	return f
}

func verdict(cards []*card, problems int) string {
	troubled := seq.Count(cards, func(c *card) bool { return c.Level != fine })
	switch {
	case troubled == 1:
		return fmt.Sprintf("1 of %s needs attention", text.Count(len(cards), "pool"))
	case troubled > 1:
		return fmt.Sprintf("%d of %d pools need attention", troubled, len(cards))
	case problems > 0:
		return text.Count(problems, "problem") + " outside the pools"
	case len(cards) == 0:
		return "No pools found"
	default:
		return text.Count(len(cards), "pool") + ", no problems"
	}
}

// bar shows instances by phase.
type bar struct {
	Total int
	Parts []part // one for each phase, empty ones too
}

type part struct {
	Phase    api.Phase
	Count    int
	X, Width string
}

func newBar(counts map[api.Phase]int) bar {
	var b bar
	for _, count := range counts {
		b.Total += count
	}
	// One failure among a thousand must still be visible.
	weight := func(count int) int { return max(100*count, min(count, 1)*b.Total) }
	whole, x := 0, 0
	for _, count := range counts {
		whole += weight(count)
	}
	for _, phase := range pool.Phases() {
		w := weight(counts[phase])
		b.Parts = append(b.Parts, part{Phase: phase, Count: counts[phase], X: percent(x, max(whole, 1)), Width: percent(w, max(whole, 1))})
		x += w
	}
	return b
}
