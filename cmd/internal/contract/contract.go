// Package contract tries the simulator's assumptions on a scratch scale set. Tests run it on the simulator, and a user on Azure.
package contract

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
)

const (
	// MostVMs is how many VMs the suite has at once.
	MostVMs = 3
	// mark names the tag and the extension that the suite adds.
	mark = "headcount-verify"
	// restoreTime is longer than a slow delete takes.
	restoreTime = time.Hour
)

// ARM is Resource Manager.
type ARM interface {
	// Send makes one call to a path, or to a link from a reply. The body and into may be nil.
	Send(ctx context.Context, method, link, ifMatch string, body, into any) (http.Header, error)
}

// Suite runs on one set.
type Suite struct {
	ARM      ARM
	Group    string // the resource ID of the set's group
	Name     string
	Interval time.Duration // between polls
	Now      func() time.Time
	Sleep    func(context.Context, time.Duration)
	Progress func(step string)
}

// Result is what a run found.
type Result struct {
	// Behaviour is the simulator's name for what the capacity counts. It is empty if the run ended early, or none fits.
	Behaviour string      `json:"behaviour"`
	Checks    []api.Check `json:"checks"`
}

// run is one run of the suite.
type run struct {
	Suite
	Result
	found set // as it was before

	tagged, extended bool // that write was tried
	lags             bool
}

// Vet refuses a set that could be in use, or that the suite cannot judge. It only reads.
func (s Suite) Vet(ctx context.Context) error {
	_, err := s.vet(ctx)
	return err
}

func (s Suite) vet(ctx context.Context) (set, error) {
	found, vms, err := s.readWithVMs(ctx)
	switch {
	case err != nil:
		return found, err
	case found.SKU.Capacity != 0 || len(vms) > 0:
		return found, errors.New("the set is not empty; give one with a capacity of 0 and no instances, made for this test")
	case found.Properties.Overprovision:
		return found, errors.New("the set overprovisions, which would blur every count; create it with --disable-overprovision")
	}
	for tag := range found.Tags {
		for _, owned := range []string{"aks-managed-", "sigs.k8s.io_cluster-api", "k8s.io_cluster-autoscaler", "cluster-autoscaler", "kubernetes.io_cluster"} {
			if name := strings.ToLower(tag); strings.HasPrefix(name, owned) || name == "min" || name == "max" || name == "poolname" {
				return found, fmt.Errorf("the tag %q suggests that a cluster uses the set; give one that was made for this test", tag)
			}
		}
	}
	if _, tagged := found.Tags[mark]; tagged || found.hasExtension() {
		return found, fmt.Errorf("the set has the tag or the extension %s, so another run is under way or was killed; if none is, remove both", mark)
	}
	return found, nil
}

// Run tries the assumptions. However it ends, also when ctx does, it first puts the set back as it was.
func (s Suite) Run(ctx context.Context) (Result, error) {
	found, err := s.vet(ctx)
	if err != nil {
		return Result{}, err
	}
	r := &run{Suite: s, found: found}
	for _, step := range r.steps() {
		s.Progress(step.name)
		if err = step.try(ctx); err != nil {
			err = fmt.Errorf("%s: %w", step.name, err)
			break
		}
	}
	s.Progress("putting the set back")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), restoreTime)
	defer cancel()
	if restoreErr := r.restore(ctx); restoreErr != nil {
		err = errors.Join(err, fmt.Errorf("the set was NOT put back, and its VMs cost money; scale it to 0 and remove the tag and the extension %s, or delete it: %w", mark, restoreErr))
	}
	return r.Result, err
}

// restore puts the set back as it was. It tries every step, even if an earlier one fails.
func (r *run) restore(ctx context.Context) error {
	failures := []error{r.retry(ctx, func() error { return r.empty(ctx) })}
	if r.extended {
		failures = append(failures, r.retry(ctx, func() error {
			return fault.Ignore(r.write(ctx, http.MethodDelete, r.link("/extensions/"+mark), nil), fault.NotFound)
		}))
	}
	if r.tagged {
		failures = append(failures, r.retry(ctx, func() error { return r.tag(ctx, "Delete") }))
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	now, _, err := r.readWithVMs(ctx)
	if err == nil && (now.hasExtension() || !maps.Equal(now.Tags, r.found.Tags)) {
		return errors.New("its tags or extensions differ from before")
	}
	return err
}

// empty removes all VMs. It also deletes them by name, because the capacity may not count Failed instances.
func (r *run) empty(ctx context.Context) error {
	now, vms, err := r.readWithVMs(ctx)
	if err == nil && len(vms) > 0 {
		err = r.write(ctx, http.MethodPost, r.link("/delete"), named(vms...))
	}
	if err == nil && (now.SKU.Capacity > 0 || now.Properties.ProvisioningState != succeeded) {
		err = r.write(ctx, http.MethodPatch, r.link(""), capacity(0))
	}
	if err == nil {
		now, vms, err = r.readWithVMs(ctx)
	}
	if err == nil && (now.SKU.Capacity > 0 || len(vms) > 0) {
		return fmt.Errorf("it has a capacity of %d, and %d instances", now.SKU.Capacity, len(vms))
	}
	return err
}

// retry repeats a write that may conflict with an operation which is still running.
func (r *run) retry(ctx context.Context, try func() error) error {
	err := try()
	for tries := 1; err != nil && tries < 10 && ctx.Err() == nil; tries++ {
		r.Sleep(ctx, 6*r.Interval)
		err = try()
	}
	return err
}

func (r *run) add(verdict api.Verdict, assumption, saw string) {
	r.Checks = append(r.Checks, api.Check{Area: "assumptions", Name: assumption, Verdict: verdict, Detail: saw})
}

// judge notes whether an assumption holds, and what was seen.
func (r *run) judge(assumption string, holds bool, format string, args ...any) {
	verdict := api.CheckFailed
	if holds {
		verdict = api.CheckPassed
	}
	r.add(verdict, assumption, fmt.Sprintf(format, args...))
}
