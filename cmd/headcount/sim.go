package main

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"headcount.dev/headcount/cmd/internal/demo"
	"headcount.dev/headcount/internal/loopback"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/internal/text"
	"headcount.dev/headcount/simulator/export"
	"headcount.dev/headcount/simulator/sim"
)

func simCommand() *cobra.Command {
	var (
		config    sim.Config
		delivery  sim.Delivery
		webhook   sim.Webhook
		listen    string
		behaviour string
		states    []string
		empty     bool
		denied    []string
	)
	command := &cobra.Command{
		Use:   "sim",
		Short: "Serve simulated Azure",
		Long: "Serve simulated Azure on loopback. Without --state it starts with example sets in group mc_shop.\n" +
			"POST /sim/changes changes it and GET /sim/state shows it. Events are posted with HEADCOUNT_TOKEN, if that is set.",
		Example: `  headcount sim --deliver-to http://127.0.0.1:8080/api/events --loss 0.2 --reorder 0.5
  HEADCOUNT_ARM_ENDPOINT=http://127.0.0.1:8081 HEADCOUNT_SUBSCRIPTION_ID=` + sim.DefaultSubscription + ` \
  HEADCOUNT_RESOURCE_GROUPS=mc_shop HEADCOUNT_STORE=sim.db headcount serve
  curl 127.0.0.1:8081/sim/changes -d '{"do":"evict","set":"aks-spot-vmss","instance":"1"}'`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	flags.StringVar(&listen, "listen", "127.0.0.1:8081", "loopback address to serve on")
	flags.StringArrayVar(&states, "state", nil, "exported `FILE` or directory to start from; repeatable")
	flags.BoolVar(&empty, "empty", false, "start without the example sets")
	flags.StringVar(&behaviour, "behaviour", string(sim.Counted), "what the capacity counts: counted, uncounted, rollback, lagging or unlisted")
	flags.IntVar(&config.PageSize, "page-size", 100, "VMs per page")
	flags.BoolVar(&config.NoThrottling, "no-throttling", false, "leave out Azure's request buckets")
	flags.StringArrayVar(&denied, "deny", nil, "an `ACTION` that the caller lacks, such as Microsoft.Compute/skus/read; repeatable")
	flags.StringVar(&webhook.URL, "deliver-to", "", "loopback `URL` to post events to")
	flags.Float64Var(&delivery.Loss, "loss", 0, "chance that an event is lost")
	flags.Float64Var(&delivery.Repeat, "repeat", 0, "chance that an event comes twice")
	flags.Float64Var(&delivery.Reorder, "reorder", 0, "chance that an event comes out of order")
	flags.Uint64Var(&delivery.Seed, "seed", 1, "seed for those chances")

	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if config.Behaviour, err = sim.ParseBehaviour(behaviour); err != nil {
			return settings.Wrong("--behaviour", "%v", err)
		}
		if err := delivery.Validate(); err != nil {
			return settings.Wrong("--loss, --repeat or --reorder", "%v", err)
		}
		if webhook.URL != "" && !loopback.URL(webhook.URL) {
			return settings.Wrong("--deliver-to", "it must be a loopback URL")
		}
		if err := checkLoopback(listen); err != nil {
			return err
		}
		azure := sim.New(config)
		if err := fill(azure, states, empty); err != nil {
			return err
		}
		d := &daemon{log: slog.New(slog.NewJSONHandler(text.PrintableJSON(command.OutOrStdout()), nil))}
		if token := os.Getenv("HEADCOUNT_TOKEN"); token != "" {
			webhook.Header = http.Header{"Authorization": {"Bearer " + token}}
		}
		if webhook.URL != "" {
			webhook.OnError = func(err error) { d.log.Warn("event not delivered", slog.String("error", err.Error())) }
			d.add(func(ctx context.Context) error { return azure.Deliver(ctx, webhook, delivery) })
		}
		if err := d.serveHTTP("--listen", listen, sim.NewFront(azure, denied...)); err != nil {
			return err
		}
		return d.run(command.Context())
	}
	return command
}

// checkLoopback refuses any address but loopback, for the servers that have no token.
func checkLoopback(address string) error {
	if !loopback.Address(address) {
		return settings.Wrong("--listen", "%q is not a loopback address and port", address)
	}
	return nil
}

func fill(azure *sim.Azure, states []string, empty bool) error {
	if len(states) > 0 || empty {
		state, err := export.Read(states...)
		return errors.Join(err, state.Load(azure))
	}
	story, err := demo.Story()
	for _, change := range story.Azure {
		err = errors.Join(err, azure.Apply(change))
	}
	azure.TakeEvents()
	return err
}
