package record

import (
	"time"

	"headcount.dev/headcount/internal/pool"
)

// suspendPause is how long after a refusal the Suspended condition is tried again.
const suspendPause = 30 * time.Minute

// TriesSuspending reports whether a pass should try to write Suspended conditions. If none is due, it reports whether there is
// an old refusal to clear.
func (r *Record) TriesSuspending(env pool.Env, due bool) bool {
	if !due {
		return r.SuspendRefused.For > 0
	}
	return r.SuspendRefused.Left(env.Now) == 0
}

// TriedSuspending notes whether the cluster refused the Suspended condition.
func (r *Record) TriedSuspending(env pool.Env, refused bool) {
	if r.SuspendRefused = (pool.Timer{}); refused {
		r.SuspendRefused = pool.StartTimer(env.Now, suspendPause)
	}
}
