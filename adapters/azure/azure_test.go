package azure_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"headcount.dev/headcount/adapters/azure"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/testenv"
)

const webID = "/subscriptions/s/resourceGroups/RG/providers/Microsoft.Compute/virtualMachineScaleSets/web"

func web() pool.Set {
	return pool.Set{ID: "rg:web", Resource: "azure://" + webID, ETag: `"1"`}
}

// answering is a backend whose Azure says what the simulator never would.
func answering(t *testing.T, handler http.HandlerFunc) *azure.Backend {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	backend, err := azure.New(azure.Options{Subscription: "s", Groups: []string{"RG"}, Endpoint: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return backend
}

func saying(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "1200")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestOnlyAzuresOwnWordIsAbsence(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"a proxy's 404":           saying(404, "<html>not found</html>"),
		"an unknown subscription": saying(404, `{"error":{"code":"SubscriptionNotFound"}}`),
		"an empty object":         saying(200, `{}`),
		"no body":                 saying(200, ``),
		"a null item":             saying(200, `{"value":[null]}`),
		"an item without an ID":   saying(200, `{"value":[{}]}`),
	} {
		backend := answering(t, handler)
		_, listErr := backend.List(t.Context(), "rg", handlers.ReadOptions{})
		_, getErr := backend.Get(t.Context(), "rg:web", handlers.ReadOptions{})
		_, instancesErr := backend.Instances(t.Context(), web())
		for _, err := range []error{listErr, getErr, instancesErr} {
			if err == nil || fault.Is(err, fault.NotFound) {
				t.Errorf("%s gave %v", name, err)
			}
		}
		if exists, err := backend.Exists(t.Context(), web().Resource+"/virtualMachines/0"); !exists && err == nil {
			t.Errorf("%s passed for a VM that is gone", name)
		}
	}
}

func TestLinksToOtherHostsAndVMsOutOfScopeAreNotCalled(t *testing.T) {
	calls := 0
	backend := answering(t, func(w http.ResponseWriter, r *http.Request) {
		calls++
		fmt.Fprintf(w, `{"value":[],"nextLink":"http://%s/next"}`, strings.Replace(r.Host, "127.0.0.1", "localhost", 1))
	})
	if _, err := backend.List(t.Context(), "rg", handlers.ReadOptions{}); err == nil || calls != 1 {
		t.Errorf("%d calls, %v", calls, err)
	}
	for _, elsewhere := range []string{strings.Replace(webID, "/RG/", "/other/", 1), strings.Replace(webID, "/s/", "/t/", 1)} {
		if _, err := backend.Exists(t.Context(), "azure://"+elsewhere+"/virtualMachines/0"); !fault.Is(err, fault.Disabled) || calls != 1 {
			t.Errorf("%d calls, %v", calls, err)
		}
	}
}

// operating accepts a resize, and answers each poll of it with the given reply.
func operating(t *testing.T, status int, body string) (pool.Progress, error) {
	backend := answering(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPatch {
			saying(status, body)(w, r)
			return
		}
		w.Header().Set("Azure-AsyncOperation", "http://"+r.Host+"/operations/1")
		fmt.Fprint(w, `{"properties":{"provisioningState":"Updating"}}`)
	})
	accepted, err := backend.Resize(t.Context(), web(), 3)
	if err != nil {
		t.Fatal(err)
	}
	return backend.Poll(t.Context(), accepted.Token)
}

func TestOperations(t *testing.T) {
	nested := `{"status":"Failed","error":{"code":"MultipleErrorsOccurred","details":[{"code":"X","details":[{"code":"ZonalAllocationFailed"}]}]}}`
	if got, err := operating(t, 200, nested); err != nil || got.Status != pool.Aborted || got.Failure.Code != "ZonalAllocationFailed" {
		t.Errorf("a nested failure gave %+v, %v", got, err)
	}
	for _, status := range []int{403, 404} {
		if got, err := operating(t, status, `{}`); err != nil || got.Status != pool.Forgotten {
			t.Errorf("%d gave %+v, %v", status, got, err)
		}
	}
	for status, body := range map[int]string{200: "garbage", 500: "{}", 429: "{}"} {
		if got, err := operating(t, status, body); err == nil {
			t.Errorf("%d %s passed for %+v", status, body, got)
		}
	}
}

func TestRecordedReplies(t *testing.T) {
	recorded := func(name string) string {
		data, err := os.ReadFile(filepath.Join(testenv.Samples(t), "arm", name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	for name, want := range map[string]struct {
		status int
		fault.Error
	}{
		"error-404-vmss-not-found":           {404, fault.Error{Kind: fault.NotFound, Code: "ResourceNotFound"}},
		"error-404-resource-group-not-found": {404, fault.Error{Kind: fault.NotFound, Code: "ResourceGroupNotFound"}},
		"error-409-core-quota":               {409, fault.Error{Kind: fault.Rejected, Code: "OperationNotAllowed"}},
		"error-412-etag-mismatch":            {412, fault.Error{Kind: fault.Conflict, Code: "PreconditionFailed"}},
		"error-400-delete-unknown-instance":  {400, fault.Error{Kind: fault.Rejected, Code: "InvalidParameter"}},
		"error-429-throttled":                {429, fault.Error{Kind: fault.Throttled, Code: "OperationNotAllowed", RetryAfter: 20 * time.Minute}},
	} {
		_, err := answering(t, saying(want.status, recorded(name))).Resize(t.Context(), web(), 3)
		got := *fault.Of(err)
		if got.Message = ""; got != want.Error {
			t.Errorf("%s gave %+v", name, got)
		}
	}
	for name, want := range map[string]pool.Status{"operation-failed": pool.Aborted, "operation-in-progress": pool.InProgress, "operation-succeeded": pool.Succeeded} {
		if got, err := operating(t, 200, recorded(name)); err != nil || got.Status != want {
			t.Errorf("%s gave %+v, %v", name, got, err)
		}
	}
	for name, want := range map[string]int{"aks-engine-pool.vms": 1, "delete-2017.vms-after": 4, "overprovisioned-2020.vms": 3, "spot-2020.vms": 2, "vms-empty-after-delete-all": 0} {
		if got, err := answering(t, saying(200, recorded(name))).Instances(t.Context(), web()); err != nil || len(got.Instances) != want {
			t.Errorf("%s gave %+v, %v", name, got, err)
		}
	}
}

func TestAListedVMNeedsNeitherItsIDNorItsOSProfile(t *testing.T) {
	flexible := web()
	flexible.Flexible = true
	resource := "azure://" + strings.Replace(webID, "/RG/", "/rg/", 1)
	for _, c := range []struct {
		set  pool.Set
		vm   string
		want pool.Instance
	}{
		{web(), `{"id":"","instanceId":"3"}`, pool.Instance{Name: "3", ProviderID: resource + "/virtualMachines/3"}},
		{web(), `{"name":"web_4","properties":{"vmId":"AB"}}`, pool.Instance{Name: "4", UID: "ab", ProviderID: resource + "/virtualMachines/4"}},
		{flexible, `{"name":"web_9e","properties":{"instanceView":{"computerName":"Web7"}}}`, pool.Instance{
			Name: "web_9e", Hostname: "web7", ProviderID: strings.Replace(resource, "virtualMachineScaleSets/web", "virtualMachines/web_9e", 1),
		}},
	} {
		got, err := answering(t, saying(200, `{"value":[`+c.vm+`]}`)).Instances(t.Context(), c.set)
		if diff := cmp.Diff([]pool.Instance{c.want}, got.Instances); err != nil || diff != "" {
			t.Errorf("%s: %v %s", c.vm, err, diff)
		}
	}
}

func TestRateLimitsComeBackWithAnError(t *testing.T) {
	for bucket, wantShared := range map[string]bool{"UpdateVMScaleSetResource": false, "UpdateVMScaleSetSubscriptionMaximum": true} {
		backend := answering(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Ms-Ratelimit-Remaining-Resource", "Microsoft.Compute/"+bucket+";0")
			w.WriteHeader(http.StatusTooManyRequests)
		})
		check := func(call string, remaining *int, err error) {
			_, shared := errors.AsType[pace.SharedThrottle](err)
			if remaining == nil || *remaining != 0 || shared != wantShared || !fault.Is(err, fault.Throttled) {
				t.Errorf("%s, %s: remaining %v, shared %t: %v", bucket, call, remaining, shared, err)
			}
		}
		listing, err := backend.Instances(t.Context(), web())
		check("list", listing.Remaining, err)
		accepted, err := backend.Resize(t.Context(), web(), 3)
		check("resize", accepted.Remaining, err)
	}
}
