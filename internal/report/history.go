package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/api"
)

// History prints the history. Below it, it prints the commands that show who made each change from outside headcount.
func History(w io.Writer, timeline api.History) {
	if len(timeline.Entries) == 0 {
		Line(w, "Nothing happened in that time.")
	}
	rows := [][]string{{"TIME", "POOL", "KIND", "TARGET", "ACTOR", "CAUSE"}}
	var commands, leads, notes []string
	for _, e := range timeline.Entries {
		actor, target := string(e.Actor), "-"
		if e.Guess {
			actor += "?"
		}
		if e.Target != nil {
			target = fmt.Sprintf("%d -> %d", e.Target.From, e.Target.To)
		}
		if e.Actor == api.ActorOutside && e.Command != "" {
			if !slices.Contains(commands, e.Command) {
				commands = append(commands, e.Command)
				leads = append(leads, fmt.Sprintf("[%d] %s", len(commands), announcement(e)), "    "+e.Command)
			}
			actor += fmt.Sprintf(" [%d]", slices.Index(commands, e.Command)+1)
		}
		rows = append(rows, []string{stamp(e.At), string(e.Pool), string(e.Kind), target, actor, e.Cause})
	}
	if len(rows) > 1 {
		Table(w, "", rows)
	}
	List(w, "Who it was", leads)
	if slices.ContainsFunc(timeline.Entries, func(e api.HistoryEntry) bool { return e.Guess }) {
		notes = append(notes, "An actor with a question mark is only the likeliest one.")
	}
	if timeline.Truncated && len(rows) > 1 {
		notes = append(notes, fmt.Sprintf("These are the newest %d entries. For older ones, add --until %s.", len(rows)-1, timeline.Entries[0].At.Format(time.RFC3339Nano)))
	}
	if timeline.Incomplete {
		notes = append(notes, "Some entries of about that time were dropped for want of room, or cannot be read.")
	}
	List(w, "Notes", notes)
}

func announcement(e api.HistoryEntry) string {
	switch {
	case e.CorrelationID != "":
		return fmt.Sprintf("%s, with correlationId %s", e.Operation, e.CorrelationID)
	case len(e.Candidates) > 0:
		return "several events fit: " + strings.Join(e.Candidates, ", ")
	}
	return "no event gave a correlationId, so this lists all calls of that time"
}
