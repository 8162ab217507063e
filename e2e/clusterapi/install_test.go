package clusterapi

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"headcount.dev/headcount/adapters/capi"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/testenv"
)

// TestInstallation follows one cluster from before Cluster API until after it.
func TestInstallation(t *testing.T) {
	t.Parallel()
	c := startCluster(t)

	t.Run("Flexible sets scale without the CRDs", func(t *testing.T) {
		for _, components := range [][]string{nil, {"cluster-api"}} { // the Machines answer 403, and then 404
			c.Apply(t, testenv.Kustomize(t, "standalone", components...))
			r := newRig(t, c, capi.Options{Probe: true}, startCloud(t).backend)
			must(t, r.Sweep(t.Context()))
			must(t, r.increase(flexible, 1))
		}
	})

	t.Run("no call without the CRDs", func(t *testing.T) {
		idle := newRig(t, c, capi.Options{})
		must(t, idle.Refresh(t.Context()))
		must(t, same("calls without a watch", nil, idle.proxy.Requests()))

		r := newRig(t, c, capi.Options{}, startCloud(t).backend)
		r.watch()
		testenv.Eventually(t, "the watch to know", func() error {
			r.proxy.Reset()
			r.read(flexible)
			return same("calls for a Flexible set", nil, r.proxy.Requests())
		})
		must(t, r.Refresh(t.Context()))
		must(t, r.increase(flexible, 1))
		must(t, same("calls with a watch", nil, slices.DeleteFunc(r.proxy.Requests(), func(request testenv.Request) bool {
			return request.Query.Has("watch") && strings.HasSuffix(request.Path, "/customresourcedefinitions")
		})))
	})

	t.Run("the CRDs come, change version and go", func(t *testing.T) {
		r := newRig(t, c, capi.Options{})
		take := r.watch()
		c.serveVersion(t, "v1beta1")
		s := c.newSpace(t)
		id := s.deployment(2, "a", "b")
		follow := func(want string) {
			t.Helper()
			testenv.Eventually(t, "the watch to prompt a read", func() error {
				if slices.Contains(take(), id) {
					r.prompt(id)
				}
				view, _ := r.Pool(t.Context(), id)
				return same("the pool", want, summary(view))
			})
		}
		follow("target 2, expected 2: Running Running")

		c.serveVersion(t, "v9")
		testenv.Eventually(t, "the old version to go", func() error {
			return same("the pool is kept, with a warning", true, strings.Contains(fmt.Sprint(r.read(id).Warnings), "though Cluster API is installed"))
		})

		c.serveVersion(t, "v1beta2")
		s.fail("b")
		follow("target 2, expected 2: Running Failed")
		s.remove("Machine", "b")
		s.pending("web-1", "c")
		follow("target 2, expected 2: Running Pending")
		must(t, r.increase(id, 1))
		s.want(3)

		c.uninstall(t)
		testenv.Eventually(t, "the watch and the pool to go", func() error {
			groups, _ := r.backend.Groups(t.Context())
			if _, err := r.backend.List(t.Context(), id.Group(), handlers.ReadOptions{}); err != nil || len(groups) > 0 {
				return fmt.Errorf("groups %v, error %w", groups, err)
			}
			if err := r.Refresh(t.Context()); err != nil {
				return err
			}
			return same("pools", []pool.ID(nil), r.ids())
		})
	})
}
