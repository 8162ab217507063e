package page

import (
	"slices"
	"time"

	"headcount.dev/headcount/api"
)

const (
	// Happenings is how many entries of the history the page has room for.
	Happenings      = 50
	shownHappenings = 8 // Further entries are behind a disclosure triangle.
)

// timeline is the part of the page that shows the recent history, the newest entry first.
type timeline struct {
	api.History
	Shown, Folded []happening
	Failure       string // why it cannot be read
}

type happening struct {
	api.HistoryEntry
	Time   string
	Linked bool // its pool has a card
	Bad    bool
}

func newTimeline(o Options, cards []*card) *timeline {
	if o.HistoryErr != nil {
		return &timeline{Failure: o.HistoryErr.Error()}
	}
	if o.History == nil {
		return nil
	}
	var all []happening
	for _, e := range slices.Backward(o.History.Entries) {
		h := happening{
			HistoryEntry: e, Time: e.At.UTC().Format(time.TimeOnly),
			Linked: slices.ContainsFunc(cards, func(c *card) bool { return c.ID == e.Pool }),
			Bad:    e.Kind == api.HistoryFailure || e.Kind == api.HistoryShortage || e.Kind == api.HistoryEviction,
		}
		if e.At.UTC().YearDay() != o.Now.UTC().YearDay() {
			h.Time = e.At.UTC().Format("2 Jan 15:04")
		}
		if e.Actor != api.ActorOutside {
			h.Command = "" // The command would only show that headcount made the change.
		}
		all = append(all, h)
	}
	shown := min(len(all), shownHappenings)
	return &timeline{History: *o.History, Shown: all[:shown], Folded: all[shown:]}
}
