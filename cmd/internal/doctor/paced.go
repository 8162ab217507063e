package doctor

import (
	"context"
	"sync"
	"time"

	"headcount.dev/headcount/api"
)

// restTime is how long the result of one checkup is reused for every caller.
const restTime = 20 * time.Second

// Paced returns Examine with a cache, so that the callers of a route cannot use up Azure's rate limits.
func (d Doctor) Paced() func(context.Context) api.Checkup {
	var mu sync.Mutex
	var last api.Checkup
	var due time.Time
	return func(ctx context.Context) api.Checkup {
		mu.Lock()
		defer mu.Unlock()
		if !d.Now().Before(due) {
			// Other callers get this result too, so the checks must go on even if this caller disconnects.
			checkup, retryAfter := d.Examine(context.WithoutCancel(ctx))
			last, due = checkup, d.Now().Add(max(restTime, retryAfter))
		}
		return last
	}
}
