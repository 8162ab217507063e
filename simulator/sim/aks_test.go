package sim_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"headcount.dev/headcount/simulator/sim"
)

const clusterID = "/subscriptions/" + sim.DefaultSubscription + "/resourceGroups/ops/providers/Microsoft.ContainerService/managedClusters/prod"

type aksRig struct {
	*rig
	pools *aks.AgentPoolsClient
}

// newAKS has a pool of three VMs. The fields are added to its createSet.
func newAKS(t *testing.T, switches, fields string) aksRig {
	t.Helper()
	r := newRig(t, sim.Config{}, `do: createCluster, cluster: "ops:prod", group: shop, switches: [`+switches+`]`,
		`do: createSet, set: "shop:web", agentPool: work, capacity: 3, `+fields)
	r.TakeEvents()
	return aksRig{r, must(aks.NewAgentPoolsClient(sim.DefaultSubscription, &fake.TokenCredential{}, r.options))}
}

func (r aksRig) pool() aks.AgentPool {
	return must(r.pools.Get(r.Context(), "ops", "prod", "work", nil)).AgentPool
}

// shows is the pool's state and count, and the set's capacity.
func (r aksRig) shows() string {
	p := r.pool().Properties
	return fmt.Sprint(*p.ProvisioningState, " ", *p.Count, " ", r.capacity())
}

func (r aksRig) put(pool aks.AgentPool, count int32) (*runtime.Poller[aks.AgentPoolsClientCreateOrUpdateResponse], error) {
	pool.Properties.Count = &count
	return r.pools.BeginCreateOrUpdate(r.Context(), "ops", "prod", "work", pool, &aks.AgentPoolsClientBeginCreateOrUpdateOptions{IfMatch: pool.Properties.ETag})
}

func (r aksRig) deleteMachines(names ...string) (*runtime.Poller[aks.AgentPoolsClientDeleteMachinesResponse], error) {
	var body aks.AgentPoolDeleteMachinesParameter
	for _, name := range names {
		body.MachineNames = append(body.MachineNames, &name)
	}
	return r.pools.BeginDeleteMachines(r.Context(), "ops", "prod", "work", body, nil)
}

// after lets a minute pass, and says how the write ended.
func after[T any](r aksRig, poller *runtime.Poller[T], err error) string {
	if err != nil {
		_, code, _ := strings.Cut(err.Error(), "ERROR CODE: ")
		return "refused " + strings.Fields(code)[0]
	}
	r.wait(time.Minute)
	return outcome(r.rig, poller)
}

func (r aksRig) scale(count int32) string {
	poller, err := r.put(r.pool(), count)
	return after(r, poller, err)
}

func (r aksRig) remove(names ...string) string {
	poller, err := r.deleteMachines(names...)
	return after(r, poller, err)
}

// play makes changes, each with two minutes to end, and returns what the pool then shows.
func (r aksRig) play(changes ...string) string {
	for _, change := range changes {
		r.apply(change)
		r.wait(2 * time.Minute)
	}
	return r.shows()
}

func (r aksRig) raw(method, body string) (int, string) {
	request := must(http.NewRequestWithContext(r.Context(), method, r.url+clusterID+"/agentPools/work", strings.NewReader(body)))
	response, err := r.client.Do(request)
	must(0, err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (r aksRig) aksEvents() (kinds []string) {
	for _, raw := range r.TakeEvents() {
		var e struct{ Type string }
		if must(0, json.Unmarshal(raw, &e)); strings.Contains(string(raw), clusterID) {
			kinds = append(kinds, e.Type[strings.LastIndex(e.Type, ".")+1:])
		}
	}
	return kinds
}

func TestPoolGrowsAndShrinks(t *testing.T) {
	r := newAKS(t, "", "")
	stale := r.pool()
	poller := must(r.put(stale, 5))
	r.equal("before AKS writes the set", r.shows(), "Scaling 3 3")
	r.equal("one at a time", []string{r.scale(6), r.remove("web000000")}, []string{"refused OperationNotAllowed", "refused OperationNotAllowed"})
	r.equal("the cluster waits too", r.try(`do: updateCluster`) != nil, true)
	r.wait(5 * time.Second)
	r.equal("meanwhile", []string{r.shows(), outcome(r.rig, poller)}, []string{"Scaling 5 5", "running"})
	r.equal("in the end", []string{after(r, poller, nil), r.shows()}, []string{"ok", "Succeeded 5 5"})
	_, err := r.put(stale, 6)
	r.refused(err, 412, "PreconditionFailed")

	r.equal("delete", []string{r.remove("WEB000001"), r.play(`do: updateCluster`)}, []string{"ok", "Succeeded 4 4"})
	r.equal("a lower count", r.scale(3), "ok")
	r.equal("removed", r.removed(), []string{"1:deleted", "4:scale-in"})
	r.equal("events", r.aksEvents(), []string{"ResourceWriteSuccess", "ResourceActionSuccess", "ResourceWriteSuccess", "ResourceWriteSuccess"})
	r.equal("harm", r.Snapshot().PoolWrites[2].Harm,
		[]string{"count 3 is below the 4 live instances", "it carries nodeImageVersion, which can ask for a rollback", "it drops futureProfile"})
}

func TestHarmlessPut(t *testing.T) {
	r := newAKS(t, "", `tags: {max: "9"}`)
	_, body := r.raw(http.MethodGet, "")
	body = strings.NewReplacer(`"count":3`, `"count":4`, `"nodeImageVersion"`, `"status"`).Replace(body)
	status, _ := r.raw(http.MethodPut, body)
	r.equal("status and harm", []int{status, len(r.Snapshot().PoolWrites[0].Harm)}, []int{200, 0})
	status, refusal := r.raw(http.MethodPut, body)
	r.equal("a flat refusal", []any{status, strings.HasPrefix(refusal, `{"code":"OperationNotAllowed"`)}, []any{409, true})
}

func TestClusterReads(t *testing.T) {
	r := newAKS(t, "", `properties: {maxPods: 30}`)
	r.apply(`do: createVMPool, agentPool: vms, capacity: 2`, `do: updatePool, set: web, tags: {max: "9"}`)
	clients := must(aks.NewClientFactory(sim.DefaultSubscription, &fake.TokenCredential{}, r.options))
	cluster := must(clients.NewManagedClustersClient().Get(r.Context(), "OPS", "prod", nil)).Properties
	r.equal("cluster", []any{*cluster.NodeResourceGroup, *cluster.AgentPoolProfiles[0].MaxPods}, []any{"shop", int32(30)})
	pools := must(r.pools.NewListPager("ops", "prod", nil).NextPage(r.Context())).Value
	r.equal("a pool without a set", []any{*pools[1].Properties.Type, pools[1].Properties.Count == nil}, []any{aks.AgentPoolTypeVirtualMachines, true})
	machines := must(clients.NewMachinesClient().NewListPager("ops", "prod", "work", nil).NextPage(r.Context())).Value
	r.equal("machines", []any{len(machines), *machines[2].Name}, []any{3, "web000002"})
	r.equal("tags", []string{*r.web().Tags["aks-managed-poolName"], *r.web().Tags["max"]}, []string{"work", "9"})
}

func TestReset(t *testing.T) {
	r := newAKS(t, "", "")
	must(r.patch(5, nil))
	r.equal("no reply shows the stored count", r.shows(), "Succeeded 5 5")
	r.apply(`do: updateCluster`)
	r.equal("busy", r.scale(6), "refused OperationNotAllowed")
	r.wait(time.Minute)
	r.equal("removed", r.removed(), []string{"4:reset", "3:reset"})
	r.equal("direct writes", r.Snapshot().DirectWrites, []sim.DirectWrite{{Pool: "shop:web", Call: sim.CallPatch}})
	r.equal("stop and start", []string{r.play(`do: stopCluster`), r.play(`do: startCluster`)}, []string{"Succeeded 0 0", "Succeeded 3 3"})
}

func TestUpgrade(t *testing.T) {
	r := newAKS(t, "", "")
	r.equal("failed", r.play(`do: upgradePool, set: web, surge: 2, code: UpgradeFailed`), "Failed 5 5")
	r.equal("a PUT resumes it", []string{r.scale(5), r.shows()}, []string{"running", "Upgrading 7 7"})
	r.equal("harm", r.Snapshot().PoolWrites[0].Harm[0], "it resumes a failed upgrade")
	r.wait(time.Minute)
	r.equal("done", []any{r.shows(), r.removed()}, []any{"Succeeded 5 5", []string{"6:surge", "5:surge"}})
	r.equal("events", r.aksEvents(), []string{
		"NodePoolRollingStarted", "ResourceWriteFailure", "NodePoolRollingFailed", "NodePoolRollingStarted", "ResourceWriteSuccess", "NodePoolRollingSucceeded",
	})
}

func TestFailedScaleUps(t *testing.T) {
	for change, want := range map[string]string{
		`do: failCreates`:    "AllocationFailed, Failed 5 5",
		`do: failPoolWrites`: "InternalOperationError, Failed 5 3",
		`do: failPoolWrites, code: AKSOperationPreempted`: "AKSOperationPreempted, Canceled 3 3",
		`do: slowPoolWrites, for: 1h`:                     "running, Scaling 3 3",
		`do: race, capacity: 4`:                           "refused PreconditionFailed, Scaling 3 3",
	} {
		r := newAKS(t, "", "")
		r.apply(change)
		r.equal(change, r.scale(5)+", "+r.shows(), want)
	}
}

func TestDeallocateMode(t *testing.T) {
	r := newAKS(t, "", `properties: {scaleDownMode: Deallocate}`)
	r.equal("down", []string{r.scale(1), r.shows()}, []string{"ok", "Succeeded 1 3"})
	r.equal("up", []string{r.scale(2), r.shows()}, []string{"ok", "Succeeded 2 3"})
	r.equal("Delete mode", r.play(`do: updatePool, set: web, properties: {scaleDownMode: Delete}`), "Succeeded 2 2")
}

func TestAKSBuckets(t *testing.T) {
	r := newAKS(t, "", "")
	pool := r.pool()
	for range 20 {
		_, _ = r.put(pool, 4)
	}
	_, err := r.put(pool, 4)
	r.equal("Retry-After", r.refused(err, 429, "Throttled").Get("Retry-After"), "60")
	for range 59 {
		r.pool()
	}
	_, err = r.pools.Get(r.Context(), "ops", "prod", "work", nil)
	r.refused(err, 429, "Throttled")
}

func TestSwitches(t *testing.T) {
	const grow, deallocating = `do: resize, set: web, capacity: 5`, `do: updatePool, set: web, properties: {scaleDownMode: Deallocate}`
	stalePut := func(change string) func(aksRig) string {
		return func(r aksRig) string {
			pool := r.pool()
			r.play(change)
			poller, err := r.put(pool, 6)
			return after(r, poller, err)
		}
	}
	cases := map[sim.Switch]struct {
		run     func(aksRig) string
		off, on string
	}{
		sim.ShowsStoredCount: {func(r aksRig) string { return r.play(grow) }, "Succeeded 5 5", "Succeeded 3 5"},
		sim.HidesSurge:       {func(r aksRig) string { return r.play(`do: upgradePool, set: web, for: 1h`) }, "Upgrading 4 4", "Upgrading 3 4"},
		sim.NoETag:           {stalePut(`do: updateCluster`), "refused PreconditionFailed", "ok"},
		sim.SetMovesETag:     {stalePut(grow), "ok", "refused PreconditionFailed"},
		sim.ETagConflict:     {stalePut(`do: updateCluster`), "refused PreconditionFailed", "refused EtagMismatch"},
		sim.ForgetsOmitted: {func(r aksRig) string {
			r.scale(4)
			_, body := r.raw(http.MethodGet, "")
			return fmt.Sprint(strings.Contains(body, "futureProfile"))
		}, "true", "false"},
		sim.ReplacesBroken: {func(r aksRig) string {
			r.play(`do: failInstance, set: web, instance: 0`, `do: updateCluster`)
			return fmt.Sprint(r.removed())
		}, "[]", "[0:replaced]"},
		sim.LateQuota:         {func(r aksRig) string { r.play(`do: setQuota, freeCores: 7`); return r.scale(5) }, "refused ErrCode_InsufficientVCPUQuota", "QuotaExceeded"},
		sim.KeepsStoredCount:  {func(r aksRig) string { r.remove("web000000"); return r.play(`do: updateCluster`) }, "Succeeded 2 2", "Succeeded 3 3"},
		sim.DeletesKnownNames: {func(r aksRig) string { return r.remove("web000000", "other") }, "refused InvalidParameter", "ok"},
		sim.KeepsFailedVMs:    {func(r aksRig) string { r.play(`do: failInstance, set: web, instance: 0`); return r.remove("web000000") }, "ok", "refused InvalidParameter"},
		sim.DeleteDeallocates: {func(r aksRig) string { r.play(deallocating); r.remove("web000000"); return r.shows() }, "Succeeded 2 2", "Succeeded 2 3"},
		sim.DeletesWhileBusy:  {func(r aksRig) string { must(r.put(r.pool(), 4)); return r.remove("web000000") }, "refused OperationNotAllowed", "ok"},
		sim.DeleteHeals: {func(r aksRig) string {
			r.play(`do: failCreates`, `do: updatePool, set: web, capacity: 4`)
			r.remove("web000003")
			return r.shows()
		}, "Failed 3 3", "Succeeded 3 3"},
		sim.ResetsAutoscaled: {func(r aksRig) string {
			return r.play(`do: updatePool, set: web, capacity: 9, properties: {enableAutoScaling: true}`, grow, `do: updateCluster`)
		}, "Succeeded 5 5", "Succeeded 3 3"},
		sim.StoppedBadRequest: {func(r aksRig) string { r.play(`do: stopCluster`); return r.scale(4) }, "refused OperationNotAllowed", "refused BadRequest"},
		sim.Lockdown: {func(r aksRig) string {
			poller, err := r.patch(4, nil)
			return after(r, poller, err) + ", " + r.scale(5)
		}, "ok, ok", "refused DenyAssignmentAuthorizationFailed, ok"},
	}
	for _, s := range sim.Switches() {
		c, off, on := cases[s], newAKS(t, "", ""), newAKS(t, string(s), "")
		on.equal(string(s), []string{c.run(off), c.run(on)}, []string{c.off, c.on})
	}
}
