package contract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/internal/azureid"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/seq"
)

const (
	version   = "?api-version=" + azureid.ComputeVersion
	succeeded = "Succeeded"
	// operationTime is longer than it takes to create a VM whose extension fails.
	operationTime = 30 * time.Minute
	maxPages      = 20
)

type object = map[string]any

// set is a scale set as Azure sends it. The suite does not use headcount's own parser, because that could hide a difference.
type set struct {
	ETag       string
	Tags       map[string]string
	SKU        struct{ Capacity int }
	Properties struct {
		ProvisioningState, OrchestrationMode string
		Overprovision                        bool
		VirtualMachineProfile                struct {
			StorageProfile   struct{ OSDisk struct{ OSType string } }
			ExtensionProfile struct{ Extensions []struct{ Name string } }
		}
	}
}

func (s set) flexible() bool { return strings.EqualFold(s.Properties.OrchestrationMode, "Flexible") }

func (s set) hasExtension() bool {
	return slices.Contains(s.Properties.VirtualMachineProfile.ExtensionProfile.Extensions, struct{ Name string }{mark})
}

type vm struct {
	Name, InstanceID string
	Properties       struct{ ProvisioningState string }
}

// id returns the ID by which the scale set's API knows the VM.
func (v vm) id() string { return cmp.Or(v.InstanceID, v.Name) }

func ids(vms []vm) []string {
	all := seq.Map(vms, vm.id)
	slices.Sort(all)
	return all
}

func named(vms ...vm) object { return object{"instanceIds": ids(vms)} }
func capacity(n int) object  { return object{"sku": object{"capacity": n}} }

func (s Suite) id() string {
	return s.Group + "/providers/Microsoft.Compute/virtualMachineScaleSets/" + url.PathEscape(s.Name)
}

func (s Suite) link(below string) string { return s.id() + below + version }

// membersLink lists a Flexible set's VMs.
func (s Suite) membersLink() string {
	return s.Group + "/providers/Microsoft.Compute/virtualMachines" + version + "&$filter=" +
		strings.ReplaceAll(url.QueryEscape("'virtualMachineScaleSet/id' eq '"+s.id()+"'"), "+", "%20")
}

// send makes a call. It retries after throttling, and retries a read after a temporary error.
func (s Suite) send(ctx context.Context, method, link, ifMatch string, body, into any) (http.Header, error) {
	for tries := 1; ; tries++ {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		header, err := s.ARM.Send(ctx, method, link, ifMatch, body, into)
		if again := fault.Is(err, fault.Throttled) || method == http.MethodGet && fault.Is(err, fault.Unavailable); !again || tries == 5 {
			return header, err
		}
		s.Sleep(ctx, max(s.Interval, fault.Of(err).RetryAfter))
	}
}

func (s Suite) read(ctx context.Context) (found set, err error) {
	_, err = s.send(ctx, http.MethodGet, s.link(""), "", nil, &found)
	return found, err
}

// readWithVMs reads the set, and then its VMs.
func (s Suite) readWithVMs(ctx context.Context) (found set, vms []vm, err error) {
	if found, err = s.read(ctx); err != nil {
		return found, nil, err
	}
	link := s.link("/virtualMachines")
	if found.flexible() {
		link = s.membersLink()
	}
	vms, err = s.list(ctx, link)
	return found, vms, err
}

func (s Suite) list(ctx context.Context, link string) (vms []vm, _ error) {
	for range maxPages {
		var page struct {
			Value    []vm
			NextLink string
		}
		if _, err := s.send(ctx, http.MethodGet, link, "", nil, &page); err != nil {
			return nil, err
		}
		if page.Value == nil {
			break
		}
		if vms, link = append(vms, page.Value...), page.NextLink; link == "" {
			return vms, nil
		}
	}
	return nil, errors.New("the list of VMs is incomplete")
}

// begin sends a write, and returns the link to its operation, or "" if it has none.
func (s Suite) begin(ctx context.Context, method, link string, body any) (operation string, _ error) {
	header, err := s.send(ctx, method, link, "", body, nil)
	return header.Get("Azure-AsyncOperation"), err
}

// ending is how an operation ended.
type ending struct {
	Status string
	Error  struct{ Code, Message string }
}

func (e ending) String() string { return strings.TrimSpace(e.Status + " " + e.Error.Code) }

func (s Suite) await(ctx context.Context, operation string) (ending, error) {
	if operation == "" {
		return ending{Status: succeeded}, nil
	}
	for began := s.Now(); s.Now().Sub(began) < operationTime; s.Sleep(ctx, s.Interval) {
		var end ending
		if _, err := s.send(ctx, http.MethodGet, operation, "", nil, &end); err != nil || slices.Contains([]string{succeeded, "Failed", "Canceled"}, end.Status) {
			return end, err
		}
	}
	return ending{}, fmt.Errorf("the operation is still under way after %s", operationTime)
}

// finish is await for an operation that must succeed.
func (s Suite) finish(ctx context.Context, operation string) error {
	end, err := s.await(ctx, operation)
	if err == nil && end.Status != succeeded {
		return fmt.Errorf("the operation ended %s: %s", end, end.Error.Message)
	}
	return err
}

func (s Suite) write(ctx context.Context, method, link string, body any) error {
	operation, err := s.begin(ctx, method, link, body)
	if err != nil {
		return err
	}
	return s.finish(ctx, operation)
}

// resize returns the set's VMs once it has n.
func (s Suite) resize(ctx context.Context, n int) ([]vm, error) {
	if err := s.write(ctx, http.MethodPatch, s.link(""), capacity(n)); err != nil {
		return nil, err
	}
	_, vms, err := s.awaitVMs(ctx, n)
	return vms, err
}

// awaitVMs waits until the set lists n VMs, because the list can lag behind a write.
func (s Suite) awaitVMs(ctx context.Context, n int) (set, []vm, error) {
	for began := s.Now(); ; s.Sleep(ctx, 2*s.Interval) {
		found, vms, err := s.readWithVMs(ctx)
		if err != nil || len(vms) == n {
			return found, vms, err
		}
		if s.Now().Sub(began) > lagTime {
			return found, vms, fmt.Errorf("the set lists %d VMs, and should have %d", len(vms), n)
		}
	}
}

// tag merges or deletes our tag through the Tags API, and waits until the set shows that.
func (s Suite) tag(ctx context.Context, operation string) error {
	err := s.write(ctx, http.MethodPatch, s.id()+"/providers/Microsoft.Resources/tags/default?api-version=2021-04-01",
		object{"operation": operation, "properties": object{"tags": object{mark: "true"}}})
	for began := s.Now(); err == nil; s.Sleep(ctx, s.Interval) {
		var found set
		if found, err = s.read(ctx); err == nil && (found.Tags[mark] != "") == (operation == "Merge") {
			return nil
		}
		if err == nil && s.Now().Sub(began) > lagTime {
			err = errors.New("the set does not show the change of its tags")
		}
	}
	return err
}
