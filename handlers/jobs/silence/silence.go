// Package silence is the job that reports an autoscaler which has stopped calling headcount.
//
// The autoscaler calls one process, and any process may sweep. So its last call is stored, in writes that are made
// anyway: the agent's heartbeat puts it in the roster, and serve's sweep puts it in the groups' documents.
package silence

import (
	"context"
	"fmt"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/autoscaler"
	"headcount.dev/headcount/internal/reason"
)

// Job reports a notice from the time that the autoscaler's calls stop until it calls again.
type Job struct {
	Calls autoscaler.Calls
	// Relayed is set if the agent relays the autoscaler's calls. It returns the time of the last call that the agent reported, or
	// false if that time could not be read.
	Relayed func() (at time.Time, known bool)
}

// Info implements handlers.Job.
func (Job) Info() handlers.JobInfo {
	return handlers.JobInfo{Name: "silence", Concerns: func(view api.Pool) bool { return view.Scalable }}
}

// Run implements handlers.Job.
func (j Job) Run(_ context.Context, run *handlers.JobRun) (handlers.JobResult, error) {
	calledAt, known, suspects := j.Calls.Latest(run.Swept.CalledAt), true, "the autoscaler's pod and log, the address in its cloud config, and the certificates"
	if j.Relayed != nil {
		calledAt, known = j.Relayed()
		suspects = "the agent, which passes the calls on. Then check " + suspects
	}
	unchanged := handlers.JobResult{Notices: run.LastNotices}
	switch {
	case !known || calledAt.IsZero() && run.Swept.Partial:
		return unchanged, nil
	case !j.Calls.SilentSince(run.Env(), calledAt):
		return handlers.JobResult{}, nil
	case j.Calls.JustStarted(run.Env()):
		return unchanged, nil
	}
	return handlers.JobResult{Notices: []api.Notice{{Kind: "Autoscaler", Name: "cluster-autoscaler", Reason: reason.AutoscalerSilent,
		Message: fmt.Sprintf("The autoscaler has not called since %s, so nothing is scaled. Check %s.", calledAt.Format(time.RFC3339), suspects)}}}, nil
}
