package cost

import (
	"net/http"
	"net/url"
	"testing"
)

func call(t *testing.T, method, uri string, status int) exchange {
	parsed, err := url.Parse(uri)
	must(t, err)
	return exchange{method: method, url: parsed, status: status}
}

// Most targets are zero, which a count that sees nothing would meet too.
func TestWhatCountsAsAWholeList(t *testing.T) {
	for uri, want := range map[string]bool{
		"/api/v1/nodes":                                 true,
		"/api/v1/nodes?limit=250":                       true,
		"/api/v1/nodes?limit=250&continue=next":         false,
		"/api/v1/nodes?limit=1":                         false,
		"/api/v1/nodes?labelSelector=pool%3Da":          false,
		"/api/v1/nodes?fieldSelector=metadata.name%3Da": false,
		"/api/v1/nodes/a":                               false,
	} {
		if got := beginsWholeList(call(t, http.MethodGet, uri, http.StatusOK)); got != want {
			t.Errorf("%s: got %t, want %t", uri, got, want)
		}
	}
}

func TestAReadIsNeedlessUnlessItsBlobChanged(t *testing.T) {
	earlier := []exchange{
		call(t, http.MethodGet, "/same", http.StatusOK),
		call(t, http.MethodGet, "/changed", http.StatusOK),
		call(t, http.MethodPut, "/changed", http.StatusCreated),
	}
	var got usage
	got.addBlobs(append(earlier,
		call(t, http.MethodGet, "/?comp=list", http.StatusOK),
		call(t, http.MethodPut, "/same", http.StatusPreconditionFailed),
		call(t, http.MethodGet, "/same", http.StatusNotModified),
		call(t, http.MethodGet, "/changed", http.StatusOK),
		call(t, http.MethodGet, "/new", http.StatusOK),
	), len(earlier))
	if want := (usage{blobLists: 1, blobWrites: 1, lostWrites: 1, blobReads: 3, needlessReads: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
