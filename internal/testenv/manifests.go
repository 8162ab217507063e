package testenv

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Kustomize renders a shipped kustomization with some of the shipped
// components, as a user's overlay would. Both are named by their folders:
//
//	Kustomize(t, "standalone", "initialize", "cluster-api")
func Kustomize(t testing.TB, base string, components ...string) string {
	t.Helper()
	kubectl, dir := Require(t, "kubectl"), t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, "shipped"), os.DirFS(filepath.Join(root, "infra", "kubernetes"))))
	overlay := map[string][]string{"resources": {"shipped/" + base}}
	for _, name := range components {
		overlay["components"] = append(overlay["components"], "shipped/components/"+name)
	}
	data, err := json.Marshal(overlay)
	must(t, err)
	writeFile(t, dir, "kustomization.yaml", data)
	return Run(t, []string{rareCollections}, kubectl, "kustomize", dir)
}

// Objects parses a stream of YAML or JSON documents.
func Objects(t testing.TB, manifests string) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifests), 4096)
	for {
		var object *unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		if object != nil {
			objects = append(objects, object)
		}
	}
}

// Apply applies YAML documents in order, server-side and by force, as field
// manager "testenv". It returns once any CRDs among them are served.
func (k *Kube) Apply(t testing.TB, manifests string) {
	t.Helper()
	for _, object := range Objects(t, manifests) {
		url, err := k.urlOf(object)
		must(t, err)
		data, err := object.MarshalJSON()
		must(t, err)
		url += "?fieldManager=testenv&force=true&fieldValidation=Strict"
		must(t, k.call(http.MethodPatch, url, "application/apply-patch+yaml", bytes.NewReader(data), nil))
		if object.GetKind() == "CustomResourceDefinition" {
			k.awaitServed(t, data)
		}
	}
}

func (k *Kube) awaitServed(t testing.TB, definition []byte) {
	t.Helper()
	var crd struct {
		Spec struct {
			Group    string
			Names    struct{ Kind string }
			Versions []struct {
				Name   string
				Served bool
			}
		}
	}
	must(t, json.Unmarshal(definition, &crd))
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		// Discovery lists a kind only once it is established.
		var object unstructured.Unstructured
		object.SetAPIVersion(crd.Spec.Group + "/" + version.Name)
		object.SetKind(crd.Spec.Names.Kind)
		Eventually(t, "the CRD of "+object.GetKind(), func() error {
			_, err := k.urlOf(&object)
			return err
		})
	}
}

func (k *Kube) urlOf(object *unstructured.Unstructured) (string, error) {
	prefix := "/apis/" + object.GetAPIVersion()
	if object.GetAPIVersion() == "v1" {
		prefix = "/api/v1"
	}
	var discovery struct {
		Resources []struct {
			Name, Kind string
			Namespaced bool
		}
	}
	if err := k.call(http.MethodGet, prefix, "", nil, &discovery); err != nil {
		return "", err
	}
	for _, resource := range discovery.Resources {
		if resource.Kind != object.GetKind() || strings.Contains(resource.Name, "/") {
			continue
		}
		if resource.Namespaced {
			prefix += "/namespaces/" + cmp.Or(object.GetNamespace(), "default")
		}
		return path.Join(prefix, resource.Name, object.GetName()), nil
	}
	return "", fmt.Errorf("%s does not serve %s", prefix, object.GetKind())
}
