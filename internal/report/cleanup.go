package report

import (
	"fmt"
	"io"
	"slices"

	"headcount.dev/headcount/internal/cleanup"
	"headcount.dev/headcount/internal/text"
)

// shownFailures limits the failures that are printed, so that an error which all Nodes share does not fill the screen.
const shownFailures = 10

// Cleanup prints one row for all the objects that have the same item with the same outcome.
func Cleanup(w io.Writer, r cleanup.Report) {
	Line(w, "API server: %s", r.Server)
	section(w, "Would remove", nil, itemRows(r.Items, cleanup.Found))
	section(w, "Removed", nil, itemRows(r.Items, cleanup.Removed))
	section(w, "Stays", nil, itemRows(r.Items, cleanup.Kept))
	List(w, "Failed", failures(r.Items))
	List(w, "headcount is still running, and puts back what is removed", r.Running)
	Line(w, "")
	found, removed, failed := len(r.Objects(cleanup.Found)), len(r.Objects(cleanup.Removed)), len(r.Objects(cleanup.Failed))
	switch {
	case found > 0:
		Line(w, "%s to clean up. Nothing was written; --yes does it.", text.Count(found, "object"))
	case failed > 0:
		Line(w, "Changed %s, and failed on %d.", text.Count(removed, "object"), failed)
	case removed > 0:
		Line(w, "Changed %s.", text.Count(removed, "object"))
	case len(r.Errors) == 0:
		Line(w, "There is nothing to remove.")
	}
	if len(r.Errors) > 0 {
		Line(w, "Not everything could be read, so there may be more.")
	}
}

func itemRows(items []cleanup.Item, outcome cleanup.Outcome) (rows [][]string) {
	type alike struct{ kind, itemType, key, reason string }
	names := map[alike][]string{}
	for _, item := range items {
		if key := (alike{item.Kind, item.Type, item.Key, item.Reason}); item.Outcome == outcome {
			names[key] = append(names[key], item.Name)
		}
	}
	for key, names := range names {
		rows = append(rows, []string{key.itemType, key.key, text.Count(len(names), key.kind) + ": " + text.Some(names), key.reason})
	}
	slices.SortFunc(rows, slices.Compare)
	return rows
}

func failures(items []cleanup.Item) (lines []string) {
	for _, item := range items {
		if item.Outcome == cleanup.Failed {
			lines = append(lines, fmt.Sprintf("%s %s: %s", item.Kind, item.Name, item.Reason))
		}
	}
	if lines = slices.Compact(lines); len(lines) > shownFailures {
		return append(lines[:shownFailures], fmt.Sprintf("and %d more, which -o json lists", len(lines)-shownFailures))
	}
	return lines
}
