package clusterapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// TestStandIn runs the controller cases where there is no real manager.
func TestStandIn(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "cluster-api")
	c.status = true
	c.serveVersion(t, "v1beta2")
	runControllerCases(t, c, &standIn{})
}

// standIn does what Cluster API 1.14's controllers were seen to do:
//
//   - A MachineSet gets its replicas from the deployment late, and acts on them later still.
//   - It counts Machines that are being deleted, and picks those first; then the annotated, then
//     those without a Node, then by name.
//   - A rolling update adds one Machine of surge. Under OnDelete, old Machines wait to be deleted.
//   - The paused annotation stops a deployment, and spec.paused does not stop its scaling.
type standIn struct {
	frozen sync.RWMutex
}

func (c *standIn) freeze(t *testing.T) (thaw func()) {
	c.frozen.Lock()
	thaw = sync.OnceFunc(c.frozen.Unlock)
	t.Cleanup(thaw)
	return thaw
}

func (c *standIn) adopt(s *space) {
	var running sync.WaitGroup
	running.Go(func() {
		wait.UntilWithContext(s.t.Context(), func(ctx context.Context) {
			c.frozen.RLock()
			defer c.frozen.RUnlock()
			if err := (&turn{space: s, ctx: ctx}).take(); err != nil && ctx.Err() == nil {
				s.t.Logf("the stand-in will try again: %v", err)
			}
		}, 100*time.Millisecond)
	})
	s.t.Cleanup(running.Wait)
}

// turn is one pass of all three controllers over one namespace. Each acts on what was there when it began.
type turn struct {
	*space
	ctx            context.Context
	sets, machines []unstructured.Unstructured
	err            error
}

func (t *turn) take() error {
	// Replicas are read before Machines, so that a lower count never comes without its annotations.
	deployments := t.list(t.resource("MachineDeployment"))
	t.sets, t.machines = t.list(t.resource("MachineSet")), t.list(t.resource("Machine"))
	vms := t.list(t.vms())
	if t.err != nil {
		return t.err
	}
	for _, set := range t.sets {
		t.syncSet(&set)
	}
	for _, deployment := range deployments {
		t.syncDeployment(&deployment)
	}
	for _, m := range t.machines {
		t.syncMachine(&m, vms)
	}
	return t.err
}

func (t *turn) syncDeployment(d *unstructured.Unstructured) {
	if _, paused := d.GetAnnotations()["cluster.x-k8s.io/paused"]; paused {
		return
	}
	newest := "web-" + field(d, "spec", "template", "spec", "infrastructureRef", "name")
	n := slices.IndexFunc(t.sets, named(newest))
	if n < 0 {
		t.add(t.resource("MachineSet"), "cluster.x-k8s.io/v1beta2", "MachineSet", newest, ownedBy("MachineDeployment", "web"), "spec: {clusterName: shop, replicas: 0}")
		return
	}
	rolling, wanted := field(d, "spec", "rollout", "strategy", "type") == "RollingUpdate", int(scaleOf(d).wanted)
	ready, old := t.count(newest, machine.running), 0
	for _, set := range slices.DeleteFunc(slices.Clone(t.sets), named(newest)) {
		keep := min(int(scaleOf(&set).wanted), t.count(set.GetName(), func(m machine) bool { return !m.deleting }))
		if rolling {
			keep = min(keep, max(0, wanted-ready))
		}
		t.resize(&set, keep)
		old += t.count(set.GetName(), func(machine) bool { return true })
	}
	if rolling && old > 0 {
		old-- // the surge
	}
	t.resize(&t.sets[n], max(0, wanted-old))
	t.report(d, len(t.machines))
}

func (t *turn) syncSet(set *unstructured.Unstructured) {
	var machines []machine
	for _, o := range t.machines {
		if m := machineOf(&o); m.set == set.GetName() {
			machines = append(machines, m)
		}
	}
	rank := func(m machine) int { return slices.Index([]bool{m.deleting, m.marked, !m.hasNode, true}, true) }
	slices.SortFunc(machines, func(a, b machine) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.name, b.name)) })
	surplus := len(machines) - int(scaleOf(set).wanted)
	for _, m := range machines[:max(0, surplus)] {
		t.note(t.resource("Machine").Delete(t.ctx, m.name, metav1.DeleteOptions{}))
	}
	for range -surplus {
		name := set.GetName() + "-" + rand.String(8)
		t.add(t.vms(), infraGroup+"/v1beta2", "AzureMachine", name, "", "")
		t.add(t.resource("Machine"), "cluster.x-k8s.io/v1beta2", "Machine", name,
			"labels: {role: worker}, finalizers: [cluster.x-k8s.io/machine], "+ownedBy("MachineSet", set.GetName()), "spec: {clusterName: shop}")
	}
	t.report(set, len(machines))
}

// resize and report skip a patch that would change nothing. Most turns have no other, and each costs the API server much CPU.
func (t *turn) resize(set *unstructured.Unstructured, replicas int) {
	if int(scaleOf(set).wanted) != replicas {
		t.write(t.resource("MachineSet"), set.GetName(), "{spec: {replicas: %d}}", replicas)
	}
}

func (t *turn) report(o *unstructured.Unstructured, machines int) {
	if s := scaleOf(o); s.observed != s.generation || int(s.counted) != machines {
		t.writeStatus(o.GetKind(), o, "{observedGeneration: %d, replicas: %d}", s.generation, machines)
	}
}

func (t *turn) syncMachine(o *unstructured.Unstructured, vms []unstructured.Unstructured) {
	m, n := machineOf(o), slices.IndexFunc(vms, named(o.GetName()))
	switch {
	case m.deleting && n < 0:
		t.note(t.workload.nodes().Delete(t.ctx, t.node(m.name), metav1.DeleteOptions{}))
		t.write(t.resource("Machine"), m.name, "{metadata: {finalizers: null}}")
	case m.deleting:
		t.note(t.vms().Delete(t.ctx, m.name, metav1.DeleteOptions{}))
	case m.hasNode || m.failed || n < 0:
	case field(&vms[n], "spec", "providerID") != "":
		t.write(t.resource("Machine"), m.name, "{spec: {providerID: %q}}", t.providerID(m.name))
		t.writeStatus("Machine", o, "{nodeRef: {name: %s}}", t.node(m.name))
	default:
		if conditions, _, _ := unstructured.NestedSlice(vms[n].Object, "status", "conditions"); len(conditions) > 0 {
			ready := conditions[0].(map[string]any)
			t.writeStatus("Machine", o, "{conditions: [{type: InfrastructureReady, status: %q, reason: %q, message: %q}]}", ready["status"], ready["reason"], ready["message"])
		}
	}
}

func (t *turn) count(set string, fits func(machine) bool) (n int) {
	for _, o := range t.machines {
		if m := machineOf(&o); m.set == set && fits(m) {
			n++
		}
	}
	return n
}

func (t *turn) list(resource dynamic.ResourceInterface) []unstructured.Unstructured {
	list, err := resource.List(t.ctx, metav1.ListOptions{})
	if t.err = errors.Join(t.err, err); err != nil {
		return nil
	}
	return list.Items
}

func (t *turn) add(resource dynamic.ResourceInterface, apiVersion, kind, name, metadata, rest string) {
	var o unstructured.Unstructured
	t.note(yaml.Unmarshal(fmt.Appendf(nil, "apiVersion: %s\nkind: %s\nmetadata: {name: %s, %s}\n%s", apiVersion, kind, name, metadata, rest), &o))
	_, err := resource.Create(t.ctx, &o, metav1.CreateOptions{})
	t.note(err)
}

func (t *turn) write(resource dynamic.ResourceInterface, name, format string, args ...any) {
	t.send(resource, name, fmt.Sprintf(format, args...))
}

func (t *turn) writeStatus(kind string, o *unstructured.Unstructured, format string, args ...any) {
	t.send(t.resource(kind), o.GetName(), "status: "+fmt.Sprintf(format, args...), "status")
}

func (t *turn) send(resource dynamic.ResourceInterface, name, patch string, subresource ...string) {
	data, err := yaml.YAMLToJSON([]byte(patch))
	if err == nil {
		_, err = resource.Patch(t.ctx, name, types.MergePatchType, data, metav1.PatchOptions{}, subresource...)
	}
	t.note(err)
}

func (t *turn) note(err error) {
	if !apierrors.IsNotFound(err) {
		t.err = errors.Join(t.err, err)
	}
}

func named(name string) func(unstructured.Unstructured) bool {
	return func(o unstructured.Unstructured) bool { return o.GetName() == name }
}

func field(o *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(o.Object, path...)
	return value
}
