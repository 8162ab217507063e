package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"headcount.dev/headcount/cmd/internal/telemetry"
	"headcount.dev/headcount/cmd/internal/wire"
	"headcount.dev/headcount/functions"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/settings"
)

func functionsCommand() *cobra.Command {
	return daemonCommand(handleFunctions, &cobra.Command{
		Use:     "functions",
		Short:   "Run as the custom handler of an Azure Functions app",
		Long:    "Run as the custom handler of an Azure Functions app. The host starts this command, as host.json says.",
		Example: "  make func       run the app on this machine\n  make package    build the zip to deploy",
	})
}

func handleFunctions(ctx context.Context, s settings.Functions, log *slog.Logger) (err error) {
	wiring := wire.New(log, s.Cloud)
	var queue handlers.Queue = noQueue{}
	if s.Queue == "" {
		log.Warn("HEADCOUNT_QUEUE is not set: rechecks wait for the next sweep")
	} else if queue, err = wiring.Queue(s.Queue, s.State); err != nil {
		return err
	}
	service, err := wiring.Functions(s.Reconciler, queue, telemetry.Logs{Log: log})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, service.Close()) }()

	app := telemetry.Logged{Reconciler: service.Reconciler, Log: log}
	host := functions.Host(app, functions.Options{Log: log, Now: time.Now, SweepInterval: s.SweepInterval, Checkup: wiring.Checkup(s.Reconciler, s.Queue, service)})
	d := &daemon{log: log}
	// The invocation paths have no key of their own, so only the host on this machine may reach them.
	if err := d.serveHTTP("FUNCTIONS_CUSTOMHANDLER_PORT", fmt.Sprintf("127.0.0.1:%d", s.Port), host); err != nil {
		return err
	}
	return d.run(ctx)
}

// noQueue drops rechecks. The next sweep finds them in the records, and runs them.
type noQueue struct{}

func (noQueue) Send(context.Context, handlers.Task, time.Duration) error { return nil }
