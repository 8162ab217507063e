package kube_test

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/testenv/nodetest"
)

const toBeDeleted = "ToBeDeletedByClusterAutoscaler"

// markedAt is the autoscaler's write before a drain. Since 1.34 it also cordons.
func markedAt(at time.Time, cordon bool) func(*corev1.Node) {
	return func(node *corev1.Node) {
		taint := corev1.Taint{Key: toBeDeleted, Value: strconv.FormatInt(at.Unix(), 10), Effect: corev1.TaintEffectNoSchedule}
		node.Spec.Taints, node.Spec.Unschedulable = append(node.Spec.Taints, taint), node.Spec.Unschedulable || cordon
	}
}

func giveBackScenarios() []scenario {
	want := func(r *rig, cordoned bool, taints ...string) {
		r.Helper()
		r.equal("the taints", r.admin.Taints("a"), taints)
		r.equal("the cordon", r.admin.Get("a").Spec.Unschedulable, cordoned)
	}
	return []scenario{
		{"a Node that is given back loses the autoscaler's taint and cordon, and keeps other taints", func(r *rig) {
			r.admin.Create(nodetest.Node("a", vm, true, "dedicated"))
			r.admin.Edit("a", markedAt(time.Now(), true))
			r.must(r.cluster.Uncordon(r.ctx, r.node("a"), time.Now()))
			want(r, false, "dedicated")
		}},
		{"it keeps a cordon that did not come with the taint", func(r *rig) {
			r.admin.Create(nodetest.Node("a", vm, true))
			r.admin.Edit("a", markedAt(time.Now().Add(-time.Hour), false))
			r.admin.Edit("a", func(node *corev1.Node) { node.Spec.Unschedulable = true })
			r.must(r.cluster.Uncordon(r.ctx, r.node("a"), time.Now()))
			want(r, true)
		}},
		{"it keeps the mark of a later delete", func(r *rig) {
			r.admin.Create(nodetest.Node("a", vm, true))
			r.admin.Edit("a", markedAt(time.Now(), true))
			r.must(r.cluster.Uncordon(r.ctx, r.node("a"), time.Now().Add(-time.Minute)))
			want(r, true, toBeDeleted)
		}},
		{"a watch tells when a drained Node is put back to work", func(r *rig) {
			r.admin.Create(nodetest.Node("a", vm, true), func(node *corev1.Node) { node.Spec.Unschedulable = true })
			expect := r.watch(r.connect(r.proxy.Access))
			expect(events.Change{Kind: events.Node, Name: "a", ProviderID: vm, What: events.Listed})
			r.admin.Edit("a", func(node *corev1.Node) { node.Spec.Unschedulable = false })
			expect(events.Change{Kind: events.Node, Name: "a", ProviderID: vm, What: events.Edited})
		}},
	}
}
