package main

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"headcount.dev/headcount/adapters/externalgrpc"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/cmd/internal/doctor"
	"headcount.dev/headcount/cmd/internal/wire"
	"headcount.dev/headcount/internal/report"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/internal/text"
)

func doctorCommand() *cobra.Command {
	command := withSettings[settings.Doctor](&cobra.Command{
		Use:   "doctor",
		Short: "Check the settings, the rights and what a running headcount has heard; writes nothing",
		Long: "Check the settings, the sign-in, the rights in Azure and Kubernetes, that some pool can scale, the Nodes, the store,\n" +
			"the queue and the certificates. It writes nothing.\n" +
			"By itself it checks the settings below with your identity. With --app, or if HEADCOUNT_APP_URL is set, a running\n" +
			"headcount checks its own, and is found as by headcount status.",
		Example: `  HEADCOUNT_SUBSCRIPTION_ID=ID HEADCOUNT_RESOURCE_GROUPS=GROUP headcount doctor
  HEADCOUNT_APP_URL=https://NAME.azurewebsites.net HEADCOUNT_APP_KEY=$(cat key) headcount doctor
  kubectl -n headcount exec deploy/headcount -- /headcount doctor --app`,
		Args: cobra.NoArgs,
	})
	format, flags := outputFlag(command), command.Flags()
	app := flags.Bool("app", false, "have the running headcount check itself")
	agent := flags.Bool("agent", false, "in the agent's pod: check its rights, and have its app check itself")
	ignored := flags.StringSlice("ignore", nil, "an `AREA` whose failures leave the exit code 0: "+strings.Join(doctor.Areas(), ", "))
	beforeHelm := flags.Bool("before-helm", false, "only warn of what installing the chart will supply, such as the rights in Kubernetes")
	command.RunE = func(command *cobra.Command, _ []string) error {
		for _, area := range *ignored {
			if !slices.Contains(doctor.Areas(), area) {
				return settings.Wrong("--ignore", "%q is not one of %s", area, strings.Join(doctor.Areas(), ", "))
			}
		}
		examine := examineHere
		if *agent {
			examine = examineAgent
		} else if *app || !flags.Changed("app") && strings.TrimSpace(os.Getenv("HEADCOUNT_APP_URL")) != "" {
			examine = examineApp
		}
		stop := report.Progress(command.ErrOrStderr(), func() string { return "Checking" })
		checkup, err := examine(command.Context())
		stop()
		if err == nil {
			checkup, err = withPod(checkup)
		}
		if wrong, ok := errors.AsType[*settings.Error](err); ok {
			checkup, err = doctor.Misconfigured(time.Now(), err), settings.Wrong(wrong.Variable, "nothing else was checked")
		} else if err != nil {
			return err
		}
		if *beforeHelm {
			checkup = doctor.BeforeHelm(checkup)
		}
		err = errors.Join(err, format.write(command.OutOrStdout(), checkup, func(w io.Writer) { report.Checkup(w, checkup) }))
		return cmp.Or(err, failures(checkup, *ignored))
	}
	return command
}

func failures(checkup api.Checkup, ignored []string) error {
	failed := seq.Filter(checkup.Checks, func(c api.Check) bool { return c.Verdict == api.CheckFailed && !slices.Contains(ignored, c.Area) })
	if len(failed) == 0 {
		return nil
	}
	return fmt.Errorf("%s failed", text.Count(len(failed), "check"))
}

func examineHere(ctx context.Context) (api.Checkup, error) {
	s, err := settings.Load[settings.Doctor]()
	if err != nil {
		return api.Checkup{}, err
	}
	d, err := wire.New(slog.New(slog.DiscardHandler), s.Cloud).Doctor(s.Reconciler, s.Queue)
	if err != nil {
		return api.Checkup{}, err
	}
	checkup, _ := d.Examine(ctx)
	return checkup, nil
}

func examineApp(ctx context.Context) (api.Checkup, error) {
	client, err := statusClient()
	if err != nil {
		return api.Checkup{}, err
	}
	checkup, err := client.Checkup(ctx)
	if err != nil {
		checkup = api.Checkup{At: time.Now().UTC(), Checks: []api.Check{{
			Area: "app", Name: "answer", Verdict: api.CheckFailed, Detail: err.Error(),
			Fix: "see that headcount is running and is no older than this one, and check HEADCOUNT_APP_URL, and HEADCOUNT_APP_KEY or HEADCOUNT_TOKEN",
		}}}
	}
	return checkup, nil
}

func examineAgent(ctx context.Context) (api.Checkup, error) {
	s, err := settings.Load[settings.Agent]()
	if err != nil {
		return api.Checkup{}, err
	}
	d, err := wire.New(slog.New(slog.DiscardHandler), s.Cloud).AgentDoctor(s)
	if err != nil {
		return api.Checkup{}, err
	}
	checkup, err := examineApp(ctx)
	return doctor.With(checkup, d.ExamineAgent(ctx)...), err
}

// withPod adds the checks of the gRPC port, if this process's settings have one. They run here because a Functions app cannot see
// its agent's settings.
func withPod(checkup api.Checkup) (api.Checkup, error) {
	s, err := settings.Load[settings.Pod]()
	if err != nil {
		return checkup, err
	}
	return doctor.With(checkup, doctor.ExaminePod(s, time.Now(), func() (*x509.Certificate, []*x509.Certificate, error) {
		return externalgrpc.Certificates(externalgrpc.Options{Cert: s.GRPCCert, Key: s.GRPCKey, ClientCA: s.GRPCClientCA})
	})...), nil
}
