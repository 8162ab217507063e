package capi

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"headcount.dev/headcount/internal/pool"
)

func templateOf(t *testing.T, annotations map[string]string) pool.Template {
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
	want := pool.Template{
		Capacity: map[string]string{"cpu": "16", "memory": "128G", "ephemeral-storage": "100Gi", "pods": "200", "amd.com/gpu": "2"},
		Labels:   map[string]string{"team": "ml", "empty": "", "kubernetes.io/arch": "arm64", "kubernetes.io/os": "linux"},
		Taints:   []pool.Taint{{Key: "gpu", Value: "true", Effect: "NoSchedule"}, {Key: "spot", Effect: "NoExecute"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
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
