package settings

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// ClusterName is what people call the cluster. It allows only characters that are safe in a metric, a page and an event.
type ClusterName string

// UnmarshalText takes any name that AKS or Cluster API would give a cluster.
func (n *ClusterName) UnmarshalText(value []byte) error {
	if !regexp.MustCompile(`^[A-Za-z0-9][-._A-Za-z0-9]{0,62}$`).Match(value) {
		return fmt.Errorf("%.80q is not a name of at most 63 letters, digits, dots, dashes and underscores", value)
	}
	*n = ClusterName(value)
	return nil
}

// NameOfCluster is HEADCOUNT_CLUSTER_NAME, or else the name of the AKS or Cluster API cluster. It may be empty.
func (r Rules) NameOfCluster() string {
	afterNamespace := r.ClusterAPICluster[strings.LastIndex(r.ClusterAPICluster, "/")+1:]
	return cmp.Or(string(r.ClusterName), r.AKSCluster.Name, afterNamespace)
}
