package size_test

import (
	"fmt"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

func TestWhatAReadingShows(t *testing.T) {
	run(t, map[string]func(*rig){
		"each phase":                      func(r *rig) { r.read(6, "rcsdfb").want("6/5 RPSDF!R") },
		"a failure lowers nothing":        func(r *rig) { r.read(2, "rc").read(2, "rf").want("2/2 RF!") },
		"no error after a Node":           func(r *rig) { r.read(2, "rr").read(2, "rf").want("2/2 RF") },
		"no error without a census":       func(r *rig) { r.down = true; r.read(2, "rf").want("2/2 RF") },
		"a failed VM that runs gets time": func(r *rig) { r.read(2, "rb").want("2/2 RR").wait(size.JoinTime).read(2, "rb").want("2/2 RF!") },
		"someone else grows the set":      func(r *rig) { r.read(1, "r").read(3, "r").want("3/3 Rpp").read(2, "r").want("2/2 Rp") },
		"an evicted VM is not waited for": func(r *rig) { r.read(2, "rr").read(2, "r").want("2/1 R") },
		"a lost Machine is waited for":    func(r *rig) { r.set.Replaces = true; r.read(2, "rr").read(2, "rd").want("2/2 RDp") },
		"a first reading has no capacity": func(r *rig) { r.read(-1, "rr").want("2/2 RR") },
		"spare VMs are no instances": func(r *rig) {
			r.set.Overprovisions, r.set.Busy = true, true
			r.read(2, "rc").read(2, "rccc").want("2/2 RP")
		},
		"running VMs are never spare":      func(r *rig) { r.set.Overprovisions, r.set.Busy = true, true; r.read(1, "rrc").want("1/3 RRP") },
		"the name is reused for a new set": func(r *rig) { r.read(1, "r").increase(2, nil); r.set.UID = "new"; r.read(0, "").want("0/0") },
		"the set is deleted":               func(r *rig) { size.ObserveGone(r.read(2, "r").Snapshot); r.want("0/0") },
		"an absurd capacity": func(r *rig) {
			if got := r.read(1<<31-1, "").Expected(); got != size.MaxPlaceholders {
				r.t.Errorf("%d placeholders", got)
			}
		},
	})
}

func TestWhatIsWorthAnotherLook(t *testing.T) {
	for list, want := range map[string]string{ // changing, and in need of a live census
		"rr": "false false", "rc": "true false", "rd": "true false", "r": "true false", "rf": "false true", "rb": "true true",
	} {
		r := newRig(t).read(2, list)
		if got := fmt.Sprint(r.Changing(), size.NeedsProof(r.State, r.Instances)); got != want {
			t.Errorf("%s: got %s, want %s", list, got, want)
		}
	}
	r := newRig(t).read(2, "rr")
	if failed, _ := instances("rf"); size.NeedsProof(r.State, failed) {
		t.Error("an instance that had a Node needs no proof that it has none")
	}
	if !size.CapacityLooksWrong(r.State, pool.Set{}) || !size.CapacityLooksWrong(r.State, pool.Set{Capacity: new(0), Busy: true}) || size.CapacityLooksWrong(r.State, pool.Set{Capacity: new(0)}) {
		t.Error("only a missing capacity, or a 0 in a busy set, is to be doubted")
	}
}

func TestWhatTheAutoscalerIsToldBeforeItDrains(t *testing.T) {
	for name, c := range map[string]struct {
		before func(*rig)
		floor  int
		keep   string // the instances whose Nodes must be kept from scale-down
	}{
		"nothing is in the way":         {func(r *rig) { r.read(4, "rrrr") }, 2, ""},
		"a stopped VM":                  {func(r *rig) { r.read(4, "rrrs") }, 3, ""},
		"a stopped VM at the minimum":   {func(r *rig) { r.read(3, "rrs") }, 3, "01"},
		"a creation error":              {func(r *rig) { r.read(3, "rrf") }, 3, ""},
		"a protected VM, not annotated": {func(r *rig) { r.read(4, "rrrp") }, 4, "3"},
		"a protected VM, annotated":     {func(r *rig) { r.read(4, "rrrp").Instances[3].Node.Kept = true }, 2, "3"},
		"the cluster cannot be read":    {func(r *rig) { r.down = true; r.read(4, "rrrr") }, 4, ""},
		"a controller owes a Machine":   {func(r *rig) { r.set.Replaces = true; r.read(5, "rrrr") }, 5, ""},
		"the working Nodes are annotated": {func(r *rig) {
			r.read(3, "rrs")
			r.Instances[0].Node.Kept, r.Instances[1].Node.Kept = true, true
		}, 2, "01"},
	} {
		r := newRig(t)
		r.set.Tags["min"] = "2"
		c.before(r)
		keep, p := "", size.ForNodes(r.Snapshot)
		for n, i := range r.Instances {
			if i.Node.Name != "" && p.MustKeep(nodes.Member{Node: &nodes.Node{Name: i.Node.Name}, Instance: &i, Phase: p.Phases[n]}) {
				keep += i.Name
			}
		}
		if floor := size.ScaleDownFloor(r.Snapshot, r.bounds()); floor != c.floor || keep != c.keep {
			t.Errorf("%s: the floor is %d, and %q are kept; want %d and %q", name, floor, keep, c.floor, c.keep)
		}
	}
}

func TestObstacles(t *testing.T) {
	for want, before := range map[string]func(*rig){
		"{[] [] [] []} false":  func(r *rig) { r.read(2, "rd") },
		"{[1] [] [] []} false": func(r *rig) { r.read(2, "rd").wait(time.Hour) },
		"{[0] [] [] []} false": func(r *rig) { r.read(2, "rr").delete(nil, drained(0)); r.wait(time.Hour) },
		"{[] [0] [] []} false": func(r *rig) { _, _ = r.read(1, "u").fresh.PlanDelete([]api.NodeRef{undrained(0)}) },
		"{[] [] [1] []} false": func(r *rig) { r.set.Tags["min"] = "1"; r.read(2, "rs") },
		"{[] [] [] [1]} false": func(r *rig) { r.set.Replaces = true; r.read(2, "rd").wait(3 * time.Minute) },
		"{[] [] [] []} true":   func(r *rig) { r.set.Replaces = true; r.read(2, "r").wait(3 * time.Minute) },
	} {
		r := newRig(t)
		before(r)
		obstacles := size.FindObstacles(r.Snapshot, r.bounds())
		if got := fmt.Sprint(obstacles, len(obstacles.InTheWay) == 0 && r.rec.Kinds.ClusterAPI.Stalled(r.Env)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyANewInstanceInAPoolWithOptionsIsStarting(t *testing.T) {
	r := newRig(t)
	starting := func() (names string) {
		for n, i := range size.Describe(r.Snapshot) {
			if i.Starting {
				names += fmt.Sprint(n)
			}
		}
		return names
	}
	r.read(2, "ru").read(4, "ruuc")
	without := starting()
	r.Set.Tags["option_"+pool.UnneededTime] = "1m"
	with := starting()
	if r.wait(size.RegistrationTime); without != "" || with != "23" || starting() != "" {
		t.Errorf("without options %q, with them %q, and later %q", without, with, starting())
	}
}
