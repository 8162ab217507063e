package record

import (
	"time"

	"headcount.dev/headcount/internal/pool"
)

// suspendPause is how long after a refusal the Suspended condition is tried again.
const suspendPause = 30 * time.Minute

// TriesSuspending reports whether a pass should work on the Nodes' Suspended conditions. The due argument says that some
// condition needs writing, and then the answer is yes unless the cluster has refused recently. Otherwise it is yes only if an
// old refusal must be cleared from the record.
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
