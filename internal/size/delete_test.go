package size_test

import (
	"fmt"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/remedy/resend"
	"headcount.dev/headcount/internal/size"
)

func TestWhichDeletesAreRefused(t *testing.T) {
	named := func(name string, n int) api.NodeRef { return api.NodeRef{Name: name, ProviderID: providerID(n)} }
	lookalike := &nodes.Node{Name: "web000001", ProviderID: "k3s://x", Ready: true}
	for name, c := range map[string]struct {
		list    string
		min     string
		node    *nodes.Node
		down    bool
		refs    []api.NodeRef
		refusal string
	}{
		"down to the minimum":           {list: "rrr", min: "2", refs: []api.NodeRef{drained(0), drained(0)}},
		"below it, as a batch":          {list: "rrr", min: "2", refs: []api.NodeRef{drained(0), drained(1)}, refusal: "below its minimum of 2"},
		"a stopped VM does not count":   {list: "rrs", min: "2", refs: []api.NodeRef{drained(0)}, refusal: "below its minimum of 2"},
		"what does not work may go":     {list: "rsfu", min: "4", refs: []api.NodeRef{drained(1), drained(2), undrained(3)}},
		"a protected VM":                {list: "rp", refs: []api.NodeRef{drained(0), drained(1)}, refusal: "is protected"},
		"a fake node that has a Node":   {list: "rr", refs: []api.NodeRef{undrained(1)}, refusal: "has Node node1 by now"},
		"a fake node with a lookalike":  {list: "ru", node: lookalike, refs: []api.NodeRef{undrained(1)}, refusal: "could be Node web000001"},
		"a fake node, in no cluster":    {list: "uu", refs: []api.NodeRef{undrained(1)}, refusal: "no instance of pool rg:web has a Node"},
		"a fake node, without a census": {list: "rf", down: true, refs: []api.NodeRef{undrained(1)}, refusal: "has no Node"},
		"a real node, without a census": {list: "rr", down: true, refs: []api.NodeRef{drained(1)}, refusal: "has no other Node"},
		"a Ready twin":                  {list: "rr", node: lookalike, refs: []api.NodeRef{named("node1", 1)}, refusal: "which is Ready"},
		"by name alone":                 {list: "rr", refs: []api.NodeRef{{Name: "NODE1"}}},
		"a name that is the providerID": {list: "rr", refs: []api.NodeRef{named(providerID(1), 1)}},
		"another instance's Node":       {list: "rr", refs: []api.NodeRef{named("node1", 0)}, refusal: "its name means instance 1"},
		"another instance's host name":  {list: "rr", refs: []api.NodeRef{named("web000001", 0)}, refusal: "its name means instance 1"},
		"nobody's name":                 {list: "rs", refs: []api.NodeRef{named("x", 1)}, refusal: "its Node is node1"},
		"one that is gone":              {list: "rd", refs: []api.NodeRef{drained(1), drained(7)}},
		"another pool's":                {list: "rr", refs: []api.NodeRef{{ProviderID: "azure:///other/1"}}, refusal: "is not in pool"},
		"one that is not listed yet":    {list: "r", node: &nodes.Node{Name: "new", ProviderID: providerID(1), Created: newRig(t).Now}, refs: []api.NodeRef{drained(1)}, refusal: "not listed yet"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			if r.down = c.down; c.min != "" {
				r.set.Tags["min"] = c.min
			}
			if c.node != nil {
				r.cluster = append(r.cluster, c.node)
			}
			_, err := r.read(len(c.list), c.list).fresh.PlanDelete(c.refs)
			wantError(t, err, c.refusal)
		})
	}
}

func TestHowADeleteEnds(t *testing.T) {
	run(t, map[string]func(*rig){
		"the capacity drops at once": func(r *rig) {
			r.read(3, "rrr").delete(nil, drained(2))
			r.want("2/2 RRD").read(2, "rrd").want("2/2 RRD").read(2, "rr").want("2/2 RR").wantFacts(size.DeleteAccepted)
		},
		"the capacity lags": func(r *rig) {
			r.read(3, "rrr").delete(nil, drained(2))
			r.read(3, "rr").want("2/2 RR").read(2, "rr").want("2/2 RR")
		},
		"the capacity never drops": func(r *rig) {
			r.read(3, "rrr").delete(nil, drained(2))
			r.read(3, "rr").wait(6*time.Minute).read(3, "rr").want("3/2 RR")
		},
		"a list leaves the victim out by mistake, so the target errs high": func(r *rig) {
			r.read(3, "rrr").delete(nil, drained(2))
			r.read(3, "rr").read(3, "rrd").want("3/2 RRD").read(2, "rr").want("2/2 RR")
		},
		"a failed instance lowers nothing": func(r *rig) {
			r.read(3, "rrf").delete(nil, drained(2))
			r.want("3/2 RRD").read(2, "rr").want("2/2 RR").wantFacts(size.DeleteAccepted, size.UnhealthyUncounted)
		},
		"a fake node lowers nothing": func(r *rig) {
			r.read(2, "ru").delete(nil, undrained(1))
			r.want("2/1 RD")
		},
		"of two victims, a drop is the healthy one's": func(r *rig) {
			r.read(3, "rrf").delete(nil, drained(1), drained(2))
			r.want("2/1 RDD").read(2, "r-d").want("2/1 RD").read(1, "r").want("1/1 R")
		},
		"a drop for someone else's delete is not ours": func(r *rig) {
			r.read(3, "rrr").delete(nil, drained(2))
			r.read(2, "r-d").want("1/1 RD")
		},
		"a glance shows the drop": func(r *rig) {
			r.read(3, "rrr").delete(nil, drained(2))
			set := r.Set
			set.Capacity = new(2)
			size.UpdateSet(r.Snapshot, set)
			r.want("2/2 RRD")
		},
		"it is rejected": func(r *rig) {
			r.read(2, "rr").delete(rejected(), drained(1))
			r.want("2/2 RR").wantFacts()
		},
		"it fails": func(r *rig) {
			w := r.read(2, "rr").delete(nil, drained(1))
			r.ended(w, pool.Aborted).read(2, "rr").want("2/2 RR").wantFacts(size.DeleteAccepted, size.DeleteFailed)
		},
		"Azure forgets it": func(r *rig) {
			w := r.read(2, "rr").delete(nil, drained(1))
			r.ended(w, pool.Forgotten).read(2, "rr").want("1/1 RD").wait(3*time.Minute).read(2, "rr").want("2/2 RR")
		},
		"no answer, and half of it landed": func(r *rig) {
			r.read(3, "rrr").delete(lost(), drained(1), drained(2))
			r.want("3/3 RRR").read(3, "rrd").want("2/2 RRD")
		},
		"no answer, and it never landed": func(r *rig) {
			r.read(2, "rr").delete(lost(), drained(1))
			if r.wait(3*time.Minute).read(2, "rr").want("2/2 RR"); len(r.Operations()) > 0 {
				r.t.Errorf("still open: %+v", r.Deletes)
			}
		},
		"no answer, and asked again": func(r *rig) {
			r.read(2, "rr").delete(lost(), drained(1))
			r.read(2, "rr").delete(nil, drained(1))
			r.read(2, "rd").want("1/1 RD").wantFacts(size.DeleteAccepted)
		},
	})
}

func TestADisplacedDeleteIsJudgedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		list   string
		down   bool
		answer error
		sent   bool
		want   string
	}{
		"nothing has changed":    {list: "rr", sent: true, want: "1/1 RD"},
		"the retry is rejected":  {list: "rr", answer: rejected(), sent: true, want: "2/2 RR"},
		"it is protected by now": {list: "rp", want: "2/2 RR"},
		"there is no census":     {list: "rr", down: true, want: "1/1 RD"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			first := r.read(2, "rr").delete(nil, drained(1))
			r.down = c.down
			w, _ := r.ended(first, pool.Superseded).read(2, c.list).fresh.Retry(first.Operation(), r.bounds())
			if (w != nil) != c.sent {
				t.Fatalf("the retry is %+v", w)
			} else if c.sent {
				r.answer(w, c.answer)
			}
			r.want(c.want)
		})
	}
}

func TestAnInstanceWhoseRetryIsRefusedCountsAgain(t *testing.T) {
	r := newRig(t).read(2, "rr")
	superseded := r.delete(nil, drained(0))
	r.delete(nil, drained(1))
	// The drop in capacity is credited to the delete that is then superseded.
	r.read(1, "rr").ended(superseded, pool.Superseded).read(1, "p").fresh.Retry(superseded.Operation(), r.bounds())
	r.want("1/1 R")
}

func TestADisplacedDeleteStopsAtTheMinimum(t *testing.T) {
	r := newRig(t)
	r.set.Tags["min"] = "1"
	superseded := r.read(2, "rr").delete(nil, drained(1))
	if w, _ := r.ended(superseded, pool.Superseded).read(1, "-r").fresh.Retry(superseded.Operation(), r.bounds()); w != nil {
		t.Errorf("the last VM is deleted: %+v", w)
	}
}

func TestWhichDeletesNeedTheBackend(t *testing.T) {
	r := newRig(t).read(3, "rr")
	r.delete(nil, drained(1))
	for id, want := range map[string]bool{providerID(0): true, providerID(1): false, providerID(9): true, r.PlaceholderID(r.Placeholders[0]): false} {
		if got, err := size.NeedsBackend(r.State, []api.NodeRef{{ProviderID: id}}); got != want || err != nil {
			t.Errorf("%s: got %t, %v", id, got, err)
		}
	}
	_, err := size.NeedsBackend(r.State, []api.NodeRef{{Name: "headcount://rg:other/placeholder-1"}})
	wantError(t, err, "is not in pool")
}

func TestVictimsOfARecordWithoutUIDsLearnThem(t *testing.T) {
	r := newRig(t).read(2, "rr")
	r.Instances[1].UID = ""
	r.delete(nil, drained(1))
	r.read(1, "rr").want("1/1 RD")
	// Once it is known, a new VM under the same name is not the victim.
	r.Instances[1].UID, r.Deletes[0].Victims[0].UID = "earlier", "earlier"
	r.read(2, "rr").want("2/2 RR")
}

func TestASupersededDeleteThatHasNothingToSendKeepsNoOtherWaiting(t *testing.T) {
	r := newRig(t).read(3, "rrr")
	first := r.delete(nil, drained(0))
	second := r.read(3, "rrr").delete(nil, drained(1))
	r.progress = map[int64]pool.Progress{first.Operation(): {Status: pool.Superseded}, second.Operation(): {Status: pool.Superseded}}
	r.read(3, "drr").wait(time.Minute)
	if w := r.remedy(resend.Remedy{}); w == nil || fmt.Sprint(w.Delete) != "[1]" {
		t.Errorf("got the write %+v, want the delete of instance 1", w)
	}
}
