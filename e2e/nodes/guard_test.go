package nodes

import (
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/kubelet"
	"headcount.dev/headcount/simulator/sim"
)

//go:embed testdata/crds.yaml
var crds string

const (
	guardedName = "dynamic-node"
	absent      = "(absent)"

	builtIn = `{matchExpressions: [{key: built-in, operator: Exists}]}`
	workers = `{matchLabels: {role: worker}}`
	infra   = `{matchLabels: {role: infra}}`
)

// config is a KubeletConfig's manifest. A finalizer is given as pool[-suffix].
func config(name, selector, suffix string, finalizers ...string) string {
	annotations := "{}"
	if suffix != absent {
		annotations = fmt.Sprintf("{%s: %q}", kubelet.SuffixAnnotation, suffix)
	}
	for n, finalizer := range finalizers {
		pool, _, _ := strings.Cut(finalizer, "-")
		finalizers[n] = "99-" + pool + "-generated-kubelet" + finalizer[len(pool):]
	}
	return fmt.Sprintf("---\napiVersion: machineconfiguration.openshift.io/v1\nkind: KubeletConfig\n"+
		"metadata: {name: %s, annotations: %s, finalizers: [%s]}\nspec: {machineConfigPoolSelector: %s}\n", name, annotations, strings.Join(finalizers, ", "), selector)
}

func guardScenarios() []scenario {
	on := jobs.Config{KubeletConfig: guardedName}
	fresh, done := config(guardedName, builtIn, absent), config(guardedName, builtIn, "", "master", "worker")
	contested := []string{"SuffixContested " + guardedName}
	all := []scenario{{"serve guards a KubeletConfig whose CRD appears after start-up", func(w *world) {
		w.create("gpu", 0, sim.Change{})
		w.serve("HEADCOUNT_KUBELET_CONFIG=" + guardedName)
		w.await("Events", func() any { return w.reported() }, []string{"KubeletConfigMissing " + guardedName})
		w.openShift(fresh)
		w.await("the suffix", func() any { return w.suffix() }, "")
		w.server.Apply(w.T, config("late", workers, ""))
		w.await("Events", func() any { return w.reported() }, []string{"DuplicateSuffix late", "KubeletConfigMissing " + guardedName})
	}}}
	for _, c := range []struct {
		name, manifests string
		blind           bool // the pools cannot be read
		sets            bool
		reported        []string
	}{
		{name: "sets the suffix of the only config", manifests: fresh, sets: true},
		{name: "sets it beside a numbered config", manifests: fresh + config("other", workers, "1", "worker-1"), sets: true},
		{name: "sets it beside another pool's empty suffix", manifests: fresh + config("other", infra, "", "infra"), sets: true},
		{name: "sets it beside a numbered config without the pools", manifests: fresh + config("other", workers, "1"), blind: true, sets: true},
		{name: "takes empty for present", manifests: done},
		{name: "keeps an existing suffix", manifests: config(guardedName, builtIn, "2"), reported: []string{"SuffixAlreadySet " + guardedName}},
		{name: "leaves a config with finalizers", manifests: config(guardedName, builtIn, absent, "worker"), reported: []string{"AlreadyRendered " + guardedName}},
		{name: "yields to a config that has the empty suffix", manifests: fresh + config("other", workers, ""), reported: contested},
		{name: "yields to a config that could be given it", manifests: fresh + config("other", workers, absent), reported: contested},
		{name: "yields to a finalizer that holds it", manifests: fresh + config("other", infra, "", "worker"), reported: append([]string{"StaleFinalizer other"}, contested...)},
		{name: "yields when the pools cannot be read", manifests: fresh + config("other", infra, ""), blind: true, reported: contested},
		{name: "yields to a missing selector", manifests: fresh + config("other", "null", ""), reported: contested},
		{name: "yields to an invalid selector", manifests: fresh + config("other", `{matchExpressions: [{key: role, operator: Near}]}`, ""), reported: contested},
		{name: "yields to a selector whose pool is yet to come", manifests: fresh + config("other", `{matchLabels: {role: gpu}}`, ""), reported: contested},
		{name: "touches no other config", manifests: config("other", workers, absent), reported: []string{"KubeletConfigMissing " + guardedName}},
		{name: "reports a duplicate, but not one suffix in two pools", manifests: done + config("a", workers, "1") + config("b", workers, "1") + config("c", infra, "1"), reported: []string{"DuplicateSuffix b"}},
		{name: "reports a suffix that is no number", manifests: done + config("other", workers, "last"), reported: []string{"InvalidSuffix other"}},
		{name: "reports a finalizer of an earlier suffix", manifests: done + config("other", workers, "2", "worker-1", "worker-2"), reported: []string{"StaleFinalizer other"}},
		{name: "reports suffixes running out", manifests: done + config("a", workers, "8") + config("b", workers, "9") + config("c", infra, "7"), reported: []string{"SuffixesRunningOut b"}},
	} {
		all = append(all, scenario{"the guard " + c.name, func(w *world) {
			w.openShift(c.manifests)
			if c.blind {
				w.api.SetFault(func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
					if strings.HasSuffix(r.URL.Path, "/machineconfigpools") {
						http.Error(reply, "no", http.StatusForbidden)
						return
					}
					server.ServeHTTP(reply, r)
				})
			}
			a := w.start(on)
			a.handle(events.Change{Kind: events.KubeletConfig, Name: guardedName, What: events.Added})
			a.sweep()
			writes := 0
			if c.sets {
				w.equal("suffix", w.suffix(), "")
				writes = 1
			}
			w.equal("Events", w.reported(), c.reported)
			w.equal("writes, Events sent, notices", []int{len(w.writesTo("kubeletconfigs")), len(w.writesTo("events")), len(a.overview().Notices)}, []int{writes, len(c.reported), len(c.reported)})
		}})
	}
	return append(all, []scenario{
		{"the guard loses to an operator that comes between its read and its write", func(w *world) {
			w.openShift(fresh)
			w.before(http.MethodPatch, guardedName, func() { w.server.Apply(w.T, config(guardedName, builtIn, "1", "worker-1")) })
			a := w.start(on)
			a.handle(events.Change{Kind: events.KubeletConfig, Name: guardedName, What: events.Added})
			a.recheckFor(time.Minute)
			w.equal("suffix, changes", []any{w.suffix(), a.changes}, []any{"1", []string{}})
			w.equal("Events", w.reported(), []string{"SuffixAlreadySet " + guardedName})
		}},
		{"the guard only plans in a dry run", func(w *world) {
			w.openShift(fresh)
			a := w.start(jobs.Config{Config: handlers.Config{DryRun: true}, KubeletConfig: guardedName})
			a.sweep()
			w.equal("changes, writes", []any{a.changes, len(w.api.Writes())}, []any{[]string{"annotate KubeletConfig/" + guardedName}, 0})
		}},
		{"the guard is off until a config is named", func(w *world) {
			w.openShift(fresh)
			a := w.start(jobs.Config{})
			a.handle(events.Change{Kind: events.KubeletConfig, Name: guardedName, What: events.Added})
			w.equal("calls", len(w.api.Requests()), 0)
		}},
	}...)
}

// openShift installs the CRDs, three pools and the given configs, which go when the test ends.
func (w *world) openShift(configs string) {
	w.Helper()
	manifests := crds
	for name, labels := range map[string]string{"master": "built-in: '', role: master", "worker": "built-in: '', role: worker", "infra": "role: infra"} {
		manifests += fmt.Sprintf("---\napiVersion: machineconfiguration.openshift.io/v1\nkind: MachineConfigPool\nmetadata: {name: %s, labels: {%s}}\n", name, labels)
	}
	w.server.Apply(w.T, manifests+configs)
	w.Cleanup(func() {
		ctx, resource := context.Background(), w.configs()
		list, err := resource.List(ctx, metav1.ListOptions{})
		w.must(err)
		for _, item := range list.Items {
			_, err := resource.Patch(ctx, item.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
			w.must(err)
			w.must(resource.Delete(ctx, item.GetName(), metav1.DeleteOptions{}))
		}
	})
}

func (w *world) configs() dynamic.ResourceInterface {
	client, err := dynamic.NewForConfig(w.server.Config)
	w.must(err)
	return client.Resource(schema.GroupVersionResource{Group: "machineconfiguration.openshift.io", Version: "v1", Resource: "kubeletconfigs"})
}

// suffix is the guarded config's.
func (w *world) suffix() string {
	w.Helper()
	object, err := w.configs().Get(w.Context(), guardedName, metav1.GetOptions{})
	w.must(err)
	if suffix, ok := object.GetAnnotations()[kubelet.SuffixAnnotation]; ok {
		return suffix
	}
	return absent
}
