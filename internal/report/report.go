// Package report prints pools and changes for a terminal. All outside text passes through text.Printable or text.PrintableJSON.
package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/nodewriter"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/reason"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/text"
)

const dryRun = "This is a dry run: nothing is scaled, and nothing is written to the cluster."

// JSON prints a value for programs.
func JSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(text.PrintableJSON(w))
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Line prints exactly one line. It escapes any control characters in its arguments.
func Line(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(w, text.Printable(fmt.Sprintf(format, args...)))
}

// Table prints rows in aligned columns.
func Table(w io.Writer, indent string, rows [][]string) {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := seq.Map(row, text.Printable)
		_, _ = fmt.Fprintln(table, indent+strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	_ = table.Flush()
}

// Pools prints one row per pool, the quota, all that is wrong, and then the notes.
func Pools(w io.Writer, overview api.Overview) {
	if overview.DryRun {
		Line(w, dryRun)
	}
	if overview.Cluster != "" {
		Line(w, "Cluster: %s", overview.Cluster)
	}
	if len(overview.Pools) == 0 {
		Line(w, "No pools.")
	} else {
		rows := [][]string{{"POOL", "TARGET", "OBSERVED", "EXPECTED", "MIN", "MAX", "REACHABLE", "PHASES", "AGE", "WARNINGS", "SCALES", "VM"}}
		for _, v := range overview.Pools {
			low, high := bounds(v)
			rows = append(rows, []string{string(v.ID), strconv.Itoa(v.TargetSize), strconv.Itoa(v.ObservedCapacity), strconv.Itoa(v.ExpectedNodes),
				low, high, reach(v), Phases(v), age(v.AgeSeconds), strconv.Itoa(len(v.Problems)), scales(v), vm(v)})
		}
		Table(w, "", rows)
	}
	headroom(w, overview.Quotas)
	var problems, notes []string
	for _, v := range overview.Pools {
		for _, note := range v.Notes {
			notes = append(notes, fmt.Sprintf("%s: %s", v.ID, note))
		}
		for _, problem := range v.Problems {
			if problem.Reason != reason.StoreNotWritable { // Every pool has that problem, so it is printed once, among the notices.
				problems = append(problems, fmt.Sprintf("%s: %s", v.ID, withReason(problem.Message, problem.Reason)))
			}
		}
	}
	for _, notice := range overview.Notices {
		problems = append(problems, fmt.Sprintf("%s %s: %s", notice.Kind, notice.Name, withReason(notice.Message, notice.Reason)))
	}
	List(w, "Warnings", problems)
	List(w, "Notes", slices.Concat(notes, overcommitted(overview.Quotas), overview.Notes))
}

// withReason adds a problem's reason to its message, so that the reader can find its section in the troubleshooting page.
func withReason(message, reason string) string {
	return message + " (" + reason + ")"
}

// Phases sums up a pool's instances, such as "3 Running, 1 Failed".
func Phases(v api.Pool) string {
	var parts []string
	counts := v.CountPhases()
	for _, phase := range pool.Phases() {
		if counts[phase] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[phase], phase))
		}
	}
	return orDash(strings.Join(parts, ", "))
}

// Changes describes writes to the cluster, one line for all the objects that got the same.
func Changes(changes []handlers.Change) []string {
	type kind struct {
		action nodewriter.Action
		what   string
	}
	var order []kind
	names := map[kind][]string{}
	for _, change := range changes {
		var parts []string
		for _, key := range slices.Sorted(maps.Keys(change.Set)) {
			parts = append(parts, key+"="+change.Set[key])
		}
		for _, key := range change.Remove {
			parts = append(parts, "remove "+key)
		}
		if change.Reason != "" {
			parts = append(parts, change.Reason)
		}
		k := kind{change.Action, strings.Join(parts, ", ")}
		if names[k] == nil {
			order = append(order, k)
		}
		names[k] = append(names[k], change.Node+change.Object)
	}
	return seq.Map(order, func(k kind) string { return fmt.Sprintf("%s %s: %s", k.action, text.Some(names[k]), k.what) })
}

func section(w io.Writer, title string, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	if header != nil {
		rows = slices.Insert(rows, 0, header)
	}
	_, _ = fmt.Fprintf(w, "\n%s:\n", title)
	Table(w, "  ", rows)
}

// List prints a titled list, if there is anything in it.
func List(w io.Writer, title string, lines []string) {
	section(w, title, nil, slices.Collect(slices.Chunk(lines, 1)))
}

func bounds(v api.Pool) (low, high string) {
	if v.MaxSize == 0 && !v.Scalable {
		return "-", "-"
	}
	return strconv.Itoa(v.MinSize), strconv.Itoa(v.MaxSize)
}

// scales says in a word or two whether headcount scales a pool.
func scales(v api.Pool) string {
	switch {
	case !v.Scalable:
		return "no"
	case v.Paused == nil:
		return "yes"
	case v.Paused.Direction == api.Both:
		return "paused"
	}
	return "paused " + string(v.Paused.Direction)
}

func vm(v api.Pool) string {
	if v.VM == nil {
		return "-"
	}
	return v.VM.String()
}

func age(seconds int) string {
	return duration.HumanDuration(time.Duration(seconds) * time.Second)
}

func orDash(s string) string {
	return cmp.Or(s, "-")
}
