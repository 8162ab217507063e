package nodes

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/testenv/nodetest"
	"headcount.dev/headcount/simulator/sim"
)

const providedIP = "alpha.kubernetes.io/provided-node-ip"

func initializeScenarios() []scenario {
	on := jobs.Config{InitializeNodes: true}
	var all []scenario
	for mode, flexible := range map[string]bool{"Uniform": false, "Flexible": true} {
		for by, hasID := range map[string]bool{"providerID": true, "name": false} {
			all = append(all, scenario{"a " + mode + " Node is initialized by " + by + ", days after start-up", func(w *world) {
				w.create("gpu", 1, sim.Change{Flexible: flexible, Size: "Standard_D4s_v5", Location: "westeurope", Zones: []string{"2"}})
				a := w.start(on)
				a.sweep()
				a.sweepLater(72 * time.Hour)
				w.do(sim.Change{Do: sim.Resize, Set: "gpu", Capacity: new(2), Instant: true})
				vm := w.instances("gpu")[1]
				node, providerID := nodetest.Node(vm.NodeName, "", false, "dedicated", nodetest.Uninitialized), vm.ProviderID
				if hasID {
					providerID = strings.Replace(providerID, "/shop/", "/SHOP/", 1)
					node.Name, node.Spec.ProviderID = "renamed", providerID
				}
				w.admin.Create(node)
				a.tell(events.Added, node.Name)

				node = w.admin.Get(node.Name)
				w.equal("providerID", node.Spec.ProviderID, providerID)
				w.equal("taints", w.admin.Taints(node.Name), []string{"dedicated"})
				w.equal("labels", []string{node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelTopologyRegion], node.Labels[corev1.LabelTopologyZone]},
					[]string{"Standard_D4s_v5", "westeurope", "westeurope-2"})
				w.equal("addresses", node.Status.Addresses, []corev1.NodeAddress{{Type: "InternalIP", Address: vm.IP}, {Type: "Hostname", Address: vm.NodeName}})
				w.equal("pool", node.Annotations[nodes.PoolAnnotation], "shop:gpu")
			}})
		}
	}
	return append(all, []scenario{
		{"without zones, the zone is the fault domain", func(w *world) {
			vm := w.create("gpu", 2, sim.Change{})[1]
			w.register(vm)
			w.start(on).sweep()
			w.equal("zone", w.admin.Get(vm.NodeName).Labels[corev1.LabelTopologyZone], strconv.Itoa(vm.FaultDomain))
		}},
		{"a Node without the taint is not looked up, even with no providerID", func(w *world) {
			vm := w.create("gpu", 1, sim.Change{})[0]
			w.admin.Create(nodetest.Node(vm.NodeName, "", true))
			a := w.start(on)
			a.sweep()
			a.tell(events.Added, vm.NodeName)
			w.equal("look-ups, writes", []int{w.lookUps(), len(w.api.Writes())}, []int{0, 0})
		}},
		{"two failed look-ups and a conflicting update only delay it", func(w *world) {
			vm := w.create("gpu", 1, sim.Change{})[0]
			a := w.start(on)
			a.sweep()
			w.register(vm)
			w.do(sim.Change{Do: sim.FailRequests, Call: sim.CallGetVM, Status: 500}, sim.Change{Do: sim.FailRequests, Call: sim.CallGetNIC, Status: 403})
			w.before(http.MethodPatch, vm.NodeName, func() { w.admin.Edit(vm.NodeName, nodetest.Taint("late")) })
			a.tell(events.Added, vm.NodeName)
			a.recheckFor(3 * time.Second)
			w.untouched(vm.NodeName)
			a.recheckFor(time.Minute)
			w.equal("taints", w.admin.Taints(vm.NodeName), []string{"late"})
			w.equal("Events", w.reported(), []string{})
		}},
		{"it waits for Azure to list the VM", func(w *world) {
			w.create("gpu", 0, sim.Change{})
			a := w.start(on)
			a.sweep()
			w.do(sim.Change{Do: sim.DelayListing, For: sim.Duration(20 * time.Second)}, sim.Change{Do: sim.Resize, Set: "gpu", Capacity: new(1)})
			vm := w.instances("gpu")[0]
			w.register(vm)
			a.tell(events.Added, vm.NodeName)
			a.recheckFor(10 * time.Second)
			w.untouched(vm.NodeName)
			a.recheckFor(time.Minute)
			w.equal("taints", w.admin.Taints(vm.NodeName), []string{})
		}},
		{"a throttled look-up is not repeated before its Retry-After", func(w *world) {
			vm := w.create("gpu", 1, sim.Change{})[0]
			w.register(vm)
			w.do(sim.Change{Do: sim.FailRequests, Call: sim.CallGetVM, Status: 429, RetryAfter: sim.Duration(3 * time.Minute)})
			a := w.start(on)
			a.sweep()
			a.sweepLater(2 * time.Minute)
			w.equal("look-ups", w.lookUps(), 1)
			a.sweepLater(2 * time.Minute)
			w.equal("taints", w.admin.Taints(vm.NodeName), []string{})
		}},
		{"a name that fits two instances keeps the taint", func(w *world) {
			vm := w.create("gpu", 1, sim.Change{Prefix: "node"})[0]
			w.create("cpu", 1, sim.Change{Prefix: "node"})
			w.register(vm)
			a := w.start(on)
			a.sweepLater(6 * time.Minute)
			w.untouched(vm.NodeName)
			w.reportedWith("more than one instance")

			w.do(sim.Change{Do: sim.DeleteSet, Set: "cpu"})
			a.sweepLater(time.Minute)
			w.equal("providerID", w.admin.Get(vm.NodeName).Spec.ProviderID, vm.ProviderID)
		}},
		{"provided-node-ip must be the instance's, and events do not hurry the retries", func(w *world) {
			vm := w.create("gpu", 1, sim.Change{})[0]
			w.register(vm, nodetest.Annotate(providedIP, "192.0.2.1"))
			a := w.start(on)
			a.sweepLater(6 * time.Minute)
			for range 5 {
				a.sweepLater(time.Minute) // the back-off grows to its cap
			}
			w.azure.ResetCounts()
			for range 10 {
				a.tell(events.Edited, vm.NodeName)
			}
			w.equal("look-ups", w.lookUps(), 0)
			w.untouched(vm.NodeName)
			w.equal("Events", w.reported(), []string{"NodeUninitialized " + vm.NodeName})
			w.reportedWith(`provided-node-ip "192.0.2.1"`)

			w.admin.Edit(vm.NodeName, nodetest.Annotate(providedIP, vm.IP))
			a.sweepLater(time.Minute)
			w.equal("taints, notices", []int{len(w.admin.Taints(vm.NodeName)), len(a.overview().Notices)}, []int{0, 0})
		}},
		{"a Node from outside the scope is reported, and never looked up", func(w *world) {
			w.do(sim.Change{Do: sim.CreateSet, Set: "other:gpu", Capacity: new(1)})
			vm := w.instances("other:gpu")[0]
			w.admin.Create(nodetest.Node(vm.NodeName, vm.ProviderID, false, nodetest.Uninitialized))
			a := w.start(on)
			a.tell(events.Added, vm.NodeName)
			a.sweepLater(6 * time.Minute)
			w.untouched(vm.NodeName)
			w.equal("calls to the other group", w.azure.Counts().ByGroup["other"], 0)
			w.reportedWith("no pool lists an instance")
		}},
		{"with the setting off, a stuck Node is reported once", func(w *world) {
			vm := w.create("gpu", 1, sim.Change{})[0]
			w.register(vm)
			a := w.start(jobs.Config{})
			a.sweep()
			w.equal("Events while it is new", w.reported(), []string{})
			a.sweepLater(6 * time.Minute)
			a.sweepLater(time.Minute)
			w.untouched(vm.NodeName)
			w.reportedWith("HEADCOUNT_INITIALIZE_NODES is off")
			w.equal("Events sent, notices, look-ups", []int{len(w.writesTo("events")), len(a.overview().Notices), w.lookUps()}, []int{1, 1, 0})
		}},
	}...)
}

// register creates the Node as a kubelet with an external cloud provider does.
func (w *world) register(vm sim.Instance, edits ...func(*corev1.Node)) {
	w.Helper()
	w.admin.Create(nodetest.Node(vm.NodeName, "", false, nodetest.Uninitialized), edits...)
}

func (w *world) untouched(name string) {
	w.Helper()
	w.equal("taints", w.admin.Taints(name), []string{nodetest.Uninitialized})
	w.equal("Node writes", len(w.writesTo("nodes")), 0)
}

// lookUps counts the reads of single VMs and of their network interfaces.
func (w *world) lookUps() int {
	calls := w.azure.Counts().ByKind
	return calls[sim.CallGetVM] + calls[sim.CallGetNIC]
}
