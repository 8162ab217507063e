package main

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"

	"headcount.dev/headcount/internal/report"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/simulator/export"
	"headcount.dev/headcount/simulator/replay"
	"headcount.dev/headcount/simulator/sim"
)

func replayCommand() *cobra.Command {
	command := withSettings[settings.Offline](&cobra.Command{
		Use:   "replay FILE...",
		Short: "Run recorded events or a scenario through the real handlers, on simulated Azure",
		Long: "Run files, in order, through the real handlers on simulated Azure and a virtual clock, and print what each step changed.\n" +
			"A file holds events (JSON, JSON Lines or a dead-letter blob) or a scenario. An expectation that fails exits 1.",
		Example: "  headcount replay examples/scenarios/spot-eviction.yaml\n  headcount replay dead-letters/*.json --state exports -o json",
		Args:    cobra.MinimumNArgs(1),
		PreRun:  warnOfUnknownSettings,
	})
	format := outputFlag(command)
	states := command.Flags().StringArray("state", nil, "exported `FILE` or directory to start from; repeatable")
	behaviour := command.Flags().String("behaviour", "", "what the capacity counts: counted, uncounted, rollback, lagging or unlisted")
	command.RunE = func(command *cobra.Command, files []string) (err error) {
		var o replay.Options
		if o.Settings, err = settings.Load[settings.Offline](); err != nil {
			return err
		}
		if *behaviour != "" {
			if o.Behaviour, err = sim.ParseBehaviour(*behaviour); err != nil {
				return settings.Wrong("--behaviour", "%v", err)
			}
		}
		scenario, err := replay.Read(files...)
		if err != nil {
			return err
		}
		if o.State, err = export.Read(*states...); err != nil {
			return err
		}
		var done atomic.Int64
		o.OnStep = func(*replay.Player, replay.Result) { done.Add(1) }
		stop := report.Progress(command.ErrOrStderr(), func() string { return fmt.Sprintf("Step %d of %d", done.Load(), len(scenario.Steps)) })
		run, err := replay.Play(command.Context(), scenario, o)
		stop()
		if len(run.Steps) == 0 {
			return err
		}
		return errors.Join(err, format.write(command.OutOrStdout(), run, run.Print))
	}
	return command
}
