package main

import (
	"errors"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"headcount.dev/headcount/cmd/internal/wire"
	"headcount.dev/headcount/internal/report"
	"headcount.dev/headcount/internal/settings"
)

func cleanupCommand() *cobra.Command {
	command := withSettings[settings.Cleanup](&cobra.Command{
		Use:   "cleanup",
		Short: "List what headcount has put on the cluster; with --yes, take it back",
		Long: "List the annotations, taints and conditions that headcount has put on your kubeconfig's cluster. With --yes, take them back.\n" +
			"What someone else has set stays, and so does what a Node needs in order to work. Stop headcount first, or it puts them back.",
		Example: `  headcount cleanup
  headcount cleanup --yes`,
		Args:   cobra.NoArgs,
		PreRun: warnOfUnknownSettings,
	})
	format := outputFlag(command)
	yes := command.Flags().Bool("yes", false, "take it back; without this, nothing is written")
	command.RunE = func(command *cobra.Command, _ []string) error {
		s, err := settings.Load[settings.Cleanup]()
		if err != nil {
			return err
		}
		cluster, err := wire.New(slog.New(slog.DiscardHandler), s.Cloud).Cleanup(s)
		if err != nil {
			return err
		}
		work, doing := cluster.List, "Reading "
		if *yes {
			work, doing = cluster.TakeBack, "Cleaning up "
		}
		stop := report.Progress(command.ErrOrStderr(), func() string { return doing + cluster.Server })
		result, err := work(command.Context())
		stop()
		return errors.Join(err, format.write(command.OutOrStdout(), result, func(w io.Writer) { report.Cleanup(w, result) }))
	}
	return command
}
