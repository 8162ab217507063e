package externalgrpc_test

import (
	"testing"

	"google.golang.org/grpc/credentials/insecure"
	corev1 "k8s.io/api/core/v1"

	"headcount.dev/headcount/adapters/externalgrpc"
	"headcount.dev/headcount/api"
)

func TestGPULabelSuitsThePools(t *testing.T) {
	const azure, clusterAPI = "kubernetes.azure.com/accelerator", "cluster-api/accelerator"
	set := func(label string) api.Pool {
		return api.Pool{ID: web, Scalable: true, Resource: "azure:///subscriptions/s/virtualMachineScaleSets/web", Template: &api.Template{Labels: map[string]string{label: "x"}}}
	}
	machines := func(label string) api.Pool {
		view := set(label)
		view.ID, view.Resource = "machinedeployment:shop:web", "cluster.x-k8s.io/namespaces/shop/machinedeployments/web"
		return view
	}
	for name, test := range map[string]struct {
		pools []api.Pool
		want  string
	}{
		"no pools":                       {nil, azure},
		"scale sets":                     {[]api.Pool{set("team")}, azure},
		"Machines":                       {[]api.Pool{machines("team")}, clusterAPI},
		"Machines with Azure's label":    {[]api.Pool{machines(azure)}, azure},
		"both kinds":                     {[]api.Pool{set("team"), machines("team")}, azure},
		"both kinds, GPUs in Machines":   {[]api.Pool{set("team"), machines(clusterAPI)}, clusterAPI},
		"both kinds, GPUs in both kinds": {[]api.Pool{set(azure), machines(clusterAPI)}, azure},
	} {
		t.Run(name, func(t *testing.T) {
			c := dial(t, serve(t, scripted(test.pools...), externalgrpc.Options{}), insecure.NewCredentials())
			equal(t, "the label", c.call("GPULabel", nil).text(1), test.want)
		})
	}
}

func TestATemplateOffersWhatIsAllocatable(t *testing.T) {
	view := api.Pool{ID: web, Scalable: true, Template: &api.Template{
		Capacity: map[string]string{"cpu": "2", "memory": "7Gi"}, Allocatable: map[string]string{"memory": "4Gi"},
	}}
	c := dial(t, serve(t, scripted(view), externalgrpc.Options{}), insecure.NewCredentials())
	var node corev1.Node
	must(t, node.Unmarshal(c.call("NodeGroupTemplateNodeInfo", message{}.withText(1, web)).at(2)))
	capacity, allocatable := node.Status.Capacity, node.Status.Allocatable
	equal(t, "amounts", []string{capacity.Memory().String(), allocatable.Memory().String(), allocatable.Cpu().String()}, []string{"7Gi", "4Gi", "2"})
}
