// Package cleanup lists what headcount has put on a cluster, and takes it back.
//
// It needs no ledger, because the objects themselves show what is ours. The adapter that writes a thing is
// also the Source that finds it, and decides whether it should stay.
package cleanup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/text"
	"headcount.dev/headcount/internal/work"
)

const (
	// writers is how many objects are written at once.
	writers = 32
	// putBackTime is enough for a headcount that watches the Nodes to restore an annotation.
	putBackTime = 2 * time.Second
)

// Cluster is where to look.
type Cluster struct {
	Server  string
	Sources []Source
	// Pods names the pods in which headcount is running.
	Pods  func(context.Context) ([]string, error)
	Sleep func(time.Duration)
}

// Report is what was found, and what became of it.
type Report struct {
	Server string `json:"server"`
	Items  []Item `json:"items"`
	// Running has the signs that a headcount is still at work.
	Running []string `json:"running,omitempty"`
	// Errors says what could not be read. Items may then lack some things.
	Errors []string `json:"errors,omitempty"`
}

// List writes nothing. If it fails, the report has whatever could be read.
func (c Cluster) List(ctx context.Context) (Report, error) {
	traces, err := c.find(ctx)
	return c.report(traces, c.runningPods(ctx), err), err
}

// TakeBack removes all that is ours and is not meant to stay. It fails, after trying all of it, if some is left.
func (c Cluster) TakeBack(ctx context.Context) (Report, error) {
	running := c.runningPods(ctx)
	traces, readErr := c.find(ctx)
	anyTime := seq.Filter(traces, func(t Trace) bool { return !t.OnlyWhenStopped })
	write(ctx, anyTime)

	var putBackErr error
	if names := c.putBack(ctx, anyTime); len(names) > 0 {
		running = append(running, "what was removed is back on "+text.Some(names))
		putBackErr = errors.New("something has put back what was removed; stop headcount, and run this again")
	}
	if last := seq.Filter(traces, func(t Trace) bool { return t.OnlyWhenStopped }); len(running) == 0 {
		write(ctx, last)
	} else {
		for _, trace := range last {
			trace.conclude(errors.New("it is not safe to remove while headcount is running"))
		}
	}

	report := c.report(traces, running, readErr)
	var writeErr error
	if failed := report.Objects(Failed); len(failed) > 0 {
		writeErr = fmt.Errorf("could not clean up %s", text.Some(failed))
	}
	return report, errors.Join(readErr, writeErr, putBackErr)
}

func (c Cluster) find(ctx context.Context) (all []Trace, err error) {
	for _, source := range c.Sources {
		traces, sourceErr := source(ctx)
		all, err = append(all, traces...), errors.Join(err, sourceErr)
	}
	return all, err
}

// runningPods is only a hint, so a user who may not list pods can still clean up.
func (c Cluster) runningPods(ctx context.Context) (signs []string) {
	pods, _ := c.Pods(ctx)
	for _, pod := range pods {
		signs = append(signs, "pod "+pod+" is running")
	}
	return signs
}

// write takes one object's traces in turn, since its writes would conflict with each other.
func write(ctx context.Context, traces []Trace) {
	byObject := map[Object][]Trace{}
	for _, trace := range traces {
		if object := trace.Items[0].Object; trace.TakeBack != nil {
			byObject[object] = append(byObject[object], trace)
		}
	}
	_ = work.Each(writers, slices.Collect(maps.Values(byObject)), func(traces []Trace) error {
		for _, trace := range traces {
			trace.conclude(fault.Ignore(trace.TakeBack(ctx), fault.NotFound))
		}
		return nil // The items have the errors.
	})
}

// conclude notes the result of the trace's write in its items, which all copies of the trace share.
func (t Trace) conclude(err error) {
	for n := range t.Items {
		if item := &t.Items[n]; err != nil {
			item.Outcome, item.Reason = Failed, err.Error()
		} else if item.Outcome == Found {
			item.Outcome = Removed
		}
	}
}

// putBack looks again, and names the objects that have regained a removed item. That shows a headcount which
// runs outside the cluster. A look that fails shows nothing, and does not undo what was done.
func (c Cluster) putBack(ctx context.Context, written []Trace) []string {
	removed := map[Item]bool{}
	for _, item := range itemsOf(written) {
		if item.Outcome == Removed {
			removed[item.Item(item.Type, item.Key, "")] = true
		}
	}
	if len(removed) == 0 || ctx.Err() != nil {
		return nil
	}
	c.Sleep(putBackTime)
	again, _ := c.find(ctx)
	back := seq.Filter(itemsOf(again), func(item Item) bool { return removed[item.Item(item.Type, item.Key, "")] })
	return Report{Items: back}.Objects(Found)
}

func (c Cluster) report(traces []Trace, running []string, readErr error) Report {
	report := Report{Server: c.Server, Items: itemsOf(traces), Running: running}
	if readErr != nil {
		report.Errors = strings.Split(readErr.Error(), "\n")
	}
	return report
}

func itemsOf(traces []Trace) []Item {
	items := []Item{}
	for _, trace := range traces {
		items = append(items, trace.Items...)
	}
	return items
}

// Objects names the objects that have an item with this outcome.
func (r Report) Objects(outcome Outcome) []string {
	var names []string
	for _, item := range r.Items {
		if item.Outcome == outcome {
			names = append(names, item.Kind+" "+item.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
