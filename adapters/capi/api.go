package capi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/kubeapi"
	"headcount.dev/headcount/internal/pool"
)

const (
	apiGroup = "cluster.x-k8s.io"
	// machineCRD stands for all three CRDs, which are installed, upgraded and removed together.
	machineCRD = "machines." + apiGroup
)

// kind is a kind of object in lower case, as pool IDs spell it.
type kind string

const (
	machineDeployment kind = "machinedeployment"
	machineSet        kind = "machineset"
	machine           kind = "machine"
)

func poolKinds() []kind { return []kind{machineDeployment, machineSet} }

// versions lists the API versions that can be read, the preferred one first.
func versions() []string { return []string{"v1beta2", "v1beta1"} }

func (k kind) poolID(namespace, name string) pool.ID {
	return pool.NewID(string(k)+":"+namespace, name)
}

func splitGroup(group string) (k kind, namespace string) {
	name, namespace, _ := strings.Cut(group, ":")
	return kind(name), namespace
}

func (b *Backend) resource(k kind, version, namespace string) dynamic.ResourceInterface {
	return b.client.Resource(schema.GroupVersionResource{Group: apiGroup, Version: version, Resource: string(k) + "s"}).Namespace(namespace)
}

// query selects objects of one kind. An empty field selects all.
type query struct {
	kind                    kind
	namespace, name, labels string
}

// list returns objects sorted by name, in whichever API version is served. It fails with fault.NotFound
// only if the API server says that Cluster API is not installed.
func (b *Backend) list(ctx context.Context, q query) ([]*object, error) {
	options := metav1.ListOptions{LabelSelector: q.labels}
	if q.name != "" {
		options.FieldSelector = "metadata.name=" + q.name
	}
	order := versions()
	if last := b.lastVersion.Load(); last != nil && *last != order[0] {
		slices.Reverse(order)
	}
	for _, version := range order {
		list, err := b.resource(q.kind, version, q.namespace).List(ctx, options)
		if err = kubeapi.Classify(err); fault.Is(err, fault.NotFound) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("listing %ss: %w", q.kind, err)
		}
		b.lastVersion.Store(&version)
		objects := make([]*object, len(list.Items))
		for n := range list.Items {
			if objects[n], err = decode(&list.Items[n]); err != nil {
				return nil, err
			}
		}
		slices.SortFunc(objects, func(a, b *object) int { return strings.Compare(a.Name, b.Name) })
		return objects, nil
	}
	return nil, b.explainUnserved(ctx, q.kind)
}

// explainUnserved finds out why no version is served. Either Cluster API is not installed, or it is being upgraded.
func (b *Backend) explainUnserved(ctx context.Context, k kind) error {
	unserved := fmt.Sprintf("the API server serves no %ss in %s", k, strings.Join(versions(), " or "))
	switch defined, err := kubeapi.Defined(ctx, b.client, machineCRD); {
	case fault.Is(err, fault.Rejected):
		return fault.New(fault.Rejected, "%s, and will not say whether Cluster API is installed: %v", unserved, err)
	case err != nil:
		return fmt.Errorf("%s: %s", unserved, err.Error())
	case defined:
		return errors.New(unserved + ", though Cluster API is installed")
	}
	return fault.New(fault.NotFound, "Cluster API is not installed")
}

// get uses a list with a name filter, because a GET answers 404 both for a missing object and for a version that is not served.
func (b *Backend) get(ctx context.Context, id pool.ID) (*object, error) {
	k, namespace := splitGroup(id.Group())
	objects, err := b.list(ctx, query{kind: k, namespace: namespace, name: id.Name()})
	if err != nil {
		return nil, err
	}
	if n := slices.IndexFunc(objects, func(o *object) bool { return o.Name == id.Name() }); n >= 0 {
		return objects[n], nil
	}
	return nil, fault.New(fault.NotFound, "there is no %s %s/%s", k, namespace, id.Name())
}

// listIfInUse lists all objects in scope, and returns none in a cluster without Cluster API. Such a cluster
// grants no rights for it either, so a 403 is an error only if there is some sign that Cluster API is in use.
func (b *Backend) listIfInUse(ctx context.Context, k kind) ([]*object, error) {
	w := b.watched.Load()
	if w != nil && !w.installed {
		return nil, nil
	}
	if w == nil && b.cluster == "" && b.tracked != nil {
		if ids, err := b.tracked(ctx); err != nil || !slices.ContainsFunc(ids, func(id pool.ID) bool { return b.Owns(id.Group()) }) {
			return nil, err
		}
	}
	objects, err := b.list(ctx, query{kind: k, namespace: b.namespace})
	if w == nil && b.cluster == "" {
		err = fault.Ignore(err, fault.Rejected)
	}
	return objects, fault.Ignore(err, fault.NotFound)
}
