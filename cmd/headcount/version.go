package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/report"
)

// version is set by the linker.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(version, info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

func fullVersion() string {
	return fmt.Sprintf("%s (ledger format %d, %s)", buildVersion(), ledger.Format, runtime.Version())
}

func versionCommand() *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Print the version, and the ledger format that it writes", Args: cobra.NoArgs}
	format := outputFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		parts := map[string]any{"version": buildVersion(), "ledgerFormat": ledger.Format, "go": runtime.Version()}
		return format.write(command.OutOrStdout(), parts, func(w io.Writer) { report.Line(w, "headcount %s", fullVersion()) })
	}
	return command
}
