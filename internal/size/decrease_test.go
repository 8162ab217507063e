package size_test

import (
	"testing"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

func TestADecreaseByTwo(t *testing.T) {
	for name, c := range map[string]struct {
		before  func(*rig)
		writes  int // -1 for nothing
		want    string
		refusal string
	}{
		"a scale set is not told":  {func(r *rig) { r.read(4, "r") }, -1, "4/2 Rp", ""},
		"there is only one":        {func(r *rig) { r.read(2, "r") }, -1, "2/1 R", ""},
		"down to the minimum":      {func(r *rig) { r.set.Tags["min"] = "3"; r.read(4, "r") }, -1, "4/3 Rpp", ""},
		"a controller is told":     {func(r *rig) { r.set.Replaces = true; r.read(4, "r") }, 2, "2/2 Rp", ""},
		"at the minimum":           {func(r *rig) { r.set.Tags["min"] = "4"; r.read(4, "r") }, -1, "4/4 Rppp", "at its minimum"},
		"every instance is listed": {func(r *rig) { r.read(2, "rc") }, -1, "2/2 RP", "use delete-nodes"},
		"failed ones go first, even below the minimum": {func(r *rig) {
			r.set.Tags["min"] = "3"
			w := r.read(1, "r").increase(1, nil)
			r.ended(w, pool.Aborted).read(3, "r")
		}, -1, "3/2 Rp", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			c.before(r)
			plan, err := r.fresh.PlanDecrease(size.NewReceipt("key", -2))
			wantError(t, err, c.refusal)
			wrote := -1
			if w := r.adopt(plan, nil); w != nil {
				wrote = r.answer(w, nil).Capacity
			}
			if r.want(c.want); wrote != c.writes {
				t.Errorf("wrote %d, want %d", wrote, c.writes)
			}
			again, _ := r.fresh.PlanDecrease(size.NewReceipt("key", -2))
			r.adopt(again, nil)
			r.want(c.want)
		})
	}
}

func TestDeletingAPlaceholder(t *testing.T) {
	first := func(r *rig) []api.NodeRef { return []api.NodeRef{{Name: r.PlaceholderID(r.Placeholders[0])}} }
	run(t, map[string]func(*rig){
		"of a scale set is for good, though the capacity stays": func(r *rig) {
			var err error
			r.facts, err = size.DeletePlaceholders(r.read(2, "r").Snapshot, first(r))
			r.must(err)
			if r.read(2, "r").want("2/1 R").wantFacts(size.PlaceholdersDeleted); r.Changing() {
				r.t.Error("the pool still waits")
			}
		},
		"of a controller takes its consent": func(r *rig) {
			r.set.Replaces = true
			refs := first(r.read(2, "r"))
			r.answer(r.adopt(r.fresh.PlanLowering(refs)), rejected())
			r.want("2/2 Rp").answer(r.adopt(r.fresh.PlanLowering(refs)), nil)
			if size.MustLowerFor(r.want("1/1 R").Snapshot, refs) {
				r.t.Error("it would be lowered again")
			}
		},
	})
}

func TestAbandonedFailuresLeaveTheSizeUntilTheyAreGone(t *testing.T) {
	r := newRig(t)
	view := func(list string) api.Pool {
		r.read(len(list), list)
		return api.Pool{ExpectedNodes: r.Expected(), Instances: size.Describe(r.Snapshot), MinSize: 1, Scalable: true}
	}
	three := view("rfff")
	two := size.Abandoned(nil).With(three, 1).With(three, 1)
	if size, all, minimum := two.Size(three), two.With(three, 9).Size(three), two.Minimum(size.Frozen(three)); size != 2 || all != 1 || minimum != 2 {
		t.Errorf("without two the size is %d and the frozen minimum %d; without all it is %d", size, minimum, all)
	}
	if joined := view("rrff"); two.Still(joined).Size(joined) != 3 {
		t.Errorf("one of them came up, and these are still abandoned: %v", two.Still(joined))
	}
}
