package size_test

import (
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

func (r *rig) pause(direction api.Direction, length time.Duration, reason string) *rig {
	for _, p := range r.Pauses.In(direction) {
		*p = size.Pause{Timer: pool.StartTimer(r.Now, length), Reason: reason}
	}
	return r
}

func TestWhatAPauseRefuses(t *testing.T) {
	for name, test := range map[string]struct {
		before   func(*rig)
		up, down string
		floor    int
	}{
		"up":       {func(r *rig) { r.pause(api.Up, time.Hour, "why") }, "scaling up is paused until 2026-01-05T11:00:00Z: why", "", 0},
		"down":     {func(r *rig) { r.pause(api.Down, time.Hour, "") }, "", "scaling down is paused", 4},
		"both":     {func(r *rig) { r.pause(api.Both, time.Hour, "") }, "paused", "paused", 4},
		"run out":  {func(r *rig) { r.pause(api.Both, time.Hour, "").wait(time.Hour) }, "", "", 0},
		"by a tag": {func(r *rig) { r.set.Tags["option_scaleupdisabled"] = "1" }, "scaleupdisabled", "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			test.before(r)
			r.set.Busy = true
			r.read(4, "rrf")
			_, err := r.fresh.PlanIncrease(size.NewReceipt("up", 1))
			wantError(t, err, test.up)
			_, err = r.fresh.PlanDecrease(size.NewReceipt("down", -1))
			wantError(t, err, test.down)
			for _, ref := range []api.NodeRef{drained(0), undrained(2)} {
				_, err = r.fresh.PlanDelete([]api.NodeRef{ref})
				wantError(t, err, test.down)
			}
			if floor := size.ScaleDownFloor(r.Snapshot, r.bounds()); (floor == 4) != (test.floor == 4) {
				t.Errorf("the floor is %d", floor)
			}
		})
	}
}

func TestTwoPausesShowAsOneUntilTheFirstEnds(t *testing.T) {
	r := newRig(t).read(1, "r").pause(api.Up, time.Hour, "quota").pause(api.Down, 2*time.Hour, "backup")
	for _, want := range []string{"scaling is paused until 2026-01-05T11:00:00Z: quota; backup", "scaling down is paused until 2026-01-05T12:00:00Z: backup"} {
		if got := size.PauseWords(size.Paused(r.Snapshot)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		r.wait(time.Hour)
	}
}

func TestADownwardPauseHoldsQueuedDeletes(t *testing.T) {
	r := newRig(t).read(2, "rr")
	_, err := size.QueueDelete(r.Snapshot, []api.NodeRef{drained(1)})
	r.must(err)
	_, _, err = r.pause(api.Down, time.Minute, "").read(2, "rr").fresh.SendQueuedDeletes(r.Serial)
	if wantError(t, err, "paused"); !size.MayQueue(err) {
		t.Errorf("%v does not leave it queued", err)
	}
	if w, _, err := r.wait(time.Minute).read(2, "rr").fresh.SendQueuedDeletes(r.Serial); w == nil {
		t.Errorf("after the pause: %v", err)
	}
}
