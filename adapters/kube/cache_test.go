package kube

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"headcount.dev/headcount/internal/nodes"
)

func TestTermsThatShareABucketFindOnlyTheirOwnNodes(t *testing.T) {
	c := newNodeCache()
	c.informed = cache.NewIndexer(cache.MetaNamespaceKeyFunc, byBucket())
	var all []*cachedNode
	for n := range buckets + 1 {
		node := c.slim(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", n)}}, true)
		if err := c.informed.Add(node); err != nil {
			t.Fatal(err)
		}
		all = append(all, node)
	}
	for _, node := range all {
		if found := c.find(node.IndexTerms()[0]); len(found) != 1 || found[0] != node.Node {
			t.Fatalf("the name %s finds %d Nodes", node.Name, len(found))
		}
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestOnlySoManyWritesAreSentAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int32
		answer := make(chan struct{})
		cluster, err := New(&rest.Config{Host: "http://127.0.0.1", Transport: roundTripper(func(*http.Request) (*http.Response, error) {
			sent.Add(1)
			<-answer
			body := strings.NewReader(`{"apiVersion":"v1","kind":"Node","metadata":{"resourceVersion":"1"}}`)
			return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body)}, nil
		})})
		if err != nil {
			t.Fatal(err)
		}
		var writers sync.WaitGroup
		for range 100 {
			writers.Go(func() {
				if err := cluster.Annotate(t.Context(), &nodes.Node{Name: "a", UID: "1"}, nil); err != nil {
					t.Error(err)
				}
			})
		}
		synctest.Wait()
		atOnce := sent.Load()
		close(answer)
		writers.Wait()
		if atOnce != 32 || sent.Load() != 100 {
			t.Errorf("%d writes were sent at once and %d in all, want 32 and 100", atOnce, sent.Load())
		}
	})
}
