// Package demo tells a short story with a replay.
package demo

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/report"
	"headcount.dev/headcount/simulator/replay"
)

//go:embed story.yaml
var story string

// Story is the scenario that the demo plays.
func Story() (replay.Scenario, error) {
	return replay.Parse([]byte(story))
}

// Once plays the story to its end.
func Once(ctx context.Context, w io.Writer, asJSON bool) error {
	if asJSON {
		run, err := play(ctx, io.Discard, replay.Options{}, func(*replay.Player) {})
		if err != nil {
			return err
		}
		return report.JSON(w, run)
	}
	report.Line(w, "The real handlers and Azure SDK, on simulated Azure and a cluster in memory.")
	run, err := play(ctx, w, replay.Options{}, func(*replay.Player) {})
	if err != nil {
		return err
	}
	_, _ = fmt.Fprint(w, "\nIn the end, as headcount status shows it:\n\n")
	report.Pools(w, api.Overview{Pools: run.Pools})
	_, _ = fmt.Fprint(w, "\nNext: headcount demo --serve for the status page, or headcount plan --help for your own cluster.\n")
	return nil
}

// play prints a chapter for each step that has a "say" text, and calls pause after each chapter.
func play(ctx context.Context, w io.Writer, o replay.Options, pause func(*replay.Player)) (replay.Run, error) {
	scenario, err := Story()
	if err != nil {
		return replay.Run{}, err
	}
	var c chapter
	o.OnStep = func(p *replay.Player, result replay.Result) {
		if result.Say != "" {
			c.title = result.Say
		}
		c.changes = append(c.changes, result.Changes...)
		if next := result.Step; c.title != "" && (next == len(scenario.Steps) || scenario.Steps[next].Say != "") {
			c.print(w, p.Overview)
			c = chapter{number: c.number + 1, before: p.Overview}
			pause(p)
		}
	}
	return replay.Play(ctx, scenario, o)
}

type chapter struct {
	number  int
	title   string
	before  api.Overview
	changes []handlers.Change
}

// print shows the pools that the chapter touched.
func (c chapter) print(w io.Writer, after api.Overview) {
	_, _ = fmt.Fprintf(w, "\n%d. %s\n", c.number+1, c.title)
	rows := [][]string{{"POOL", "TARGET", "IN AZURE", "INSTANCES"}}
	var remarks []string
	for _, now := range after.Pools {
		was, _ := c.before.Find(string(now.ID))
		said := len(remarks)
		for _, warning := range now.Warnings {
			if !slices.Contains(was.Warnings, warning) {
				remarks = append(remarks, "warning: "+warning)
			}
		}
		for _, instance := range now.Instances {
			if instance.Error != nil && was.CountPhases()[api.Failed] == 0 {
				remarks = append(remarks, fmt.Sprintf("instance %s: %s, told to the autoscaler as %s", path.Base(instance.ProviderID), instance.Error.Code, instance.Error.Class))
			}
		}
		if was.ID != "" && was.ReachableSize != now.ReachableSize && now.Paused == nil {
			remarks = append(remarks, fmt.Sprintf("%s can reach %d of its maximum of %d", now.ID.Name(), now.ReachableSize, now.MaxSize))
		}
		written := slices.ContainsFunc(c.changes, func(change handlers.Change) bool { return change.Pool == now.ID })
		if written || len(remarks) > said || was.TargetSize != now.TargetSize || report.Phases(was) != report.Phases(now) {
			target := strconv.Itoa(now.TargetSize)
			if was.ID != "" && was.TargetSize != now.TargetSize {
				target = fmt.Sprintf("%d -> %d", was.TargetSize, now.TargetSize)
			}
			rows = append(rows, []string{now.ID.Name(), target, strconv.Itoa(now.ObservedCapacity), report.Phases(now)})
		}
	}
	report.Table(w, "   ", rows)
	if c.number > 0 {
		remarks = append(remarks, report.Changes(c.changes)...)
	}
	for _, remark := range remarks {
		report.Line(w, "   > %s", strings.ReplaceAll(remark, "k8s.io_cluster-autoscaler_node-template_", "..."))
	}
}
