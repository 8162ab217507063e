package doctor

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers"
)

// App is the running process.
type App interface {
	Pools(ctx context.Context, etag string) (api.Overview, error)
	LastHeard(ctx context.Context) (handlers.Heard, error)
	StoreTrouble() error
}

// heard returns when the running headcount last heard from each caller. If that is unknown, it reports the named checks as skipped.
func (e *exam) heard(ctx context.Context, names string) (heard handlers.Heard, ok bool) {
	if e.App == nil {
		e.skip(names, "only a running headcount knows; give --app")
		return heard, false
	}
	heard, err := e.App.LastHeard(ctx)
	if err != nil {
		e.skip(names, "the store cannot be read")
	}
	return heard, err == nil
}

func (e *exam) ago(at time.Time) string {
	return "last heard " + duration.HumanDuration(max(0, e.Now().Sub(at))) + " ago"
}

// checkCallers checks that the agent and the autoscaler have called recently.
func (e *exam) checkCallers(ctx context.Context) {
	heard, ok := e.heard(ctx, "agent and autoscaler")
	if !ok {
		return
	}
	const agentFix = "check the agent's pod, HEADCOUNT_APP_URL and HEADCOUNT_APP_KEY; headcount doctor --agent in that pod checks its rights"
	switch {
	case !e.Functions || e.Workload == nil:
	case heard.Agent.IsZero() && e.Settings.Scaling:
		e.fail("agent", "never heard, so no autoscaler can reach the app", "install the agent, or "+agentFix)
		e.awaitsChart(true)
	case heard.Agent.IsZero():
		e.warn("agent", "never heard, so changes of Nodes wait for the sweep", "install the agent, or "+agentFix)
	case heard.AgentSilent:
		e.fail("agent", e.ago(heard.Agent), agentFix)
	default:
		e.pass("agent", e.ago(heard.Agent))
	}
	const autoscalerFix = "check the autoscaler's pod and log, its cloud config's address, HEADCOUNT_GRPC_LISTEN and the certificates"
	switch {
	case !e.Settings.Scaling:
		e.skip("autoscaler", "scaling is off")
	case heard.AutoscalerOverdue:
		e.fail("autoscaler", "never heard, though its port has been served for minutes, so nothing is scaled", autoscalerFix)
		e.awaitsChart(true)
	case heard.Autoscaler.IsZero():
		e.warn("autoscaler", "not heard", "if one is to scale through headcount, "+autoscalerFix)
	case heard.AutoscalerSilent:
		e.fail("autoscaler", e.ago(heard.Autoscaler), autoscalerFix)
	default:
		e.pass("autoscaler", e.ago(heard.Autoscaler))
	}
}

func (e *exam) checkApp(ctx context.Context) {
	heard, ok := e.heard(ctx, "sweep and Event Grid")
	if !ok {
		return
	}
	sweepFix := "look for \"sweep failed\" in the log, and see that the store can be written"
	if e.Functions {
		sweepFix += " and that the function Sweep is enabled"
	}
	switch {
	case heard.Sweep.IsZero() && !heard.FailedSweep.Since.IsZero(): // the failure is reported below
	case heard.Sweep.IsZero() && e.Azure == nil:
		e.skip("sweep", "there has been no group to sweep")
	case heard.Sweep.IsZero():
		e.fail("sweep", "none is on record", "wait for the first, which comes within "+e.Settings.SweepInterval.String()+"; then "+sweepFix)
	case e.Now().Sub(heard.Sweep) > 3*e.Settings.SweepInterval+handlers.HeardPrecision:
		e.fail("sweep", e.ago(heard.Sweep), sweepFix)
	case heard.FailedSweep.Since.IsZero():
		e.pass("sweep", e.ago(heard.Sweep))
	}
	if !heard.FailedSweep.Since.IsZero() {
		e.reportFailed(heard.FailedSweep)
	}
	switch {
	case !heard.Event.IsZero():
		e.pass("Event Grid", e.ago(heard.Event)+", or up to "+duration.HumanDuration(handlers.HeardPrecision)+" later")
	case e.Functions:
		e.warn("Event Grid", "no event about these groups has come yet, so changes wait for the sweep",
			"change a tag on a set to raise one; if none comes, check the event subscription and its dead letters")
	default:
		e.skip("Event Grid", "no event has come, and serve needs none")
	}
}

func (e *exam) reportFailed(sweep handlers.FailedSweep) {
	detail := "each has failed for " + duration.HumanDuration(max(0, e.Now().Sub(sweep.Since))) + ", the last with: " + sweep.Error
	if sweep.Throttled {
		e.warn("sweep", detail, "wait for the throttling to end")
		return
	}
	e.fail("sweep", detail, "remove that cause, and wait for the next sweep, which comes within "+e.Settings.SweepInterval.String()+
		"; the log has each error under \"sweep failed\"")
	e.awaitsChart(sweep.LacksRights)
}
