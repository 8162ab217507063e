package size_test

import (
	"errors"
	"testing"
	"time"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

func lost() error     { return errors.New("no answer") }
func rejected() error { return fault.New(fault.Rejected, "no") }

func TestWhatAnIncreaseByTwoWrites(t *testing.T) {
	for name, c := range map[string]struct {
		before  func(*rig)
		want    int
		refusal string
	}{
		"an empty pool":                    {before: func(r *rig) { r.read(0, "") }, want: 2},
		"a pool at rest":                   {before: func(r *rig) { r.read(3, "rrr") }, want: 5},
		"VMs that are not listed yet":      {before: func(r *rig) { r.set.Busy = true; r.read(5, "rrr") }, want: 7},
		"a capacity misread as 0":          {before: func(r *rig) { r.read(0, "rrr") }, want: 5},
		"a reply with no capacity":         {before: func(r *rig) { r.read(3, "rrr").read(-1, "rrr") }, want: 5},
		"a failed VM is counted":           {before: func(r *rig) { r.read(3, "rrf") }, want: 5},
		"a failed VM is not counted":       {before: func(r *rig) { r.read(2, "rrf") }, want: 4},
		"our own are not listed yet":       {before: func(r *rig) { r.read(1, "r").increase(3, nil); r.set.Busy = true; r.read(4, "r") }, want: 6},
		"a delete is not shown":            {before: func(r *rig) { r.read(3, "rrr").delete(nil, drained(2)); r.read(3, "rr") }, want: 4},
		"a delete shows, and is under way": {before: func(r *rig) { r.read(3, "rrr").delete(nil, drained(2)); r.read(2, "rrd") }, want: 4},
		"as many empty places":             {before: func(r *rig) { r.read(4, "rrrr").read(4, "rr") }, want: 4},
		"empty places at the maximum":      {before: func(r *rig) { r.read(10, "rrrrrrrrrr").read(10, "rrrrrrrr") }, want: 10},
		"more empty places, after a rest":  {before: func(r *rig) { r.read(9, "rr").wait(size.LagTime).read(9, "rr") }, want: 4},
		"a rollout's surge":                {before: func(r *rig) { r.set.Replaces = true; r.read(8, "rrrrrrrrr") }, want: 10},
		"up to the maximum":                {before: func(r *rig) { r.read(8, "rrrrrrrr") }, want: 10},

		"VMs may be missing from the list": {before: func(r *rig) { r.read(5, "rrr") }, refusal: "could bring more VMs"},
		"more empty places":                {before: func(r *rig) { r.read(7, "rrrrrrr").read(7, "rr") }, refusal: "could bring more VMs"},
		"the set has changed during its rest": {before: func(r *rig) {
			r.read(7, "rr").wait(size.LagTime).set.ETag = "moved"
			r.read(7, "rr")
		}, refusal: "could bring more VMs"},
		"someone has filled the places, and only the set's state shows it": {before: func(r *rig) {
			r.read(7, "rr").wait(size.LagTime).read(7, "rr").set.Busy = true
			r.read(7, "rr").set.Busy = false
			r.read(7, "rr")
		}, refusal: "could bring more VMs"},
		"a Ready Node has no listed VM": {before: func(r *rig) {
			r.cluster = []*nodes.Node{{Name: "node5", ProviderID: providerID(5), Ready: true}}
			r.read(7, "rr").wait(time.Hour).read(7, "rr")
		}, refusal: "could bring more VMs"},
		"one of ours may be deleted before it was listed": {before: func(r *rig) {
			r.read(1, "r").increase(1, nil)
			r.set.Busy, r.set.ETag = true, "moved"
			r.read(2, "r")
		}, refusal: "could bring more VMs"},
		"no capacity, and a failed VM": {before: func(r *rig) { r.read(3, "rrf").read(-1, "rrf") }, refusal: "could bring more VMs"},
		"a delete is under way":        {before: func(r *rig) { r.read(3, "rrr").delete(nil, drained(2)); r.read(3, "rrd") }, refusal: "being deleted"},
		"a spare VM has failed in a deleted one's place": {before: func(r *rig) {
			r.set.Overprovisions, r.set.Busy = true, true
			r.read(2, "rc").read(2, "rdf")
		}, refusal: "could bring more VMs"},
		"at the maximum, a delete that may have been displaced": {before: func(r *rig) {
			r.read(9, "rrrrrrrrr").delete(nil, drained(8))
			r.read(8, "rrrrrrrrd").read(9, "rrrrrrrrr")
		}, refusal: "once its delete has begun"},
		"someone else's delete is": {before: func(r *rig) { r.read(3, "rrd") }, refusal: "being deleted"},

		"past the maximum": {before: func(r *rig) { r.read(9, "") }, refusal: "would pass its maximum of 10"},
		"scaling is off":   {before: func(r *rig) { r.Scaling = false; r.read(1, "r") }, refusal: "scaling is off"},
		"another scaler":   {before: func(r *rig) { r.set.Manager = "AKS"; r.read(1, "r") }, refusal: "is scaled by AKS"},
		"no bounds":        {before: func(r *rig) { r.set.Tags = nil; r.read(1, "r") }, refusal: "not offered for scaling"},
		"not ours":         {before: func(r *rig) { r.set.Excluded = true; r.read(1, "r") }, refusal: "there is no pool"},
		"no ETag":          {before: func(r *rig) { r.read(1, "r").Set.ETag = "" }, refusal: "without an ETag"},
		"a smaller write may land later": {before: func(r *rig) {
			r.read(3, "r").wait(size.LagTime).read(3, "r").increase(1, lost())
			r.Unwanted = 2
			r.read(3, "r")
		}, refusal: "an earlier write"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			c.before(r)
			plan, err := r.fresh.PlanIncrease(size.NewReceipt("", 2))
			if wantError(t, err, c.refusal); err == nil {
				if w := r.adopt(plan, nil); w.Capacity != c.want {
					t.Errorf("wrote %d, want %d", w.Capacity, c.want)
				}
			}
		})
	}
}

func TestHowAnIncreaseEnds(t *testing.T) {
	run(t, map[string]func(*rig){
		"its instances come": func(r *rig) {
			w := r.read(1, "r").increase(2, nil)
			r.want("3/3 Rpp").read(3, "rc").want("3/3 RPp").ended(w, pool.Succeeded).read(3, "rrr").want("3/3 RRR").wantFacts(size.IncreaseAccepted)
		},
		"it is rejected": func(r *rig) {
			r.read(1, "r").increase(2, rejected())
			r.want("1/1 R").wantFacts(size.IncreaseFailed)
		},
		"one instance fails, and the other never comes": func(r *rig) {
			w := r.read(1, "r").increase(2, nil)
			r.ended(w, pool.Aborted).read(3, "rf").want("3/3 RF!f!").wantFacts(size.IncreaseAccepted, size.IncreaseFailed)
			if code := r.Instances[1].Failure.Code; code != "AllocationFailed" {
				r.t.Errorf("the instance has the code %s, and not the operation's", code)
			}
		},
		"it is rolled back": func(r *rig) {
			w := r.read(1, "r").increase(2, nil)
			r.read(3, "rcc").read(1, "r").want("1/3 Rpp").ended(w, pool.Aborted).read(1, "r").want("1/3 Rf!f!")
		},
		"it is displaced by one that fails": func(r *rig) {
			first := r.read(1, "r").increase(1, nil)
			r.set.Busy = true
			second := r.read(2, "r").increase(1, nil)
			r.ended(first, pool.Superseded).read(3, "r").want("3/3 Rpp").ended(second, pool.Aborted).read(3, "r").want("3/3 Rf!f!")
		},
		"Azure forgets it, and the set has failed": func(r *rig) {
			w := r.read(1, "r").increase(1, nil)
			r.set.Failed = true
			r.ended(w, pool.Forgotten).read(2, "r").want("2/2 Rf!")
		},
		"a reading sees it before the answer comes": func(r *rig) {
			w := r.adopt(r.read(1, "r").fresh.PlanIncrease(size.NewReceipt("key", 1)))
			r.set.Busy = true
			r.read(2, "r").answer(w, nil)
			r.want("2/2 Rp").wantFacts(size.IncreaseAccepted)
		},
	})
}

func TestAnIncreaseIsWrittenOncePerKey(t *testing.T) {
	for name, c := range map[string]struct {
		answer  error
		then    func(*rig)
		delta   int
		writes  bool
		refusal string
	}{
		"it was accepted":            {nil, func(r *rig) { r.read(3, "r") }, 2, false, ""},
		"with another delta":         {nil, func(r *rig) { r.read(3, "r") }, 1, false, "a different request"},
		"it was rejected":            {rejected(), func(r *rig) { r.read(1, "r") }, 2, true, ""},
		"no answer, and it landed":   {lost(), func(r *rig) { r.read(3, "r") }, 2, false, ""},
		"no answer, and it may land": {lost(), func(r *rig) { r.read(1, "r") }, 2, true, ""},
		"no answer, time after time": {lost(), func(r *rig) {
			for range size.MaxRepeats {
				r.answer(r.adopt(r.read(1, "r").fresh.PlanIncrease(size.NewReceipt("key", 2))), lost())
			}
		}, 2, false, "may still take effect"},
		"no answer, and it never did": {lost(), func(r *rig) { r.wait(3*time.Minute).read(1, "r") }, 2, true, ""},
		"no answer, and others wrote": {lost(), func(r *rig) { r.read(2, "r") }, 2, false, "nobody can tell"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t).read(1, "r")
			r.answer(r.adopt(r.fresh.PlanIncrease(size.NewReceipt("key", 2))), c.answer)
			c.then(r)
			plan, err := r.fresh.PlanIncrease(size.NewReceipt("key", c.delta))
			if wantError(t, err, c.refusal); plan.Writes() != c.writes {
				t.Errorf("the second plan is %+v", plan)
			}
		})
	}
}
