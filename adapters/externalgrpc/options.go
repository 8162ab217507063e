package externalgrpc

import (
	"context"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"headcount.dev/headcount/adapters/externalgrpc/internal/protocol"
	"headcount.dev/headcount/internal/pool"
)

// These are the autoscaler's own defaults, for a caller that sends none. It would read a missing field in the reply as zero.
const (
	stockThreshold     = 0.5
	stockUnneededTime  = 10 * time.Minute
	stockUnreadyTime   = 20 * time.Minute
	stockProvisionTime = 15 * time.Minute
)

func (p *provider) NodeGroupGetOptions(ctx context.Context, request *protocol.OptionsRequest) (*protocol.OptionsReply, error) {
	g, err := p.group(ctx, request.GetId())
	switch {
	case status.Code(err) == codes.NotFound:
		// The autoscaler remembers a pool for a while after it has gone, and an error could end its loop.
		return &protocol.OptionsReply{}, nil
	case err != nil:
		return nil, err
	case p.loop.judgingReadiness():
		// At this stage the autoscaler wants only MaxNodeStartupTime, which the protocol lacks. From 1.35, a reply with any
		// options sets it to zero. Starting Nodes would then count as broken, and their pods would cause more scale-ups.
		return &protocol.OptionsReply{}, nil
	}
	return &protocol.OptionsReply{Options: mergeOptions(request.GetDefaults(), g.Options)}, nil
}

// mergeOptions returns nil if the pool overrides nothing, which leaves the autoscaler with its defaults.
func mergeOptions(defaults *protocol.Options, own map[string]string) *protocol.Options {
	if defaults == nil {
		defaults = &protocol.Options{UtilizationThreshold: stockThreshold, GpuUtilizationThreshold: stockThreshold}
	}
	merged := &protocol.Options{
		UtilizationThreshold: defaults.GetUtilizationThreshold(), GpuUtilizationThreshold: defaults.GetGpuUtilizationThreshold(),
		ZeroOrMax: defaults.GetZeroOrMax(), IgnoreDaemonSets: defaults.GetIgnoreDaemonSets(),
	}
	unneeded := durationOf(defaults.GetUnneededTime(), defaults.GetOldUnneededTime(), stockUnneededTime)
	unready := durationOf(defaults.GetUnreadyTime(), defaults.GetOldUnreadyTime(), stockUnreadyTime)
	provision := durationOf(defaults.GetProvisionTime(), defaults.GetOldProvisionTime(), stockProvisionTime)

	parseFloat := func(s string) (float64, error) { return strconv.ParseFloat(s, 64) }
	overrides := override(&merged.UtilizationThreshold, own[pool.UtilizationThreshold], parseFloat) +
		override(&merged.GpuUtilizationThreshold, own[pool.GPUUtilizationThreshold], parseFloat) +
		override(&merged.IgnoreDaemonSets, own[pool.IgnoreDaemonSets], strconv.ParseBool) +
		override(&unneeded, own[pool.UnneededTime], time.ParseDuration) +
		override(&unready, own[pool.UnreadyTime], time.ParseDuration) +
		override(&provision, own[pool.ProvisionTime], time.ParseDuration)
	if overrides == 0 {
		return nil
	}
	merged.UnneededTime, merged.OldUnneededTime = bothWays(unneeded)
	merged.UnreadyTime, merged.OldUnreadyTime = bothWays(unready)
	merged.ProvisionTime, merged.OldProvisionTime = bothWays(provision)
	return merged
}

// override sets a field to the pool's value, if it has one, and returns how many fields it set.
func override[T any](field *T, value string, parse func(string) (T, error)) int {
	parsed, err := parse(value)
	if err != nil {
		return 0
	}
	*field = parsed
	return 1
}

func durationOf(current *durationpb.Duration, old *protocol.OldDuration, stock time.Duration) time.Duration {
	switch {
	case current != nil:
		return current.AsDuration()
	case old != nil:
		return time.Duration(old.GetNanoseconds())
	default:
		return stock
	}
}

func bothWays(d time.Duration) (*durationpb.Duration, *protocol.OldDuration) {
	return durationpb.New(d), &protocol.OldDuration{Nanoseconds: int64(d)}
}
