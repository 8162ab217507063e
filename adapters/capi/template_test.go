package capi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/fake"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/testenv"
)

func templateOf(t *testing.T, annotations map[string]string) api.Template {
	t.Helper()
	set := pool.Set{Tags: map[string]string{}}
	for name, value := range annotations {
		set.Tags[capacityPrefix+name] = value
	}
	template, err := New(nil, Options{}).Template(t.Context(), set)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func TestTemplateFollowsTheAnnotations(t *testing.T) {
	got := templateOf(t, map[string]string{
		"cpu": " 16000m ", "memory": "128G", "ephemeral-disk": "100Gi", "maxPods": "200", "gpu-count": "2", "gpu-type": "amd.com/gpu",
		"labels": "team=ml,\r\n kubernetes.io/arch=arm64, empty=,",
		"taints": "gpu=true:NoSchedule, spot:noexecute",
	})
	want := api.Template{
		Capacity: map[string]string{"cpu": "16", "memory": "128G", "ephemeral-storage": "100Gi", "pods": "200", "amd.com/gpu": "2"},
		Labels:   map[string]string{"team": "ml", "empty": "", "kubernetes.io/arch": "arm64", "kubernetes.io/os": "linux"},
		Taints:   []api.Taint{{Key: "gpu", Value: "true", Effect: "NoSchedule"}, {Key: "spot", Effect: "NoExecute"}},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreTypes(api.Sources{})); diff != "" {
		t.Error(diff)
	}
}

func TestOneBadAnnotationSpoilsNoOther(t *testing.T) {
	want := templateOf(t, map[string]string{"cpu": "2", "memory": "8Gi"})
	for _, bad := range [][2]string{
		{"maxPods", "many"}, {"ephemeral-disk", "-1Gi"}, {"gpu-count", "two"},
		{"labels", "team"}, {"labels", "a b=c"}, {"taints", "gpu=true"}, {"taints", "=x:NoSchedule"},
	} {
		got := templateOf(t, map[string]string{"cpu": "2", "memory": "8Gi", bad[0]: bad[1]})
		if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], capacityPrefix+bad[0]) || !strings.Contains(got.Warnings[0], bad[1]) {
			t.Errorf("%v: warnings are %q", bad, got.Warnings)
		}
		got.Warnings = nil
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%v: %s", bad, diff)
		}
	}
}

func TestTemplateNeedsCPUAndMemory(t *testing.T) {
	for _, annotations := range []map[string]string{nil, {"cpu": "2"}, {"cpu": "0", "memory": "8Gi"}, {"cpu": "2", "memory": "8 GB"}} {
		if got := templateOf(t, annotations); !strings.Contains(got.Error, "memory") || got.Capacity != nil {
			t.Errorf("%v gives %+v", annotations, got)
		}
	}
}

const allSources = `
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureMachineTemplate
metadata: {name: size, namespace: shop}
status:
  capacity: {cpu: 4, memory: 16Gi, nvidia.com/gpu: "0", ephemeral-storage: lots}
  nodeInfo: {architecture: arm64}
---
apiVersion: cluster.x-k8s.io/%s
kind: MachineSet
metadata:
  name: web
  namespace: shop
  annotations:
    ` + minSizeAnnotation + `: "0"
    ` + maxSizeAnnotation + `: "5"
    ` + capacityPrefix + `memory: 15Gi
    ` + capacityPrefix + `labels: node.cluster.x-k8s.io/crop=rye
    ` + capacityPrefix + `taints: crop=rye:NoSchedule
spec:
  template:
    metadata:
      labels:
        node.cluster.x-k8s.io/crop: oats
        node-role.kubernetes.io/worker: ""
        farm.node-restriction.kubernetes.io/field: north
        farm.node-role.kubernetes.io/private: x
        mynode.cluster.x-k8s.io/private: x
        private: x
    spec:
      infrastructureRef: {%s, kind: AzureMachineTemplate, name: size}
      taints:
        - {key: crop, value: oats, effect: NoSchedule, propagation: Always}
        - {key: crop, value: oats, effect: NoExecute, propagation: OnInitialization}`

func TestLaterSourcesOverrideEarlierOnes(t *testing.T) {
	want := api.Template{
		Capacity: map[string]string{"cpu": "4", "memory": "15Gi", "pods": "110"},
		Labels: map[string]string{
			"kubernetes.io/arch": "arm64", "kubernetes.io/os": "linux", "node.cluster.x-k8s.io/crop": "rye",
			"node-role.kubernetes.io/worker": "", "farm.node-restriction.kubernetes.io/field": "north",
		},
		Taints: []api.Taint{{Key: "crop", Value: "oats", Effect: "NoExecute"}, {Key: "crop", Value: "rye", Effect: "NoSchedule"}},
		Sources: api.Sources{
			Capacity: map[string]api.Source{"cpu": api.FromEstimate, "memory": api.FromTag, "pods": api.FromEstimate},
			Labels: map[string]api.Source{
				"kubernetes.io/arch": api.FromEstimate, "kubernetes.io/os": api.FromEstimate, "node.cluster.x-k8s.io/crop": api.FromTag,
				"node-role.kubernetes.io/worker": api.FromPool, "farm.node-restriction.kubernetes.io/field": api.FromPool,
			},
			Taints: map[string]api.Source{"crop": api.FromTag},
		},
		Warnings: []string{`AzureMachineTemplate shop/size: capacity "ephemeral-storage" is ignored: "lots" is not a quantity`},
	}
	for version, group := range map[string]string{
		"v1beta1": "apiVersion: infrastructure.cluster.x-k8s.io/v1beta1",
		"v1beta2": "apiGroup: infrastructure.cluster.x-k8s.io",
	} {
		objects := testenv.Objects(t, fmt.Sprintf(allSources, version, group))
		lists := map[schema.GroupVersionResource]string{{Group: apiGroup, Version: version, Resource: "machinesets"}: "MachineSetList"}
		b := New(fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), lists, objects[0], objects[1]), Options{})
		b.lastVersion.Store(&version) // the fake client panics at a version that it does not serve
		set, err := b.Get(t.Context(), machineSet.poolID("shop", "web"), handlers.ReadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		got, err := b.Template(t.Context(), set)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", version, err, diff)
		}
	}
}

func TestAnAnnotationWithAHugeExponentIsIgnored(t *testing.T) {
	got := parseAnnotations(map[string]string{capacityPrefix + "cpu": "1e-999"})
	if len(got.Capacity) != 0 || len(got.Warnings) != 1 {
		t.Errorf("got capacity %v and warnings %q, want only a warning", got.Capacity, got.Warnings)
	}
}
