package main

import (
	"cmp"
	"io"
	"time"

	"github.com/spf13/cobra"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/history"
	"headcount.dev/headcount/internal/report"
	"headcount.dev/headcount/internal/settings"
)

func historyCommand() *cobra.Command {
	command := withSettings[settings.Status](&cobra.Command{
		Use:   "history [POOL]",
		Short: "Show what happened to the pools, and who did it",
		Long:  "Show what happened to the pools, and who did it. POOL is named as for status, and may be one that is gone.",
		Example: `  headcount history --since 2h
  headcount history gpu --since 7d
  headcount history --since 2026-01-05T02:45:00Z --until 2026-01-05T03:15:00Z`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completePools,
	})
	format := outputFlag(command)
	since, until := moment("24h"), moment("")
	command.Flags().Var(&since, "since", "a duration before now, such as 2h or 7d, or an RFC 3339 time")
	command.Flags().Var(&until, "until", "the end, in the same forms (default now)")
	command.RunE = func(command *cobra.Command, args []string) error {
		client, err := statusClient()
		if err != nil {
			return err
		}
		entries, err := client.History(command.Context(), api.HistoryQuery{Since: string(since), Until: string(until), Pool: cmp.Or(args...)})
		if err != nil {
			return withAppHint(err)
		}
		return format.write(command.OutOrStdout(), entries, func(w io.Writer) { report.History(w, entries) })
	}
	return command
}

// moment is a time flag. It is sent to the app as it was typed, because a duration counts back from the app's clock.
type moment string

func (m *moment) Type() string   { return "when" }
func (m *moment) String() string { return string(*m) }

func (m *moment) Set(value string) error {
	*m = moment(value)
	_, err := history.ParseTime("it", value, time.Now())
	return err
}
