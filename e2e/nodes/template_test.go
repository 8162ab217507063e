package nodes

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/ledger"
	"headcount.dev/headcount/internal/testenv/nodetest"
	"headcount.dev/headcount/simulator/sim"
)

func templateScenarios() []scenario {
	return []scenario{
		{"an empty pool's template has what its Nodes were born with, through the roster and a restart", func(w *world) {
			vms := w.create("gpu", 2, sim.Change{Tags: map[string]string{"min": "0", "max": "5"}})
			for _, vm := range vms {
				w.admin.Create(nodetest.Node(vm.NodeName, vm.ProviderID, true, "dedicated", "DeletionCandidateOfClusterAutoscaler"), func(node *corev1.Node) {
					node.Labels = map[string]string{corev1.LabelHostname: vm.NodeName, "team": "ml", "serial": "n" + vm.ID}
					node.Status.Capacity = corev1.ResourceList{"memory": resource.MustParse("7097348Ki"), "example.com/dongle": resource.MustParse("2")}
					node.Status.Allocatable = corev1.ResourceList{"memory": resource.MustParse("4670468Ki"), "pods": resource.MustParse("30")}
				})
			}
			s := setup{Config: jobs.Config{Config: handlers.Config{Scaling: true}}, roster: true, store: &ledger.Memory{}}
			a := w.startWith(s)
			idle := func(minutes int) {
				for range minutes {
					a.handle(events.Change{Kind: events.Heartbeat, Name: "token"})
					a.sweepLater(time.Minute)
				}
			}
			idle(2)
			for _, vm := range vms {
				w.admin.Edit(vm.NodeName, func(node *corev1.Node) { node.Labels["driver"] = "9" })
				a.handle(events.Change{Kind: events.Node, Name: vm.NodeName, ProviderID: vm.ProviderID, What: events.Edited})
			}
			idle(4)
			for _, vm := range vms {
				w.admin.Edit(vm.NodeName, func(node *corev1.Node) { node.Labels["team"] = "debug" })
				w.admin.Edit(vm.NodeName, nodetest.Taint("maintenance"))
			}
			idle(31)

			for _, vm := range vms {
				w.admin.Delete(vm.NodeName)
				w.do(sim.Change{Do: sim.DeleteInstance, Set: "gpu", Instance: vm.ID, Instant: true})
			}
			a.sweepLater(2 * time.Minute)
			a = w.startWith(s)
			a.sweepLater(25 * time.Hour)
			view := a.overview().Pools[0]
			t := view.Template
			w.equal("instances", len(view.Instances), 0)
			w.equal("labels", []string{t.Labels["team"], t.Labels["driver"], t.Labels["serial"], t.Labels[corev1.LabelHostname]}, []string{"ml", "9", "", ""})
			w.equal("taints", t.Taints, []api.Taint{{Key: "dedicated", Effect: "NoSchedule"}})
			w.equal("capacity", []string{t.Capacity["memory"], t.Capacity["example.com/dongle"]}, []string{"6931Mi", "2"})
			w.equal("allocatable", []string{t.Allocatable["memory"], t.Allocatable["pods"]}, []string{"4561Mi", "30"})
			w.equal("sources", []api.Source{t.Sources.Labels["team"], t.Sources.Capacity["cpu"]}, []api.Source{api.FromNodes, api.FromEstimate})
		}},
	}
}
