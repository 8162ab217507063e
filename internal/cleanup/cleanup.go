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
	// putBackTime is long enough for a running headcount to restore an annotation that was removed.
	putBackTime = 2 * time.Second
)

// Cluster is the cluster to clean up.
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
	// Running lists the evidence that headcount is still running.
	Running []string `json:"running,omitempty"`
	// Errors says what could not be read. Items may then lack some things.
	Errors []string `json:"errors,omitempty"`
}

// List reports what headcount has put on the cluster, and writes nothing. If it fails, the report has whatever could be read.
func (c Cluster) List(ctx context.Context) (Report, error) {
	traces, err := c.find(ctx)
	return c.report(traces, c.runningPods(ctx), err), err
}

// TakeBack removes everything of ours that is not meant to stay. It tries every item, and then fails if any is left.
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

// runningPods ignores errors, so that a user who may not list pods can still clean up.
func (c Cluster) runningPods(ctx context.Context) (signs []string) {
	pods, _ := c.Pods(ctx)
	for _, pod := range pods {
		signs = append(signs, "pod "+pod+" is running")
	}
	return signs
}

// write removes the traces. Those of one object are removed one after another, because the writes would conflict.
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

// conclude records the result of the write in the trace's items, which all copies of the trace share.
func (t Trace) conclude(err error) {
	for n := range t.Items {
		if item := &t.Items[n]; err != nil {
			item.Outcome, item.Reason = Failed, err.Error()
		} else if item.Outcome == Found {
			item.Outcome = Removed
		}
	}
}

// putBack reads the cluster again, and names the objects on which a removed item has come back. That reveals a headcount which
// runs outside the cluster. If the read fails, putBack returns no names.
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
