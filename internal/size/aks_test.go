package size_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/kind/aks"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/remedy/restore"
	"headcount.dev/headcount/internal/size"
)

// aks makes the next reading show an agent pool with this ETag and count, in one of the states below.
func (r *rig) aks(etag string, count int, state string) *rig {
	agent := pool.AgentPool{Name: "web", ETag: etag, Count: count, System: r.set.AgentPool.System}
	switch state {
	case "Succeeded":
	case "Scaling":
		agent.Busy = true
	case "Updating", "Upgrading":
		agent.Busy, agent.Hold = true, pool.Hold{Why: "it is " + state, Brief: state == "Updating"}
	case "Failed":
		agent.Failure = pool.NewFailure("AllocationFailed", "")
	case "unread":
		agent = pool.AgentPool{Name: "web", Unread: true, Hold: pool.Hold{Why: "it is unread", Brief: true}}
	default:
		r.t.Fatalf("there is no state %s", state)
	}
	r.set.AgentPool, r.set.Busy, r.set.Failed = agent, agent.Busy, agent.Failure != nil
	return r
}

// failScaleUp takes a pool of 2 to where our increase by 2 has failed, and has left these instances.
func (r *rig) failScaleUp(letters string) *rig {
	w := r.aks("a", 2, "Succeeded").read(2, "rr").increase(2, nil)
	return r.ended(w, pool.Aborted).aks("b", 4, "Failed").read(4, letters)
}

// These are the times and numbers that the manual gives.
const (
	graceTime   = 2 * time.Minute
	slowTime    = 10 * time.Minute
	cleanUpTime = 5 * time.Minute
	maxCleanUps = 2
)

func (r *rig) givenUp() bool {
	return r.rec.Kinds.AKS.RestoreOverdue(r.Snapshot) && r.rec.Kinds.AKS.Excess.Tries == aks.MaxRestoreTries
}

func lostReply() error { return fault.New(fault.Unavailable, "no answer") }

func TestTheCountThatIsWritten(t *testing.T) {
	for name, c := range map[string]struct {
		count, capacity int
		letters         string
		want            int
	}{
		"all agree":                         {3, 3, "rrr", 4},
		"AKS has stored less than there is": {1, 3, "rrr", 4},
		"AKS has stored more than there is": {9, 3, "rrr", 4},
		"the capacity is wrong too":         {1, 0, "rrr", 4},
		"AKS leaves out deallocated VMs":    {1, 3, "rss", 4},
		"AKS leaves out a failed VM":        {2, 2, "rrf", 3},
	} {
		r := newRig(t).aks("a", c.count, "Succeeded").read(c.capacity, c.letters)
		if w := r.increase(1, nil); w.Capacity != c.want || r.Increases[0].ETag != "a" {
			t.Errorf("%s: wrote %d on ETag %q, want %d", name, w.Capacity, r.Increases[0].ETag, c.want)
		}
	}
}

func TestWhenAnAgentPoolIsWritten(t *testing.T) {
	const goes, waits, held, refused = "goes", "waits", "waits, and the autoscaler is told", "is refused, and the autoscaler is told"
	found := func(state string) func(*rig) { return func(r *rig) { r.aks("a", 2, state).read(2, "rr") } }
	grown := func(state string) func(*rig) {
		return func(r *rig) {
			r.aks("a", 2, "Succeeded").read(2, "rr").increase(1, nil)
			r.aks("b", 3, state).read(3, "rrc")
		}
	}
	lasting := func(before func(*rig)) func(*rig) {
		return func(r *rig) {
			before(r)
			r.wait(graceTime).read(2, "rr")
		}
	}
	unread := func(r *rig) { r.aks("a", 2, "Succeeded").read(2, "rr").aks("", 0, "unread").read(2, "rr") }
	for name, c := range map[string]struct {
		before func(*rig)
		want   string
	}{
		"at rest":                   {found("Succeeded"), goes},
		"someone scales it":         {found("Scaling"), waits},
		"someone updates it":        {found("Updating"), waits},
		"that takes a while":        {lasting(found("Updating")), held},
		"it is upgrading":           {found("Upgrading"), refused},
		"an operation does not end": {func(r *rig) { r.aks("a", 2, "Scaling").read(2, "rr").wait(slowTime).read(2, "rr") }, held},
		"one operation follows another": {func(r *rig) {
			r.aks("a", 2, "Scaling").read(2, "rr").wait(slowTime).aks("b", 2, "Scaling").read(2, "rr")
		}, waits},
		"it has never been read":                                        {found("unread"), held},
		"one read has failed":                                           {unread, waits},
		"reads keep failing":                                            {lasting(unread), held},
		"it was found Failed":                                           {found("Failed"), goes},
		"it is Failed, and some VMs have an older image":                {func(r *rig) { r.outdated = true; found("Failed")(r) }, refused},
		"it is sound, and some VMs have an older image":                 {func(r *rig) { r.outdated = true; found("Succeeded")(r) }, goes},
		"our write does not show yet":                                   {grown("Succeeded"), waits},
		"AKS calls our write an update":                                 {grown("Updating"), waits},
		"it is Failed before our poll ends":                             {grown("Failed"), waits},
		"an upgrade follows our write":                                  {grown("Upgrading"), refused},
		"our write has failed, beside images that were older before it": {func(r *rig) { r.outdated = true; r.failScaleUp("rr").read(2, "rr") }, goes},
		"an upgrade has failed since": {func(r *rig) {
			r.outdated = true
			r.failScaleUp("rr").set.ImageVersion = "3"
			r.read(2, "rr")
		}, refused},
		"our write has failed": {func(r *rig) { r.failScaleUp("rr").read(2, "rr") }, goes},
		"AKS was unread for long as our write failed": {func(r *rig) {
			w := r.aks("a", 2, "Succeeded").read(2, "rr").increase(2, nil)
			r.ended(w, pool.Aborted).aks("", 0, "unread").read(2, "rr").wait(time.Hour).aks("c", 4, "Failed").read(2, "rr")
		}, goes},
		"our delete has had no answer": {func(r *rig) {
			r.aks("a", 3, "Succeeded").read(3, "rrr").delete(lostReply(), drained(2))
			r.read(3, "rrr")
		}, waits},
	} {
		r := newRig(t)
		c.before(r)
		_, growErr := r.fresh.PlanIncrease(size.NewReceipt("new", 1))
		_, shrinkErr := r.fresh.PlanDelete([]api.NodeRef{drained(0)})
		for _, err := range []error{growErr, shrinkErr} {
			got := goes
			if size.MayQueue(err) {
				got = waits
			} else if err != nil {
				got = "is refused"
			}
			if size.ScaleDownFloor(r.Snapshot, r.bounds()) == r.Expected() {
				got += ", and the autoscaler is told"
			}
			if got != c.want {
				t.Errorf("%s: a request %s (%v), want: %s", name, got, err, c.want)
			}
		}
	}
}

func TestAWriteThatTheSetDoesNotShowYet(t *testing.T) {
	lost := func(r *rig) *rig {
		r.aks("a", 2, "Succeeded").read(2, "rr").increase(2, lostReply())
		return r
	}
	inDoubt := func(r *rig, want bool) {
		r.t.Helper()
		if got := len(r.Increases) == 1 && r.Increases[0].Stage == api.Sent; got != want {
			r.t.Errorf("in doubt: %t; %+v", got, r.Increases)
		}
	}
	run(t, map[string]func(*rig){
		"the target does not fall back": func(r *rig) {
			r.aks("a", 2, "Succeeded").read(2, "rr").increase(2, nil)
			r.set.ETag = "moved"
			r.aks("b", 2, "Scaling").read(2, "rr").want("4/4 RRpp")
		},
		"without an answer, the count shows it": func(r *rig) {
			lost(r).aks("b", 4, "Scaling").read(2, "rr").want("4/4 RRpp")
			r.aks("b", 4, "Succeeded").read(4, "rrrr").want("4/4 RRRR")
			r.must(r.MayWrite())
		},
		"it stays in doubt while AKS is busy": func(r *rig) {
			inDoubt(lost(r).wait(time.Hour).aks("b", 2, "Scaling").read(2, "rr"), true)
			r.read(4, "rrcc").want("4/4 RRPP").wantFacts(size.IncreaseAccepted)
		},
		"and while AKS is unread": func(r *rig) {
			inDoubt(lost(r).wait(time.Hour).aks("", 0, "unread").read(2, "rr"), true)
		},
		"the set's own ETag says nothing of it": func(r *rig) {
			r.set.ETag = "moved"
			inDoubt(lost(r).read(5, "rr"), true)
		},
		"an upgrade's surge VM does not pass for it": func(r *rig) {
			inDoubt(lost(r).aks("b", 4, "Upgrading").read(4, "rrcc").want("4/4 RRPP"), true)
		},
		"failed VMs that nothing counts show it": func(r *rig) {
			inDoubt(lost(r).aks("b", 2, "Scaling").read(2, "rrff"), false)
		},
		"it never arrived": func(r *rig) {
			inDoubt(lost(r).wait(3*time.Minute).read(2, "rr").want("2/2 RR"), false)
			if len(r.Receipts) > 0 {
				r.t.Errorf("its key is used up: %+v", r.Receipts)
			}
		},
		"with nothing to poll, the agent pool tells of its failure": func(r *rig) {
			w := r.aks("a", 2, "Succeeded").read(2, "rr").increase(2, nil)
			r.ended(w, pool.Forgotten).aks("", 0, "unread").read(4, "rr").want("4/4 RRpp")
			r.aks("b", 2, "Failed").read(2, "rr").want("2/4 RRf!f!")
			if code := r.Placeholders[0].Failure.Code; code != "AllocationFailed" || r.Hold().Why != "" {
				r.t.Errorf("got %s and the hold %+v", code, r.Hold())
			}
		},
	})
}

func TestTheQueueOfAnAgentPool(t *testing.T) {
	queue := func(r *rig) *rig {
		_, err := size.QueueDelete(r.aks("a", 3, "Scaling").read(3, "rrr").Snapshot, []api.NodeRef{drained(2)})
		r.must(err)
		_, err = size.QueueIncrease(r.wait(time.Second).Snapshot, size.NewReceipt("key", 1))
		r.must(err)
		return r
	}
	run(t, map[string]func(*rig){
		"the older request goes first": func(r *rig) {
			_, _, err := queue(r).aks("a", 3, "Succeeded").read(3, "rrr").fresh.PlanQueuedIncrease()
			wantError(r.t, err, "queued first")
			if w, _, err := r.fresh.SendQueuedDeletes(r.Serial); w == nil {
				r.t.Error(err)
			}
		},
		"a paused delete keeps no increase waiting": func(r *rig) {
			_, _, err := queue(r).pause(api.Down, time.Hour, "").aks("a", 3, "Succeeded").read(3, "rrr").fresh.PlanQueuedIncrease()
			r.must(err)
		},
		"an upgrade fails the increase, and the delete waits": func(r *rig) {
			_, _, err := queue(r).aks("b", 3, "Upgrading").read(3, "rrr").fresh.PlanQueuedIncrease()
			r.must(err)
			_, _, err = r.fresh.SendQueuedDeletes(r.Serial)
			wantError(r.t, err, "Upgrading")
			r.want("2/3 RRDf!")
		},
	})
}

func TestASystemPoolKeepsAMachine(t *testing.T) {
	for letters, want := range map[string]string{"r": "minimum of 1", "s": "System pool", "sd": "System pool", "sr": "", "rr": ""} {
		r := newRig(t)
		r.set.AgentPool.System = true
		_, err := r.aks("a", 1, "Succeeded").read(len(letters), letters).fresh.PlanDelete([]api.NodeRef{drained(0)})
		wantError(t, err, want)
	}
}

func TestNoNodeIsDrainedForASystemPoolsLastMachine(t *testing.T) {
	r := newRig(t)
	r.set.AgentPool.System = true
	w := r.aks("a", 1, "Succeeded").read(1, "s").increase(2, nil)
	if floor := size.ScaleDownFloor(r.ended(w, pool.Aborted).aks("b", 1, "Failed").read(1, "s").Snapshot, r.bounds()); floor != 3 {
		t.Errorf("beside two creation errors, the floor is %d", floor)
	}
}

func TestRestore(t *testing.T) {
	later := func(r *rig, letters string) *rig { return r.wait(time.Minute).read(len(letters), letters) }
	for name, c := range map[string]struct {
		before func(*rig)
		want   string
	}{
		"not at once":                         {func(r *rig) { r.failScaleUp("rr") }, ""},
		"the count is restored":               {func(r *rig) { later(r.failScaleUp("rr"), "rr") }, "count 2"},
		"what came up stays":                  {func(r *rig) { later(r.failScaleUp("rrr"), "rrr") }, "count 3"},
		"so does a stopped VM":                {func(r *rig) { later(r.failScaleUp("rs"), "rs") }, "count 2"},
		"a deallocated one would be replaced": {func(r *rig) { later(r.failScaleUp("re"), "re") }, ""},
		"the autoscaler sees errors":          {func(r *rig) { later(r.failScaleUp("rrf"), "rrf") }, ""},
		"nobody has deleted them":             {func(r *rig) { later(r.failScaleUp("rrf").wait(cleanUpTime), "rrf") }, "delete [2]"},
		"AKS will not delete them": {func(r *rig) {
			r.failScaleUp("rrf")
			for range maxCleanUps {
				r.answer(later(r.wait(cleanUpTime), "rrf").remedy(restore.Remedy{}), fault.New(fault.Rejected, "no such machine"))
			}
			later(r.wait(cleanUpTime), "rrf")
		}, "count 3"},
		"the list may lag behind the capacity": {func(r *rig) { r.failScaleUp("rr").wait(time.Minute).read(4, "rr") }, ""},
		"it cannot lag that long":              {func(r *rig) { r.failScaleUp("rr").wait(size.LagTime).read(4, "rr") }, "count 2"},
		"a VM is still being created":          {func(r *rig) { later(r.failScaleUp("rrc"), "rrc") }, ""},
		"someone has grown the set":            {func(r *rig) { r.failScaleUp("rr").wait(time.Minute).read(6, "rr") }, ""},
		"the cluster is down":                  {func(r *rig) { r.failScaleUp("rr").down = true; later(r, "rr") }, ""},
		"scaling down is paused":               {func(r *rig) { later(r.failScaleUp("rr").pause(api.Down, time.Hour, ""), "rr") }, ""},
		"an upgrade has begun":                 {func(r *rig) { later(r.failScaleUp("rr").aks("c", 4, "Upgrading"), "rr") }, ""},
		"the list lacks a Node's VM": {func(r *rig) {
			r.failScaleUp("rr").cluster = []*nodes.Node{{Name: "node1", ProviderID: providerID(1), Ready: true}}
			later(r, "r")
		}, ""},
		"the pool looks sound after a clean-up": {func(r *rig) {
			w := r.failScaleUp("rrf").delete(nil, undrained(2))
			r.ended(w, pool.Succeeded).aks("c", 2, "Succeeded").read(3, "rr").wait(size.LagTime).read(3, "rr")
		}, "count 2"},
		"someone's write has tried for the count again": {func(r *rig) {
			r.failScaleUp("rr").wait(size.LagTime).aks("c", 4, "Succeeded").read(4, "rr")
		}, ""},
		"that write has run for long": {func(r *rig) {
			r.failScaleUp("rr").aks("c", 4, "Scaling").read(4, "rr").wait(size.LagTime).aks("c", 4, "Succeeded").read(4, "rr")
		}, ""},
		"a write without an answer may have failed": {func(r *rig) {
			r.aks("a", 2, "Succeeded").read(2, "rr").increase(2, lostReply())
			later(r.aks("b", 2, "Succeeded").read(2, "rr"), "rr")
		}, "count 2"},
		"a later increase has succeeded": {func(r *rig) {
			w := r.failScaleUp("rr").increase(2, nil)
			r.ended(w, pool.Succeeded).aks("c", 4, "Succeeded").wait(time.Minute).read(4, "rrrr")
		}, ""},
	} {
		r := newRig(t)
		c.before(r)
		target, got := r.Target(), ""
		if w := r.remedy(restore.Remedy{}); w != nil {
			if got = fmt.Sprint("count ", w.Capacity); len(w.Delete) > 0 {
				got = fmt.Sprint("delete ", w.Delete)
			}
			r.answer(w, nil)
		}
		if got != c.want || r.Target() != target {
			t.Errorf("%s: got %q, want %q; the target went from %d to %d", name, got, c.want, target, r.Target())
		}
	}
}

func TestARestoreEnds(t *testing.T) {
	try := func(r *rig, outcome pool.Status, state string) {
		w := r.answer(r.wait(time.Hour).read(r.Capacity, "rr").remedy(restore.Remedy{}), nil)
		r.ended(w, outcome).aks(fmt.Sprint(r.Serial), 2, state).read(2, "rr")
	}
	run(t, map[string]func(*rig){
		"with a success, which leaves the errors for the autoscaler": func(r *rig) {
			try(r.failScaleUp("rr"), pool.Succeeded, "Succeeded")
			if r.want("2/4 RRf!f!").wantFacts(size.IncreaseAccepted, size.IncreaseFailed, size.RestoreAccepted); r.rec.Kinds.AKS.Excess != nil {
				r.t.Errorf("%+v is left", r.rec.Kinds.AKS.Excess)
			}
		},
		"with too many failures, until a person sees to it": func(r *rig) {
			for r.failScaleUp("rr"); !r.givenUp(); {
				try(r, pool.Aborted, "Failed")
			}
			if r.wait(time.Hour).remedy(restore.Remedy{}) != nil || !slices.ContainsFunc(r.facts, func(f size.Fact) bool { return f.Kind == size.RestoreFailed }) {
				r.t.Errorf("it goes on, after %+v", r.facts)
			}
			if r.aks("z", 2, "Succeeded").read(2, "rr").givenUp() {
				r.t.Error("it still asks for a person")
			}
		},
	})
}
