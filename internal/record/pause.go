package record

import (
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

// pauseEndNotice is how near a pause's end must be for a recheck to be scheduled for it. Before that, the sweeps visit the pool
// often enough.
const pauseEndNotice = 5 * time.Minute

// Pause stops scaling in a direction. It replaces any earlier pause in that direction.
func (r *Record) Pause(env pool.Env, direction api.Direction, length time.Duration, reason string) {
	j := r.open(env)
	defer j.close()
	pause := size.Pause{Timer: pool.StartTimer(env.Now, length), Reason: reason}
	for _, p := range r.State.Pauses.In(direction) {
		*p = pause
	}
	j.notePause(size.PauseWords(pause.Shown(env, direction)))
}

// Resume ends the pause in a direction, if there is one.
func (r *Record) Resume(env pool.Env, direction api.Direction) {
	r.endPauses(env, direction, "was resumed", func(size.Pause) bool { return true })
}

// ExpirePauses forgets the pauses that have run out.
func (r *Record) ExpirePauses(env pool.Env) {
	env.Actor = api.ActorHeadcount
	r.endPauses(env, api.Both, "is no longer paused", func(p size.Pause) bool { return p.Left(env.Now) == 0 })
}

func (r *Record) endPauses(env pool.Env, direction api.Direction, how string, ends func(size.Pause) bool) {
	before := r.State.Pauses
	for _, p := range r.State.Pauses.In(direction) {
		if ends(*p) {
			*p = size.Pause{}
		}
	}
	if r.State.Pauses == before {
		return
	}
	j := r.open(env)
	defer j.close()
	switch {
	case r.State.Pauses.Up == before.Up:
		j.notePause("scaling down " + how)
	case r.State.Pauses.Down == before.Down:
		j.notePause("scaling up " + how)
	default:
		j.notePause("scaling " + how)
	}
	r.Repair = pool.StartTimer(env.Now, 0) // Nodes may be waiting to be deleted
}

// untilPausesEnd lists the waits for the pauses that end soon.
func (r *Record) untilPausesEnd(env pool.Env) (waits []time.Duration) {
	for _, p := range r.State.Pauses.In(api.Both) {
		if left := p.Left(env.Now); left > 0 && left <= pauseEndNotice {
			waits = append(waits, left)
		}
	}
	return waits
}
