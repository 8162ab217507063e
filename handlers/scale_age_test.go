package handlers_test

import (
	"testing"
	"time"

	"headcount.dev/headcount/internal/pool"
)

// The gRPC server takes a request's answer for the pool's latest view, and would stop scaling one that looked stale.
func TestARepeatedRequestAnswersWithTheConfirmedAge(t *testing.T) {
	f := newFarm(t)
	r := f.process(f.Store, func(string) {})
	f.idle(r, 1)
	_, err := r.Increase(t.Context(), "farm:barn", 1, pool.Request{IdempotencyKey: "once"})
	must(t, err)
	f.idle(r, 10)
	f.Sleep(5 * time.Second)
	if view, err := r.Increase(t.Context(), "farm:barn", 1, pool.Request{IdempotencyKey: "once"}); err != nil || view.AgeSeconds != 5 || view.TargetSize != 4 {
		t.Errorf("got a target of %d that is %d s old, and %v", view.TargetSize, view.AgeSeconds, err)
	}
}
