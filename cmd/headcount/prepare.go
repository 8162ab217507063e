package main

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"headcount.dev/headcount/cmd/internal/prepare"
	"headcount.dev/headcount/cmd/internal/wire"
	"headcount.dev/headcount/internal/settings"
)

func prepareCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "prepare PLAN",
		Short:  "Run as the chart's hook: make the Secrets that are missing, and move the ledger if its store changes",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var plan prepare.Plan
			data, err := os.ReadFile(args[0])
			if err == nil {
				err = json.Unmarshal(data, &plan)
			}
			if err != nil {
				return fmt.Errorf("reading the plan: %w", err)
			}
			log := newLogger(command.OutOrStdout(), slog.LevelInfo)
			client, err := wire.New(log, settings.AzurePublic).OwnCluster()
			if err != nil {
				return err
			}
			return prepare.Run(command.Context(), client, plan, log)
		},
	}
}
