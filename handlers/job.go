package handlers

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/work"
)

// Job is work that belongs to no one pool. Each sweep runs every job. Package jobs lists them.
type Job interface {
	// Info describes the job. It makes no call.
	Info() JobInfo
	// Run does the work. After an error the last result stays in force. Several runs may overlap.
	Run(ctx context.Context, run *JobRun) (JobResult, error)
}

// JobInfo says when a job runs and whom its notices concern.
type JobInfo struct {
	// Name is part of the key under which the job's result is stored, so it must never change.
	Name string
	// StartedBy reports whether an event starts the job. The inScope argument says whether the event is about one of our groups. If
	// StartedBy is nil, only sweeps run the job, and so it can rely on JobRun.Swept.
	StartedBy func(t events.Trigger, inScope bool) bool
	// Concerns reports whether the job's notices can show among a pool's problems. If Concerns is nil, they show on no pool. A
	// notice of kind Pool shows only on the pool that it names. Any other notice shows on every pool for which Concerns is true.
	Concerns func(api.Pool) bool
}

// JobResult is what one run leaves in the store.
type JobResult struct {
	Notices []api.Notice // Each new one becomes a Kubernetes Event.
	Notes   []string     // These only show in the overview.
	State   any          // The next run gets this struct from JobRun.LoadState.
	Again   bool         // Work is left, so a recheck should run the job again. This is ignored if a sweep ran the job.
}

// jobState is what the store keeps of a job.
type jobState struct {
	Notices []api.Notice    `json:"notices,omitempty"`
	Notes   []string        `json:"notes,omitempty"`
	State   json.RawMessage `json:"state,omitempty"`
	pace.Paced
	Reported []string             `json:"reported,omitempty"`
	Since    map[string]time.Time `json:"since,omitempty"` // It says when each notice that can show on a pool was first seen.
}

// sinceKey leaves the message out, so that a problem keeps its time when a number in the message changes.
func sinceKey(notice api.Notice) string {
	return notice.Reason + "/" + notice.Name
}

// Migrate implements ledger.Migrator. Up to format 5, a job's own fields stood beside the shared ones.
func (s *jobState) Migrate(format int, value []byte) (err error) {
	var own map[string]json.RawMessage
	if err := json.Unmarshal(value, &own); err != nil || format > 5 {
		return err
	}
	for _, shared := range []string{"notices", "notes", "schedule", "reported"} {
		delete(own, shared)
	}
	s.State, err = encodeState(own)
	return err
}

// encodeState returns nil for an empty state, so that a job with nothing to remember writes nothing.
func encodeState(state any) (json.RawMessage, error) {
	data, err := json.Marshal(state)
	if string(data) == "null" || string(data) == "{}" {
		return nil, nil
	}
	return data, err
}

// job returns the job of this name, or nil if it is turned off.
func (b *base) job(name string) Job {
	if n := slices.IndexFunc(b.deps.Jobs, func(j Job) bool { return j.Info().Name == name }); n >= 0 {
		return b.deps.Jobs[n]
	}
	return nil
}

// runJob runs a job, stores its result, tells the cluster of the new notices, and books a recheck if work is left.
func (in *invocation) runJob(ctx context.Context, job Job, why passInput, swept Swept) error {
	name := job.Info().Name
	doc, err := ledger.OpenOrZero[jobState](ctx, in.deps.Store, jobPrefix+name)
	if err != nil {
		return err
	}
	result, runErr := job.Run(ctx, &JobRun{Swept: swept, LastNotices: doc.Value.Notices, OnlySweep: in.sweepsOnce, in: in, state: doc.Value.State})
	own, err := encodeState(result.State)
	if err != nil {
		return fmt.Errorf("encoding the state of job %s: %w", name, err)
	}
	var reported []string
	var reportErr error
	if runErr == nil {
		reported, reportErr = in.announce(ctx, result.Notices, doc.Value.Reported)
	}
	in.postpone(runErr)
	in.postpone(reportErr)

	ctx, cancel := work.Lasting(ctx)
	defer cancel()
	var due time.Time
	err = doc.Update(ctx, func(state *jobState) {
		if runErr == nil {
			state.Notices, state.Notes, state.State, state.Reported = result.Notices, result.Notes, own, reported
			if job.Info().Concerns != nil {
				since := map[string]time.Time{}
				for _, notice := range result.Notices {
					since[sinceKey(notice)] = cmp.Or(state.Since[sinceKey(notice)], in.env().Now)
				}
				state.Since = since
			}
		}
		state.Schedule.Unbook(why.due)
		if due = (time.Time{}); result.Again || runErr != nil || reportErr != nil {
			due = state.Schedule.Retry(in.env().Now, why.cause)
		}
	})
	if err != nil {
		return err
	}
	return queueRecheck(ctx, in.base, doc, Task{Job: name, Due: due})
}
