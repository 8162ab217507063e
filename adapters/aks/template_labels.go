package aks

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
)

const labelPrefix = "kubernetes.azure.com/"

// usualLabels returns the labels that AKS is known to put on an agent pool's Nodes, except those that follow from the scale set.
func usualLabels(p properties, c cluster, kubernetes string) map[string]string {
	requested, disk := string(value(p.OSSKU)), strings.ToLower(string(value(p.OSDiskType)))
	effective := effectiveOS(requested, kubernetes)
	labels := map[string]string{
		labelPrefix + "role":             "agent",
		labelPrefix + "cluster":          c.nodeGroup[:min(len(c.nodeGroup), 63)],
		labelPrefix + "nodepool-type":    string(value(p.Type)),
		labelPrefix + "os-sku":           osFamily(requested),
		labelPrefix + "os-sku-requested": requested,
		labelPrefix + "os-sku-effective": effective,
		labelPrefix + "storageprofile":   disk,
		"storageprofile":                 disk,
		corev1.LabelWindowsBuild:         map[string]string{"Windows2019": "10.0.17763", "Windows2022": "10.0.20348", "Windows2025": "10.0.26100"}[effective],
	}
	if value(p.EnableFIPS) {
		labels[labelPrefix+"fips_enabled"] = "true"
	}
	if is(value(p.WorkloadRuntime), "KataVmIsolation") {
		labels[labelPrefix+"kata-vm-isolation"] = "true"
	}
	maps.DeleteFunc(labels, func(_, label string) bool { return label == "" })
	return labels
}

// osFamily drops the version from the name of a Linux distribution. Windows keeps its year.
func osFamily(sku string) string {
	for _, family := range []string{"Ubuntu", "AzureLinux"} {
		if strings.HasPrefix(sku, family) {
			return family
		}
	}
	return sku
}

// effectiveOS adds the version that AKS chooses for a pool that names none.
func effectiveOS(sku, kubernetes string) string {
	switch {
	case sku == "Ubuntu" && atLeast(kubernetes, 35):
		return "Ubuntu2404"
	case sku == "Ubuntu":
		return "Ubuntu2204"
	case sku == "AzureLinux" && atLeast(kubernetes, 32):
		return "AzureLinux3"
	case sku == "AzureLinux":
		return "AzureLinux2"
	}
	return sku
}

// atLeast reports whether a version of Kubernetes is 1.minor or later. An unknown one counts as recent.
func atLeast(kubernetes string, minor uint) bool {
	v, err := version.ParseGeneric(kubernetes)
	return err != nil || v.AtLeast(version.MajorMinor(1, minor))
}
