package faults

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"

	"headcount.dev/headcount/internal/testenv"
	"headcount.dev/headcount/simulator/sim"
)

// answers waits until a route has this status and says this.
func (s *served) answers(path string, status int, says string) {
	s.t.Helper()
	testenv.Eventually(s.t, path, func() error {
		response, err := http.Get("http://" + s.address + path)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(body), says) {
			return fmt.Errorf("%s: %.500s", response.Status, body)
		}
		return nil
	})
}

func TestAStoreThatCannotBeWrittenShows(t *testing.T) {
	const warning = "store cannot be written"
	s := startComponents(t).newRig(t, "readonly", sim.Config{}).serve()
	s.until("the first refresh", s.converged)

	s.proxies["store"].SetFault(func(w http.ResponseWriter, request *http.Request, server http.Handler) {
		if request.Method == http.MethodGet {
			server.ServeHTTP(w, request)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	s.answers("/readyz", http.StatusServiceUnavailable, warning)
	s.answers("/healthz", http.StatusOK, "")
	s.answers("/api/pools/"+string(s.id), http.StatusOK, warning)
	s.answers("/api/status", http.StatusOK, "403 Forbidden")
	s.answers("/metrics", http.StatusOK, "headcount_ledger_writable 0")
	testenv.Eventually(t, "the Event", func() error {
		events, err := typed.NewForConfigOrDie(s.kube.Config).Events("default").List(t.Context(), metav1.ListOptions{FieldSelector: "reason=StoreNotWritable"})
		if err == nil && len(events.Items) != 1 {
			err = fmt.Errorf("there are %d", len(events.Items))
		}
		return err
	})

	s.proxies["store"].SetFault(testenv.Down)
	s.answers("/metrics", http.StatusOK, "headcount_ledger_up 0")
	s.answers("/readyz", http.StatusServiceUnavailable, warning)

	s.proxies["store"].SetFault(nil)
	s.answers("/readyz", http.StatusOK, "")
	s.answers("/api/pools/"+string(s.id), http.StatusOK, `"warnings":[]`)
	s.answers("/metrics", http.StatusOK, "headcount_ledger_writable 1")
}
