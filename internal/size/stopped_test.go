package size_test

import (
	"fmt"
	"testing"

	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/remedy"
	"headcount.dev/headcount/internal/remedy/replace"
	"headcount.dev/headcount/internal/size"
)

func (r *rig) replacing() *rig {
	r.set.Tags["option_stoppedinstances"], r.set.Shape.Spot = "replace", true
	return r
}

func (r *rig) watched() bool {
	return remedy.List{replace.Remedy{}}.Watches(r.Env, r.rec)
}

func TestWhichInstancesAreReplaced(t *testing.T) {
	for name, test := range map[string]struct {
		before func(*rig)
		want   string
	}{
		"the deallocated, and not the stopped": {func(*rig) {}, "[1 3]"},
		"none by default":                      {func(r *rig) { delete(r.set.Tags, "option_stoppedinstances") }, "[]"},
		"none while the cluster is down":       {func(r *rig) { r.down = true }, "[]"},
		"none without scaling":                 {func(r *rig) { r.Scaling = false }, "[]"},
		"none that are regular VMs":            {func(r *rig) { r.set.Shape.Spot = false }, "[]"},
		"none while scale-down is disabled":    {func(r *rig) { r.set.Tags["option_scaledowndisabled"] = "true" }, "[]"},
		"none that a Node with scale-down disabled could be": {func(r *rig) {
			r.cluster = []*nodes.Node{{Name: "a twin", ProviderID: providerID(1), Annotations: map[string]nodes.Annotation{nodes.ScaleDownAnnotation: {Value: "true"}}}}
		}, "[3]"},
		"none that a Ready Node could be": {func(r *rig) {
			r.cluster = []*nodes.Node{{Name: "twin", ProviderID: providerID(1), Ready: true}}
		}, "[3]"},
	} {
		r := newRig(t).replacing()
		test.before(r)
		r.read(4, "rese")
		var names []string
		if w := r.remedy(replace.Remedy{}); w != nil {
			names = w.Delete
		}
		if fmt.Sprint(names) != test.want {
			t.Errorf("%s: %v are deleted, want %s", name, names, test.want)
		}
	}
}

func TestReplacing(t *testing.T) {
	deleteOne := func(r *rig) *size.Write {
		r.replacing().read(3, "ree")
		return r.answer(r.adopt(r.fresh.PlanDeleteDeallocated(r.Instances[1:2])), nil)
	}
	run(t, map[string]func(*rig){
		"only Azure lowers the target": func(r *rig) {
			deleteOne(r)
			r.want("3/2 RDS").read(2, "r-e").want("2/2 RS")
		},
		"a displaced delete spares a VM that was started again": func(r *rig) {
			w := deleteOne(r)
			r.ended(w, pool.Superseded).read(3, "rse")
			again, facts := r.fresh.Retry(w.Operation(), r.bounds())
			if again != nil || len(facts) != 1 {
				r.t.Fatalf("got the write %+v and the facts %+v", again, facts)
			}
			wantError(r.t, facts[0].Refusal, "started again")
		},
		"a VM that is being started stays, though it still shows as deallocated": func(r *rig) {
			if got := replace.Replaceable(r.replacing().read(2, "rw").Snapshot); len(got) > 0 || !r.Changing() {
				r.t.Fatalf("%v would be deleted, or the pool is not read again soon", got)
			}
			w := deleteOne(r)
			r.ended(w, pool.Superseded).read(3, "rwe")
			if again, _ := r.fresh.Retry(w.Operation(), r.bounds()); again != nil {
				r.t.Fatalf("its displaced delete is sent again: %+v", again)
			}
		},
		"a census that is not live is no proof": func(r *rig) {
			r.replacing().read(2, "re").Nodes.Proof = false
			_, err := r.fresh.PlanDeleteDeallocated(r.Instances[1:])
			wantError(r.t, err, "no proof")
		},
		"a Node that is not Ready has the list watched": func(r *rig) {
			if r.read(2, "rs").watched() || r.replacing().read(2, "ru").watched() || !r.read(2, "rs").watched() {
				r.t.Error("only the last pool should be watched")
			}
		},
	})
}

func TestWhenStoppedInstancesAreInTheWay(t *testing.T) {
	for letters, want := range map[string]int{"rrse": 0, "eee": 0, "rrrrreeee": 0, "rrrreees": 4} {
		r := newRig(t).read(len(letters), letters)
		if got := size.StoppedInTheWay(r.State, false); len(got) != want || len(size.StoppedInTheWay(r.State, true)) < 2 {
			t.Errorf("%s: %v are in the way, and %v if the pool is full", letters, got, size.StoppedInTheWay(r.State, true))
		}
	}
}
