// Package aksnotices is the job that reports the problems of the AKS cluster which belong to no one pool.
package aksnotices

import (
	"context"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers"
)

// Cluster remembers what the last read of the AKS cluster showed.
type Cluster interface {
	// Notices makes no call. It reports false if the cluster has not been read yet.
	Notices() (notices []api.Notice, read bool)
}

// Job stores the cluster's notices.
type Job struct {
	Cluster Cluster
}

// Info implements handlers.Job. The job goes by what a sweep's lists have read, so no event starts it.
func (Job) Info() handlers.JobInfo { return handlers.JobInfo{Name: "aks"} }

// Run implements handlers.Job.
func (j Job) Run(_ context.Context, run *handlers.JobRun) (handlers.JobResult, error) {
	notices, read := j.Cluster.Notices()
	if !read {
		notices = run.LastNotices
	}
	return handlers.JobResult{Notices: notices}, nil
}
