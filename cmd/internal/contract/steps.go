package contract

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
)

// lagTime is how long the suite waits for a finished write to show in a read.
const lagTime = 10 * time.Minute

type step struct {
	name string
	try  func(context.Context) error
}

// steps lists the steps in order. Each starts with the VMs that the last one left, and the numbers say how many those are.
func (r *run) steps() []step {
	return []step{
		{"reading", r.reads},                          // 0
		{"growing", r.grow},                           // 2
		{"writing without a change", r.leaveAlone},    // 2
		{"growing and shrinking", r.scaleIn},          // 2
		{"deallocating a VM", r.deallocate},           // 2
		{"deleting a VM", r.deleteOne},                // 1
		{"deleting two VMs side by side", r.overlap},  // 0
		{"creating a VM that fails", r.failACreation}, // 0 or 1
	}
}

func answer(err error) string {
	if err == nil {
		return "it was accepted"
	}
	return "Azure answered " + err.Error()
}

// unanswered returns err if it says nothing about an assumption, such as throttling or a missing right. Otherwise it returns nil.
func unanswered(err error) error {
	if fault.Is(err, fault.Unavailable) || fault.Is(err, fault.Throttled) || err != nil && strings.HasSuffix(fault.Of(err).Code, "AuthorizationFailed") {
		return err
	}
	return nil
}

func (r *run) reads(ctx context.Context) error {
	header, err := r.send(ctx, http.MethodGet, r.link(""), "", nil, nil)
	left := header.Get("X-Ms-Ratelimit-Remaining-Resource")
	missing := r.Suite
	missing.Name = mark + "-none"
	_, setErr := missing.read(ctx)
	vms, listErr := missing.list(ctx, missing.membersLink())
	if err := errors.Join(err, unanswered(setErr), unanswered(listErr)); err != nil {
		return err
	}
	r.judge("a read says what is left in its bucket", strings.Contains(left, ";"), "the header is %q", left)
	r.judge("a missing set gets one of ARM's own not-found codes", fault.Is(setErr, fault.NotFound), "%s", answer(setErr))
	r.judge("a group's VM list, filtered by a missing set, is empty", listErr == nil && len(vms) == 0, "%s, with %d VMs", answer(listErr), len(vms))

	const refusal = "a Flexible set refuses the calls for Uniform instances"
	if r.found.flexible() {
		_, err = r.send(ctx, http.MethodGet, r.link("/virtualMachines")+"&$expand=instanceView", "", nil, nil)
		if unanswered(err) != nil {
			return err
		}
		r.judge(refusal, fault.Is(err, fault.Rejected), "%s", answer(err))
	} else {
		r.add(api.CheckSkipped, refusal, "this set is Uniform")
	}
	r.add(api.CheckSkipped, "events, the refill of buckets, overprovisioning and AKS", "one scratch set cannot show them")
	return nil
}

func (r *run) grow(ctx context.Context) error {
	operation, err := r.begin(ctx, http.MethodPatch, r.link(""), capacity(2))
	if err != nil {
		return err
	}
	during, err := r.read(ctx)
	if err != nil {
		return err
	}
	r.judge("a write of N shows N at once", during.SKU.Capacity == 2, "the capacity was %d after a write of 2", during.SKU.Capacity)
	r.judge("a change of capacity changes the ETag", during.ETag != r.found.ETag, "it went from %s to %s", r.found.ETag, during.ETag)
	r.judge("a set is Updating during a resize", during.Properties.ProvisioningState == "Updating", "it was %s", during.Properties.ProvisioningState)
	if err := r.finish(ctx, operation); err != nil {
		return err
	}
	_, _, err = r.awaitVMs(ctx, 2)
	return err
}

// keepsETag checks that a change leaves the ETag and the capacity as they were.
func (r *run) keepsETag(ctx context.Context, assumption string, change func(before set, vms []vm) error) error {
	before, vms, err := r.awaitVMs(ctx, 2)
	if err == nil {
		err = change(before, vms)
	}
	if err != nil {
		return err
	}
	after, err := r.read(ctx)
	if err == nil {
		r.judge(assumption, after.ETag == before.ETag && after.SKU == before.SKU,
			"the ETag went from %s to %s, and the capacity from %d to %d", before.ETag, after.ETag, before.SKU.Capacity, after.SKU.Capacity)
	}
	return err
}

func (r *run) leaveAlone(ctx context.Context) error {
	header, err := r.send(ctx, http.MethodPatch, r.link(""), r.found.ETag, capacity(2), nil)
	if unanswered(err) != nil {
		return err
	}
	r.judge("a write with an old ETag is refused", fault.Is(err, fault.Conflict), "%s", answer(err))
	if err := r.finish(ctx, header.Get("Azure-AsyncOperation")); err != nil {
		return err
	}
	err = r.keepsETag(ctx, "a write that changes nothing leaves the ETag", func(before set, _ []vm) error {
		header, err := r.send(ctx, http.MethodPatch, r.link(""), before.ETag, capacity(2), nil)
		if err != nil {
			return err
		}
		return r.finish(ctx, header.Get("Azure-AsyncOperation"))
	})
	if err != nil {
		return err
	}
	return r.keepsETag(ctx, "the Tags API leaves the ETag", func(set, []vm) error {
		r.tagged = true
		return r.tag(ctx, "Merge")
	})
}

func (r *run) scaleIn(ctx context.Context) error {
	_, before, err := r.awaitVMs(ctx, 2)
	if err == nil {
		_, err = r.resize(ctx, MostVMs)
	}
	if err != nil {
		return err
	}
	after, err := r.resize(ctx, 2)
	if err == nil {
		r.judge("a lower capacity removes the newest VM", slices.Equal(ids(before), ids(after)), "the older two were %v, and %v are left", ids(before), ids(after))
	}
	return err
}

func (r *run) deallocate(ctx context.Context) error {
	return r.keepsETag(ctx, "a deallocated VM counts, and leaves the ETag", func(_ set, vms []vm) error {
		return r.write(ctx, http.MethodPost, r.link("/deallocate"), named(vms[0]))
	})
}

func (r *run) deleteOne(ctx context.Context) error {
	before, vms, err := r.awaitVMs(ctx, 2)
	if err != nil {
		return err
	}
	first, err := r.begin(ctx, http.MethodPost, r.link("/delete"), named(vms[1]))
	if err != nil {
		return err
	}
	during, err := r.read(ctx)
	if err != nil {
		return err
	}
	r.judge("an accepted delete changes the ETag", during.ETag != before.ETag, "it went from %s to %s", before.ETag, during.ETag)
	r.judge("a delete does not make the set Updating", during.Properties.ProvisioningState != "Updating", "it was %s", during.Properties.ProvisioningState)
	second, err := r.begin(ctx, http.MethodPost, r.link("/delete"), named(vms[1]))
	if unanswered(err) != nil {
		return err
	}
	r.judge("an instance that is Deleting can be deleted again", err == nil, "%s", answer(err))
	if _, _, err := r.awaitBoth(ctx, first, second); err != nil {
		return err
	}
	r.lags = during.SKU.Capacity != 1
	return r.followCapacity(ctx)
}

func (r *run) awaitBoth(ctx context.Context, first, second string) (a, b ending, err error) {
	if a, err = r.await(ctx, first); err == nil {
		b, err = r.await(ctx, second)
	}
	return a, b, err
}

// followCapacity finds out when the capacity shows the delete.
func (r *run) followCapacity(ctx context.Context) error {
	const assumption = "a delete lowers the capacity"
	ended := r.Now()
	now, _, err := r.awaitVMs(ctx, 1)
	for ; err == nil && now.SKU.Capacity != 1 && r.Now().Sub(ended) < lagTime; now, err = r.read(ctx) {
		r.Sleep(ctx, r.Interval)
	}
	switch {
	case err != nil:
	case now.SKU.Capacity != 1:
		r.judge(assumption, false, "it was %d with 1 VM, %s after the delete had ended", now.SKU.Capacity, lagTime)
	case r.lags:
		r.judge(assumption, true, "not at once, but within %s of its end", r.Now().Sub(ended).Round(time.Second))
	default:
		r.judge(assumption, true, "as soon as it was accepted")
	}
	return err
}

func (r *run) overlap(ctx context.Context) error {
	vms, err := r.resize(ctx, 2)
	if err != nil {
		return err
	}
	first, err := r.begin(ctx, http.MethodPost, r.link("/delete"), named(vms[0]))
	if err != nil {
		return err
	}
	second, refusal := r.begin(ctx, http.MethodPost, r.link("/delete"), named(vms[1]))
	a, b, err := r.awaitBoth(ctx, first, second)
	if err := errors.Join(err, unanswered(refusal)); err != nil {
		return err
	}
	const assumption = "operations on one set run side by side"
	if refusal != nil {
		r.judge(assumption, false, "to the second delete %s", answer(refusal))
	} else {
		r.judge(assumption, a.Status == succeeded && b.Status == succeeded, "two deletes ended %s and %s", a, b)
	}
	// Writing 0 ends any lag in the capacity. Otherwise the next step would mistake a deleted VM for its own.
	if err := r.retry(ctx, func() error { return r.empty(ctx) }); err != nil {
		return err
	}
	_, err = r.resize(ctx, 0)
	return err
}

// failingExtension is the one way to fail a creation at will. An allocation failure may be counted otherwise.
func (r *run) failingExtension() object {
	properties := object{"publisher": "Microsoft.Azure.Extensions", "type": "CustomScript", "typeHandlerVersion": "2.1", "settings": object{"commandToExecute": "exit 1"}}
	if strings.EqualFold(r.found.Properties.VirtualMachineProfile.StorageProfile.OSDisk.OSType, "Windows") {
		properties["publisher"], properties["type"], properties["typeHandlerVersion"] = "Microsoft.Compute", "CustomScriptExtension", "1.10"
	}
	return object{"properties": properties}
}

func (r *run) failACreation(ctx context.Context) error {
	r.extended = true
	if err := r.write(ctx, http.MethodPut, r.link("/extensions/"+mark), r.failingExtension()); err != nil {
		return err
	}
	operation, err := r.begin(ctx, http.MethodPatch, r.link(""), capacity(1))
	if err != nil {
		return err
	}
	end, err := r.await(ctx, operation)
	if err != nil {
		return err
	}
	r.Sleep(ctx, 12*r.Interval) // This gives Azure time to roll the creation back.
	after, vms, err := r.readWithVMs(ctx)
	if err != nil {
		return err
	}
	r.judge("a failed creation fails its operation", end.Status == "Failed", "it ended %s", end)
	r.judge("the set stays Failed after it", after.Properties.ProvisioningState == "Failed", "it was %s", after.Properties.ProvisioningState)
	if len(vms) > 1 || len(vms) == 1 && vms[0].Properties.ProvisioningState != "Failed" {
		r.add(api.CheckSkipped, followsOne, "no creation could be made to fail")
		return nil
	}
	r.nameBehaviour(len(vms), after.SKU.Capacity)
	return nil
}

const followsOne = "the capacity follows one of the known behaviours"

// nameBehaviour finds the capacity behaviour from the counts after one creation has failed in an empty set.
func (r *run) nameBehaviour(listed, counted int) {
	type signs struct {
		listed, counted int
		lags            bool
	}
	r.Behaviour = map[signs]string{{1, 1, false}: "counted", {1, 0, false}: "uncounted", {0, 0, false}: "rollback", {0, 1, false}: "unlisted", {1, 1, true}: "lagging"}[signs{listed, counted, r.lags}]
	delay := "at once"
	if r.lags {
		delay = "late"
	}
	r.judge(followsOne, r.Behaviour != "", "a failed creation left %d listed and a capacity of %d, and a delete shows %s", listed, counted, delay)
}
