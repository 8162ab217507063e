// Package doctor checks an installation, and changes nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers/jobs/aksnotices"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/reason"
	"headcount.dev/headcount/internal/rights"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/internal/text"
)

// areaTime limits the checks of one area, so that a system which hangs leaves time for the others.
const areaTime = 30 * time.Second

// Areas lists the areas, in the order of the report.
func Areas() []string { return []string{"settings", "azure", "storage", "cluster", "app"} }

// Doctor examines one process's settings with that process's identity.
type Doctor struct {
	Settings  settings.Reconciler
	Functions bool // The process is a Functions app, which cannot watch the cluster and so has an agent and a queue.
	Now       func() time.Time

	Azure                Azure              // nil if no subscription is set
	Workload, Management Cluster            // nil if there is none
	AKS                  aksnotices.Cluster // nil if no AKS cluster is named
	Machines             Machines           // nil if there is no cluster
	Store, Queue         Inspect            // nil if there is none
	App                  App                // nil unless the process is running
}

// Examine runs every check. If Azure throttled it, it also says for how long.
func (d Doctor) Examine(ctx context.Context) (_ api.Checkup, retryAfter time.Duration) {
	e := &exam{Doctor: d, checkup: api.Checkup{At: d.Now().UTC()}}
	run := func(area string, check func(context.Context)) {
		ctx, cancel := context.WithTimeout(ctx, areaTime)
		defer cancel()
		e.area = area
		check(ctx)
	}
	for n, check := range []func(context.Context){e.checkSettings, e.checkAzure, e.checkStorage, e.checkCluster, e.checkApp} {
		run(Areas()[n], check)
	}
	run("settings", e.checkScaling) // This comes last because it uses what the other checks have found.
	return With(e.checkup), time.Duration(e.retryAfter.Load())
}

// With adds checks to a checkup, and puts all in the order of the report.
func With(checkup api.Checkup, more ...api.Check) api.Checkup {
	checkup.Checks = slices.Concat(checkup.Checks, more)
	slices.SortStableFunc(checkup.Checks, func(a, b api.Check) int { return slices.Index(Areas(), a.Area) - slices.Index(Areas(), b.Area) })
	return checkup
}

// BeforeHelm turns each failure that installing the chart will fix into a warning.
func BeforeHelm(checkup api.Checkup) api.Checkup {
	checkup.Checks = slices.Clone(checkup.Checks)
	for n, check := range checkup.Checks {
		if check.Verdict == api.CheckFailed && check.AwaitsChart {
			checkup.Checks[n].Verdict = api.CheckWarned
		}
	}
	return checkup
}

// Misconfigured returns the checkup for settings that are so wrong that no check can run.
func Misconfigured(now time.Time, err error) api.Checkup {
	e := &exam{checkup: api.Checkup{At: now.UTC()}, area: "settings"}
	for _, one := range fault.Split(err) {
		wrong, ok := errors.AsType[*settings.Error](one)
		if !ok {
			wrong = &settings.Error{Variable: "values", Problem: one.Error()}
		}
		e.fail(wrong.Variable, wrong.Problem, "correct it; to check a headcount that is running, give --app")
	}
	return e.checkup
}

// exam is one run of the checks.
type exam struct {
	Doctor
	checkup    api.Checkup
	area       string
	retryAfter atomic.Int64 // This is a time.Duration. It is atomic because some calls run side by side.

	sets           []pool.Set   // the scale sets of all resource groups, including those that are out of scope
	listed         bool         // Every resource group could be listed.
	clusterAPI     bool         // The cluster may have Cluster API pools.
	machinesDenied bool         // A right to read Cluster API's objects is missing.
	overview       api.Overview // the pools as the running headcount shows them
}

func (e *exam) add(verdict api.Verdict, name, detail, fix string) {
	detail = text.Clip(strings.Join(strings.Fields(detail), " "), 2000)
	e.checkup.Checks = append(e.checkup.Checks, api.Check{Area: e.area, Name: name, Verdict: verdict, Detail: detail, Fix: fix})
}

func (e *exam) pass(name, detail string)      { e.add(api.CheckPassed, name, detail, "") }
func (e *exam) skip(name, why string)         { e.add(api.CheckSkipped, name, why, "") }
func (e *exam) warn(name, detail, fix string) { e.add(api.CheckWarned, name, detail, fix) }
func (e *exam) fail(name, detail, fix string) { e.add(api.CheckFailed, name, detail, fix) }

// awaitsChart records on the latest check, if it failed, whether installing the chart will fix it.
func (e *exam) awaitsChart(mends bool) {
	last := &e.checkup.Checks[len(e.checkup.Checks)-1]
	last.AwaitsChart = mends && last.Verdict == api.CheckFailed
}

// lacks reports missing rights. They are a failure if headcount needs them now, and otherwise a warning.
func lacks[Right any](e *exam, name string, need rights.Need[Right], missing []string, fix string) {
	switch detail := "lacks " + strings.Join(missing, ", "); {
	case need.Optional != "":
		e.warn(name, fmt.Sprintf("%s, so %s", detail, need.Optional), fix)
	case need.Writes && e.Settings.DryRun:
		e.warn(name, detail+", which it will need once the dry run ends", fix)
	default:
		e.fail(name, detail, fix)
	}
}

func (e *exam) checkSettings(ctx context.Context) {
	mode := "valid; scaling is off"
	if e.Settings.Scaling {
		mode = "valid; scaling is on"
	}
	if e.Settings.DryRun {
		mode += ", and this is a dry run"
	}
	e.pass("values", mode)
	for _, name := range settings.Unknown() {
		e.warn(name, "there is no such setting", "correct its name, or remove it")
	}
	if e.App == nil {
		return
	}
	e.overview, _ = e.App.Pools(ctx, "") // If the store cannot be read, its own check reports that.
	for _, notice := range e.overview.Notices {
		if notice.Reason == reason.SettingMatchesNothing {
			e.warn(notice.Name, notice.Message, "correct the setting; the next sweep looks again")
		}
	}
}

// restTime is how long the result of one checkup is reused for every caller.
const restTime = 20 * time.Second

// Paced returns Examine with a cache, so that the callers of a route cannot use up Azure's rate limits.
func (d Doctor) Paced() func(context.Context) api.Checkup {
	var mu sync.Mutex
	var last api.Checkup
	var due time.Time
	return func(ctx context.Context) api.Checkup {
		mu.Lock()
		defer mu.Unlock()
		if !d.Now().Before(due) {
			// Other callers get this result too, so the checks must go on even if this caller disconnects.
			checkup, retryAfter := d.Examine(context.WithoutCancel(ctx))
			last, due = checkup, d.Now().Add(max(restTime, retryAfter))
		}
		return last
	}
}
