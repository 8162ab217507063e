package kubeapi_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/kubeapi"
)

func TestOnlyDefiniteAnswersAreClassified(t *testing.T) {
	for status, want := range map[int]fault.Kind{
		400: fault.Rejected, 403: fault.Rejected, 422: fault.Rejected, 404: fault.NotFound, 409: fault.Conflict, 429: fault.Throttled,
		401: fault.Unavailable, 500: fault.Unavailable, 503: fault.Unavailable, 504: fault.Unavailable,
	} {
		answer := apierrors.NewGenericServerResponse(status, "PUT", schema.GroupResource{Resource: "nodes"}, "a", "", 0, true)
		got := kubeapi.Classify(fmt.Errorf("writing: %w", answer))
		if !fault.Is(got, want) || !strings.Contains(got.Error(), answer.Error()) {
			t.Errorf("%d gives %s, %q; want %s", status, fault.Of(got).Kind, got, want)
		}
	}
	for _, err := range []error{nil, context.Canceled} {
		if got := kubeapi.Classify(err); !errors.Is(got, err) {
			t.Errorf("%v became %v", err, got)
		}
	}
}

func TestThrottlingAlwaysHasAWait(t *testing.T) {
	for seconds, want := range map[int]time.Duration{0: time.Second, 7: 7 * time.Second} {
		if got := fault.Of(kubeapi.Classify(apierrors.NewTooManyRequests("", seconds))).RetryAfter; got != want {
			t.Errorf("Retry-After %d gives %s; want %s", seconds, got, want)
		}
	}
}

func TestOnlyAMissingRightIsDeniedByRBAC(t *testing.T) {
	for why, want := range map[string]bool{
		`User "headcount" cannot list resource "nodes" in API group "" at the cluster scope`: true,
		`admission webhook "policy" denied the request`:                                      false,
	} {
		answer := apierrors.NewForbidden(schema.GroupResource{Resource: "nodes"}, "", errors.New(why))
		if got := fault.Of(kubeapi.Classify(answer)).DeniedByRBAC; got != want {
			t.Errorf("%v: got %t", answer, got)
		}
	}
}
