package capi

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"headcount.dev/headcount/internal/pool"
)

// The annotations and labels of Cluster API and of its autoscaler provider.
const (
	minSizeAnnotation = apiGroup + "/cluster-api-autoscaler-node-group-min-size"
	maxSizeAnnotation = apiGroup + "/cluster-api-autoscaler-node-group-max-size"
	optionPrefix      = apiGroup + "/autoscaling-options-"
	capacityPrefix    = "capacity.cluster-autoscaler.kubernetes.io/"
	deleteAnnotation  = apiGroup + "/delete-machine"
	pausedAnnotation  = apiGroup + "/paused"
	clusterLabel      = apiGroup + "/cluster-name"
	setLabel          = apiGroup + "/set-name"
	deploymentLabel   = apiGroup + "/deployment-name"
)

// object is what headcount reads of a MachineDeployment, MachineSet or Machine, in either version.
type object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		ClusterName       string                `json:"clusterName"`
		Replicas          *int                  `json:"replicas"`
		Selector          *metav1.LabelSelector `json:"selector"`
		Paused            bool                  `json:"paused"`
		ProviderID        string                `json:"providerID"`
		InfrastructureRef reference             `json:"infrastructureRef"`
		Template          machineTemplate       `json:"template"`
	} `json:"spec"`

	Status struct {
		ObservedGeneration int64       `json:"observedGeneration"`
		Phase              string      `json:"phase"`
		NodeRef            reference   `json:"nodeRef"`
		Conditions         []condition `json:"conditions"`
		FailureReason      string      `json:"failureReason"`
		FailureMessage     string      `json:"failureMessage"`
		// Each API version keeps the other version's fields in a nested struct.
		V1Beta2 struct {
			Conditions []condition `json:"conditions"`
		} `json:"v1beta2"`
		Deprecated struct {
			V1Beta1 struct {
				FailureReason  string `json:"failureReason"`
				FailureMessage string `json:"failureMessage"`
			} `json:"v1beta1"`
		} `json:"deprecated"`
	} `json:"status"`
}

type reference struct {
	Name string `json:"name"`
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (c condition) isPause() bool { return c.Type == "Paused" && c.Status == "True" }

// isInfrastructureFailure reports the only sign of a failed VM in the v1beta2 contract. The provider may still recover from it.
func (c condition) isInfrastructureFailure() bool {
	return c.Type == "InfrastructureReady" && c.Status == "False" && strings.HasSuffix(c.Reason, "Failed")
}

// decode keeps only what matters of an object, so that a watch can hold thousands.
func decode(full *unstructured.Unstructured) (*object, error) {
	o := &object{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(full.Object, o); err != nil {
		return nil, fmt.Errorf("%s %s/%s has a field of the wrong type: %w", full.GetKind(), full.GetNamespace(), full.GetName(), err)
	}
	o.ManagedFields, o.Finalizers = nil, nil
	o.Status.Conditions = slices.Clone(slices.DeleteFunc(slices.Concat(o.Status.Conditions, o.Status.V1Beta2.Conditions), func(c condition) bool {
		return !c.isPause() && !c.isInfrastructureFailure()
	}))
	o.Status.V1Beta2.Conditions = nil
	maps.DeleteFunc(o.Labels, func(key, _ string) bool { return key != clusterLabel && key != setLabel && key != deploymentLabel })
	maps.DeleteFunc(o.Spec.Template.Metadata.Labels, func(key, _ string) bool { return !reachesNode(key) })
	maps.DeleteFunc(o.Annotations, func(key, _ string) bool { return !isTag(key) && key != deleteAnnotation && key != pausedAnnotation })
	return o, nil
}

func isTag(annotation string) bool {
	return annotation == minSizeAnnotation || annotation == maxSizeAnnotation ||
		strings.HasPrefix(strings.ToLower(annotation), optionPrefix) || strings.HasPrefix(annotation, capacityPrefix)
}

func (o *object) kind() kind { return kind(strings.ToLower(o.Kind)) }

func (o *object) String() string { return o.Kind + " " + o.Namespace + "/" + o.Name }

func (o *object) has(annotation string) bool {
	_, found := o.Annotations[annotation]
	return found
}

func (o *object) deleted() bool { return o.DeletionTimestamp != nil }

// paused also sees a paused Cluster, where the controllers are new enough to say so in a condition.
func (o *object) paused() bool {
	return o.Spec.Paused || o.has(pausedAnnotation) || slices.ContainsFunc(o.Status.Conditions, condition.isPause)
}

// unseen reports whether the object's controller says that it has not yet acted on the last change.
func (o *object) unseen() bool {
	return o.Status.ObservedGeneration != 0 && o.Status.ObservedGeneration < o.Generation
}

// owner is the name of the object's owner of that kind, if it has one.
func (o *object) owner(k kind) string {
	for _, ref := range o.OwnerReferences {
		if strings.EqualFold(ref.Kind, string(k)) {
			return ref.Name
		}
	}
	return ""
}

// setName is a Machine's MachineSet: its owner or, until one adopts it, the one that its label names.
func (o *object) setName() string { return cmp.Or(o.owner(machineSet), o.Labels[setLabel]) }

// isPool reports whether a MachineDeployment or MachineSet is one of ours.
func (b *Backend) isPool(o *object) bool {
	return o.has(minSizeAnnotation) && o.has(maxSizeAnnotation) && o.owner(machineDeployment) == "" &&
		(b.cluster == "" || b.cluster == cmp.Or(o.Spec.ClusterName, o.Labels[clusterLabel]))
}

func (b *Backend) poolsAmong(objects []*object) []pool.ID {
	var ids []pool.ID
	for _, o := range objects {
		if b.isPool(o) {
			ids = append(ids, o.kind().poolID(o.Namespace, o.Name))
		}
	}
	return ids
}

func (b *Backend) setOf(o *object) pool.Set {
	set := pool.Set{
		ID:       o.kind().poolID(o.Namespace, o.Name),
		Resource: path.Join(apiGroup, "namespaces", o.Namespace, string(o.kind())+"s", o.Name),
		UID:      string(o.UID), ETag: o.ResourceVersion, Capacity: o.Spec.Replicas,
		Flexible: true, Replaces: true, Excluded: !b.isPool(o),
		TagKeys: pool.TagKeys{Min: minSizeAnnotation, Max: maxSizeAnnotation, OptionPrefix: optionPrefix},
	}
	if !set.Excluded {
		set.Tags = maps.Clone(o.Annotations)
		maps.DeleteFunc(set.Tags, func(key, _ string) bool { return !isTag(key) })
		set.Shape.Digest = o.Spec.Template.digest()
		set.Shape.Image = o.Spec.Template.Spec.InfrastructureRef.Name // That template is immutable, and has the size and the image.
	}
	return set
}
