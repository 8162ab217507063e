package handlers_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/simulator/sandbox"
	"headcount.dev/headcount/simulator/sim"
)

func TestAJobKeepsTheStateThatFormat5Stored(t *testing.T) {
	f := newFarm(t)
	old := `{"format":5,"key":"jobs/settings","value":{"graces":{"silo":{"from":"2020-01-01T00:00:00Z","for":1}},"schedule":{}}}`
	_, err := f.Put(t.Context(), "jobs/settings", []byte(old), "")
	must(t, err)
	config := jobs.Config{Config: handlers.Config{Bounds: map[string]pool.Bounds{"silo": {Max: 1}}}, BoundsGrace: time.Hour}
	if notices := f.after(0, config).Notices; len(notices) != 1 {
		t.Errorf("the grace that had run out began again: %v", notices)
	}
}

// saying is a job that always has the same notices.
type saying []api.Notice

func (saying) Info() handlers.JobInfo {
	return handlers.JobInfo{Name: "saying", Concerns: func(view api.Pool) bool { return view.ID != "farm:shed" }}
}

func (s saying) Run(context.Context, *handlers.JobRun) (handlers.JobResult, error) {
	return handlers.JobResult{Notices: s}, nil
}

func TestTheNoticesOfAnyJobReachThePoolsThatTheyConcern(t *testing.T) {
	job := saying{{Kind: "Pool", Name: "farm:barn", Reason: "Leak", Message: "one"}, {Kind: "Weather", Name: "rain", Reason: "Wet", Message: "all"}}
	box, err := sandbox.New(sandbox.Options{
		Start: time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC), Azure: sim.Config{Groups: []string{"farm"}},
		Wrap: func(deps *handlers.Deps) { deps.Jobs = []handlers.Job{job} },
	})
	must(t, err)
	want := map[pool.ID][]string{"farm:barn": {"one", "all"}, "farm:silo": {"all"}, "farm:shed": nil}
	for id := range want {
		must(t, box.Azure.Apply(sim.Change{Do: sim.CreateSet, Set: string(id), Capacity: new(0)}))
	}
	must(t, box.Sweep(t.Context()))
	overview, err := box.Pools(t.Context(), "")
	must(t, err)
	if len(overview.Pools) != len(want) || !slices.Equal(overview.Notices, job[1:]) {
		t.Fatalf("the overview has %d pools, and the notices %v", len(overview.Pools), overview.Notices)
	}
	for _, listed := range overview.Pools {
		alone, err := box.Pool(t.Context(), listed.ID)
		must(t, err)
		if !slices.Equal(listed.Warnings, want[listed.ID]) || !slices.Equal(alone.Warnings, want[listed.ID]) {
			t.Errorf("%s has the warnings %q in the list and %q alone, want %q", listed.ID, listed.Warnings, alone.Warnings, want[listed.ID])
		}
	}
}

func TestAProblemKeepsItsTimeWhileItsMessageChanges(t *testing.T) {
	start, job := time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC), saying{{Kind: "Pool", Name: "farm:barn", Reason: "Leak", Topic: "roof"}}
	box, err := sandbox.New(sandbox.Options{Start: start, Azure: sim.Config{Groups: []string{"farm"}}, Wrap: func(deps *handlers.Deps) { deps.Jobs = []handlers.Job{job} }})
	must(t, err)
	must(t, box.Azure.Apply(sim.Change{Do: sim.CreateSet, Set: "farm:barn", Capacity: new(0), Tags: map[string]string{"min": "5", "max": "2"}}))
	for _, message := range []string{"1 drop", "2 drops", "3 drops"} {
		job[0].Message = message
		must(t, box.Sweep(t.Context()))
		barn, err := box.Pool(t.Context(), "farm:barn")
		must(t, err)
		// The first problem is in the pool's record, and the second is the job's.
		if len(barn.Problems) != 2 || barn.Problems[1].Message != message || len(box.Cluster.Notices()) != 2 ||
			slices.ContainsFunc(barn.Problems, func(p api.Problem) bool { return !p.Since.Equal(start) }) {
			t.Fatalf("the problems are %+v, and the Events %+v", barn.Problems, box.Cluster.Notices())
		}
		box.Clock.Sleep(5 * time.Minute)
	}
}
