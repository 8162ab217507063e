package plan_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/cmd/internal/plan"
	"headcount.dev/headcount/internal/settings"
)

// templateOf plans on a file of one pool, after replacing some of its words.
func templateOf(t *testing.T, name string, oldNew ...string) *api.Template {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(strings.NewReplacer(oldNew...).Replace(string(data))), 0o600); err != nil {
		t.Fatal(err)
	}
	s := settings.Offline{Rules: settings.Rules{Scaling: true, ScaleAKSPools: true}}
	p, err := plan.FromFiles(t.Context(), []string{path}, s, nil)
	if err != nil || len(p.Pools) != 1 || p.Pools[0].Template == nil {
		t.Fatalf("got the pools %+v, and the error %v", p.Pools, err)
	}
	return p.Pools[0].Template
}

func TestAnEstimateIsJustBelowARealNode(t *testing.T) {
	for file, allocatable := range map[string]map[string]string{
		"linux.json":   {"cpu": "1900m", "memory": "5930384Ki", "ephemeral-storage": "119703055367"},
		"windows.json": {"cpu": "31580m", "memory": "122348084Ki", "ephemeral-storage": "133703676Ki"},
	} {
		template := templateOf(t, file)
		for name, amount := range allocatable {
			got, err := resource.ParseQuantity(template.Allocatable[name])
			want := resource.MustParse(amount)
			if share := got.AsApproximateFloat64() / want.AsApproximateFloat64(); err != nil || got.Cmp(want) > 0 || share < 0.95 {
				t.Errorf("%s: %s is %q, and the real Node has %s", file, name, template.Allocatable[name], amount)
			}
		}
	}
}

func TestATemplateHasTheLabelsOfAKS(t *testing.T) {
	for _, c := range []struct {
		file   string
		oldNew []string
		want   string // under kubernetes.azure.com/, unless the key has a domain
	}{
		{"linux.json", nil, "priority=regular sku-cpu=2 sku-memory=8192 os-sku=Ubuntu os-sku-requested=Ubuntu os-sku-effective=Ubuntu2204 " +
			"kata-vm-isolation= node.kubernetes.io/windows-build="},
		{"linux.json", []string{"1.32.7", "1.35.0"}, "os-sku-effective=Ubuntu2404"},
		{"linux.json", []string{"Ubuntu", "Ubuntu2404"}, "os-sku=Ubuntu os-sku-requested=Ubuntu2404 os-sku-effective=Ubuntu2404"},
		{"linux.json", []string{`"Ubuntu"`, `"AzureLinux", "workloadRuntime": "KataVmIsolation"`}, "os-sku=AzureLinux os-sku-effective=AzureLinux3 kata-vm-isolation=true"},
		{"windows.json", nil, "priority=spot sku-memory=131072 os-sku=Windows2022 node.kubernetes.io/windows-build=10.0.20348"},
	} {
		labels := templateOf(t, c.file, c.oldNew...).Labels
		for pair := range strings.FieldsSeq(c.want) {
			key, want, _ := strings.Cut(pair, "=")
			if !strings.Contains(key, "/") {
				key = "kubernetes.azure.com/" + key
			}
			if labels[key] != want {
				t.Errorf("%s with %q: label %s is %q, want %q", c.file, c.oldNew, key, labels[key], want)
			}
		}
	}
}

func TestNodesThatOfferOnlyMIGSlicesAreLearntFrom(t *testing.T) {
	got := templateOf(t, "mig.json")
	if got.Capacity["nvidia.com/mig-1g.10gb"] != "7" || got.Capacity["nvidia.com/gpu"] != "" || got.Labels["crop"] != "rye" {
		t.Errorf("the template has the capacity %v, and the labels %v", got.Capacity, got.Labels)
	}
}
