package sandbox_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/simulator/sim"
)

func TestTheIncreasesOfABurstAreOneWriteToAKS(t *testing.T) {
	for name, test := range map[string]struct {
		increases int
		writtenAt time.Duration
	}{
		"a lone one waits for a pause":    {1, 3 * time.Second},
		"each one starts the pause again": {3, 7 * time.Second},
		"the first waits 10 s at most":    {5, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			start := f.Clock.Now()
			wantAt := func(age time.Duration, want ...int) {
				t.Helper()
				f.must(f.Wait(t.Context(), start.Add(age).Sub(f.Clock.Now())))
				var written []int
				for _, write := range f.Azure.Snapshot().PoolWrites {
					if write.Call == sim.CallPutPool {
						written = append(written, write.Count)
					}
				}
				if !slices.Equal(written, want) {
					t.Fatalf("after %s AKS was written %v, want %v", age, written, want)
				}
			}
			for n := range test.increases {
				wantAt(time.Duration(n) * 2 * time.Second)
				view, err := f.Increase(t.Context(), f.pools[0], 1, pool.Request{IdempotencyKey: fmt.Sprint(n), Async: true, Gather: true})
				if f.must(err); view.ExpectedNodes != 2+n || len(view.Warnings) > 0 {
					t.Fatalf("increase %d left %d expected Nodes, and the warnings %q", n+1, view.ExpectedNodes, view.Warnings)
				}
			}
			wantAt(test.writtenAt - time.Millisecond)
			wantAt(test.writtenAt, 1+test.increases)
			wantAt(10*time.Minute, 1+test.increases)
		})
	}
}
