package pool

import (
	"slices"
	"strings"

	"headcount.dev/headcount/api"
)

// IsStartupTaint reports whether a key is known to mark a Node that is still starting, and to be lifted when it has started.
func IsStartupTaint(key string) bool {
	switch domain, name, _ := strings.Cut(key, "/"); domain {
	case "startup-taint.cluster-autoscaler.kubernetes.io", "ignore-taint.cluster-autoscaler.kubernetes.io", "readiness.k8s.io":
		return true
	case "node.cloudprovider.kubernetes.io", "node.cluster.x-k8s.io":
		return name == "uninitialized"
	default:
		// Kubernetes has a not-ready taint, and so have network and storage agents such as Cilium's and Istio's.
		return strings.HasSuffix(name, "not-ready") || key == "node.kubernetes.io/network-unavailable"
	}
}

// WithoutStartupTaints returns a copy of the template that has no startup taints. Pods do not tolerate those taints, so the
// autoscaler would otherwise conclude that a new Node from this pool could not run them.
func (p Policy) WithoutStartupTaints(template *api.Template) *api.Template {
	if template == nil {
		return nil
	}
	t := *template
	t.Taints, t.Sources.Taints = nil, nil
	for _, taint := range template.Taints {
		if IsStartupTaint(taint.Key) || slices.Contains(p.StartupTaints, taint.Key) {
			continue
		}
		t.Taints = append(t.Taints, taint)
		if source, known := template.Sources.Taints[taint.Key]; known {
			set(&t.Sources.Taints, taint.Key, source)
		}
	}
	return &t
}
