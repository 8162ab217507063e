// Package kubeletguard is the job that gives one KubeletConfig the lowest priority if that is safe, and reports the other conflicts.
package kubeletguard

import (
	"context"
	"fmt"
	"log/slog"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/nodewriter"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/kubelet"
)

// API is OpenShift's machine configuration API. Its lists are by name, and empty without the CRD.
type API interface {
	Configs(ctx context.Context) ([]kubelet.Config, error)
	Pools(ctx context.Context) ([]kubelet.Pool, error)
	// SetEmptySuffix fails with api.Conflict if the config has changed since it was listed.
	SetEmptySuffix(ctx context.Context, config kubelet.Config) error
}

// Job guards the KubeletConfig of this Name.
type Job struct {
	Name string
	API  API
	Log  *slog.Logger
}

// Info implements handlers.Job.
func (Job) Info() handlers.JobInfo {
	return handlers.JobInfo{Name: "kubeletconfig", StartedBy: func(t events.Trigger, _ bool) bool { return t.Kind == events.KubeletConfig }}
}

// Run implements handlers.Job.
func (j Job) Run(ctx context.Context, run *handlers.JobRun) (handlers.JobResult, error) {
	configs, err := j.API.Configs(ctx)
	if err != nil {
		return handlers.JobResult{}, fmt.Errorf("listing the KubeletConfigs: %w", err)
	}
	var pools []kubelet.Pool
	if len(configs) > 0 {
		if pools, err = j.API.Pools(ctx); err != nil {
			j.Log.LogAttrs(ctx, slog.LevelWarn, "MachineConfigPools not read, so any two KubeletConfigs may share one", slog.String("error", err.Error()))
		}
	}
	config, refusal := kubelet.Decide(j.Name, configs, pools)
	result := handlers.JobResult{Notices: append(refusal, kubelet.Audit(configs, pools)...)}
	if config == nil {
		return result, nil
	}
	change := handlers.Change{Action: nodewriter.Annotate, Object: "KubeletConfig/" + config.Name, Set: map[string]string{kubelet.SuffixAnnotation: ""}, Reason: "it is to have the lowest priority"}
	err = run.Write(ctx, change, func() error { return j.API.SetEmptySuffix(ctx, *config) })
	if fault.Is(err, fault.Conflict) || fault.Is(err, fault.NotFound) {
		// Most likely the operator came first. Only a new list can tell.
		result.Again, err = true, nil
	}
	return result, err
}
