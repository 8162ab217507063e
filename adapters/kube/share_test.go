package kube

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"headcount.dev/headcount/internal/nodes"
)

func TestCallersShareOnlyAListThatHasNotBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, answer := newSharedList(), make(chan struct{})
		var begun uint64
		list := func(ctx context.Context) (nodes.List, error) {
			begun++
			select {
			case <-answer:
				return nodes.List{Version: begun}, nil
			case <-ctx.Done():
				return nodes.List{}, ctx.Err()
			}
		}
		impatient, giveUp := context.WithCancel(t.Context())
		defer giveUp()
		got := make([]uint64, 5)
		var callers sync.WaitGroup
		call := func(ctx context.Context, n int) {
			callers.Go(func() {
				result, _ := shared.get(ctx, list)
				got[n] = result.Version
			})
			synctest.Wait()
		}
		call(t.Context(), 0)
		call(impatient, 1)
		call(t.Context(), 2)
		call(t.Context(), 3)
		answer <- struct{}{}
		synctest.Wait()
		giveUp() // The second list goes on for the callers that share it.
		synctest.Wait()
		call(t.Context(), 4)
		close(answer)
		callers.Wait()
		if want := []uint64{1, 0, 2, 2, 3}; !slices.Equal(got, want) {
			t.Errorf("the callers got lists %v, want %v", got, want)
		}
	})
}
