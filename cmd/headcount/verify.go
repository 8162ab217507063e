package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/cmd/internal/contract"
	"headcount.dev/headcount/cmd/internal/wire"
	"headcount.dev/headcount/internal/azureid"
	"headcount.dev/headcount/internal/report"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/internal/work"
)

func verifyCommand() *cobra.Command {
	command := withSettings[settings.Verify](&cobra.Command{
		Use:   "verify-azure SET",
		Short: "Try the simulator's assumptions on an empty scratch scale set; creates VMs",
		Long: "Find out what Azure's capacity counts, and which of the simulator's assumptions hold. SET is the resource ID of an empty\n" +
			"scale set that nothing else uses. It asks before it writes, creates and deletes a few VMs, and leaves the set as it found it.",
		Example: `  az vmss create -g lab -n scratch --image Ubuntu2204 --generate-ssh-keys --instance-count 0 \
    --orchestration-mode Uniform --disable-overprovision --load-balancer ""
  headcount verify-azure "$(az vmss show -g lab -n scratch --query id -o tsv)"`,
		Args: cobra.ExactArgs(1),
	})
	format := outputFlag(command)
	interval := command.Flags().Duration("interval", 5*time.Second, "time between polls")
	command.RunE = func(command *cobra.Command, args []string) error {
		suite, err := connectSuite(args[0], *interval)
		if err != nil {
			return err
		}
		ctx, out, stderr := command.Context(), command.OutOrStdout(), command.ErrOrStderr()
		suite.Progress = func(step string) { report.Line(stderr, "%s %s", time.Now().Format(time.TimeOnly), step) }
		if err := suite.Vet(ctx); err != nil {
			return err
		}
		if err := askUser(ctx, command.InOrStdin(), stderr, args[0], suite.Name); err != nil {
			return err
		}
		result, err := suite.Run(ctx)
		checkup := api.Checkup{Checks: result.Checks}
		if format.json {
			err = errors.Join(err, report.JSON(out, result))
		} else if report.Checkup(out, checkup); result.Behaviour != "" {
			report.Line(out, "The capacity behaviour is %s.", result.Behaviour)
		}
		return errors.Join(err, failures(checkup, nil))
	}
	return command
}

func connectSuite(resource string, interval time.Duration) (contract.Suite, error) {
	id, ok := azureid.Parse(resource)
	if !ok || id.Set == "" || id.VM != "" {
		return contract.Suite{}, settings.Wrong("SET", "%.200q is not the resource ID of a scale set; az vmss show --query id --output tsv prints it", resource)
	}
	if interval <= 0 {
		return contract.Suite{}, settings.Wrong("--interval", "it must be above zero")
	}
	s, err := settings.Load[settings.Verify]()
	if err != nil {
		return contract.Suite{}, err
	}
	arm, err := wire.New(slog.New(slog.DiscardHandler), s.Cloud).ResourceManager(settings.Azure{SubscriptionID: id.Subscription, ARMEndpoint: s.ARMEndpoint})
	return contract.Suite{
		ARM: arm, Group: "/subscriptions/" + url.PathEscape(id.Subscription) + "/resourceGroups/" + url.PathEscape(id.Group), Name: id.Set,
		Interval: interval, Now: time.Now, Sleep: work.Sleep,
	}, err
}

// askUser makes the user type the set's name. No flag can skip that.
func askUser(ctx context.Context, in io.Reader, out io.Writer, resource, name string) error {
	report.Line(out, "This writes to %s.", resource)
	report.Line(out, "It creates and deletes VMs, up to %d at once, and you pay for them. It adds a tag and an extension that fails.", contract.MostVMs)
	report.Line(out, "It puts the set back at the end, and after one Ctrl-C; a second one leaves it as it is.")
	_, _ = fmt.Fprint(out, "Type the set's name to go on: ")
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(io.LimitReader(in, 1024)).ReadString('\n') // whatever came before an error is the answer
		typed <- strings.Trim(line, "\ufeff \t\r\n")
	}()
	select {
	case answer := <-typed:
		if strings.EqualFold(answer, name) {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("not confirmed, so nothing was changed")
}
