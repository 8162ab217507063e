package size_test

import (
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

func throttled() error { return &fault.Error{Kind: fault.Throttled, RetryAfter: time.Minute} }

func (r *rig) queueIncrease(key string, delta int) *rig {
	r.t.Helper()
	_, err := size.QueueIncrease(r.Snapshot, size.NewReceipt(key, delta))
	r.must(err)
	return r
}

func (r *rig) queueDelete(refs ...api.NodeRef) *rig {
	r.t.Helper()
	_, err := size.QueueDelete(r.Snapshot, refs)
	r.must(err)
	return r
}

// sendIncrease checks what the queue writes, where 0 is nothing.
func (r *rig) sendIncrease(want int) *size.Write {
	r.t.Helper()
	plan, _, err := r.fresh.PlanQueuedIncrease()
	if size.MayQueue(err) {
		err = nil
	}
	w, got := r.adopt(plan, err), 0
	if w != nil {
		got = w.Capacity
	}
	if got != want {
		r.t.Fatalf("the queue wrote %d, want %d", got, want)
	}
	return w
}

func (r *rig) sendDeletes(want int) *size.Write {
	r.t.Helper()
	w, facts, err := r.fresh.SendQueuedDeletes(r.Serial)
	r.must(err)
	if r.facts = facts; (w == nil) != (want == 0) || (w != nil && len(w.Delete) != want) {
		r.t.Fatalf("the queue sent %+v, want %d instances", w, want)
	}
	return w
}

func TestAQueuedIncreaseIsSentOnce(t *testing.T) {
	queued := func(r *rig) *rig {
		return r.read(1, "r").queueIncrease("a", 1).queueIncrease("a", 1).queueIncrease("b", 1).want("3/3 Rpp").read(1, "r")
	}
	run(t, map[string]func(*rig){
		"accepted": func(r *rig) {
			id := size.Describe(queued(r).Snapshot)[1].ProviderID
			r.answer(r.sendIncrease(3), nil)
			if r.want("3/3 Rpp").read(3, "r").sendIncrease(0); size.Describe(r.Snapshot)[1].ProviderID != id {
				r.t.Error("a placeholder has changed its name")
			}
		},
		"throttled": func(r *rig) {
			r.answer(queued(r).sendIncrease(3), throttled())
			r.want("3/3 Rpp").read(1, "r").sendIncrease(3)
		},
		"rejected": func(r *rig) {
			r.answer(queued(r).sendIncrease(3), rejected())
			r.want("1/3 Rf!f!").read(1, "r").sendIncrease(0)
		},
		"a crash after it landed": func(r *rig) {
			queued(r).sendIncrease(3)
			r.read(3, "r").want("3/3 Rpp").sendIncrease(0)
		},
		"a crash before it landed": func(r *rig) {
			queued(r).sendIncrease(3)
			r.answer(r.read(1, "r").want("3/3 Rpp").sendIncrease(3), nil)
			r.want("3/3 Rpp").sendIncrease(0)
		},
		"the first try lands after all, so the second is refused": func(r *rig) {
			r.answer(queued(r).sendIncrease(3), lost())
			r.answer(r.read(1, "r").sendIncrease(3), fault.New(fault.Conflict, "the ETag has moved"))
			r.read(3, "rc").want("3/3 RPp").sendIncrease(0)
		},
		"a delete waits for the second try": func(r *rig) {
			r.answer(queued(r).sendIncrease(3), lost())
			_, err := r.read(1, "r").fresh.PlanDelete([]api.NodeRef{drained(0)})
			wantError(r.t, err, "sent again first")
		},
		"a crash, and nobody can tell": func(r *rig) {
			queued(r).sendIncrease(3)
			r.read(2, "r").want("2/4 Rf!f!p").sendIncrease(0)
		},
		"a request whose own write had no answer": func(r *rig) {
			r.answer(r.adopt(r.read(1, "r").fresh.PlanIncrease(size.NewReceipt("a", 2))), lost())
			r.queueIncrease("a", 2).want("3/3 Rpp").read(1, "r").sendIncrease(3)
			r.read(3, "rc").want("3/3 RPp").sendIncrease(0)
		},
		"others have filled the pool": func(r *rig) {
			queued(r).read(9, "rrrrrrrrr").sendIncrease(10)
			r.want("10/11 RRRRRRRRRf!p")
		},
		"the pool has lost its bounds": func(r *rig) {
			queued(r).set.Tags = nil
			r.read(1, "r").sendIncrease(0)
			r.want("1/3 Rf!f!")
		},
		"the caller changes its mind": func(r *rig) {
			r.adopt(queued(r).fresh.PlanDecrease(size.NewReceipt("", -1)))
			r.want("2/2 Rp").sendIncrease(2)
		},
		"a controller is not told of what it never heard of": func(r *rig) {
			r.set.Replaces = true
			size.ExpireQueued(r.read(2, "r").queueIncrease("a", 1).wait(size.QueueTime).Snapshot)
			if size.MustLowerFor(r.Snapshot, []api.NodeRef{{Name: r.PlaceholderID(r.Placeholders[1])}}) {
				r.t.Error("deleting the failed placeholder would cancel the Machine that is owed")
			}
		},
		"the deadline": func(r *rig) {
			size.ExpireQueued(queued(r).wait(size.QueueTime-time.Second).queueIncrease("c", 1).wait(time.Second).Snapshot)
			if r.want("2/4 Rf!f!p"); r.Age(r.QueuedSince()) != time.Second {
				r.t.Errorf("the oldest is from %s", r.QueuedSince())
			}
		},
	})
}

func TestAnIncreaseWaitsOnlyWhereItWouldBringTooMany(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*rig)
		want int
	}{
		"the capacity lags":              {func(r *rig) { r.read(3, "rdd") }, 0},
		"the capacity has dropped":       {func(r *rig) { r.read(1, "rdd") }, 2},
		"the victims are gone":           {func(r *rig) { r.read(3, "r") }, 0},
		"their places have stayed":       {func(r *rig) { r.read(3, "r").wait(size.LagTime+time.Second).read(3, "r") }, 2},
		"the delete hangs":               {func(r *rig) { r.read(3, "rdd").wait(size.LagTime).read(2, "rd") }, 3},
		"it hangs, with too many spares": {func(r *rig) { r.read(3, "rdd").wait(size.LagTime).read(3, "rdd") }, 0},
		"it hangs, near the maximum":     {func(r *rig) { r.set.Tags["max"] = "2"; r.read(3, "rdd").wait(size.LagTime).read(2, "rd") }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.read(3, "rrr").delete(nil, drained(1), drained(2))
			c.then(r.queueIncrease("a", 1))
			r.sendIncrease(c.want)
		})
	}
}

func TestAQueuedDeleteIsJudgedAgain(t *testing.T) {
	queued := func(r *rig) *rig {
		return r.read(3, "rrs").queueDelete(drained(1)).queueDelete(drained(2)).queueDelete(drained(2)).want("1/1 RDD")
	}
	run(t, map[string]func(*rig){
		"merged and accepted": func(r *rig) {
			r.answer(queued(r).read(3, "rrs").sendDeletes(2), nil)
			r.want("1/1 RDD").read(1, "rdd").want("1/1 RDD").sendDeletes(0)
		},
		"throttled": func(r *rig) {
			r.answer(queued(r).read(3, "rrs").sendDeletes(2), throttled())
			r.read(3, "rrs").want("1/1 RDD").sendDeletes(2)
		},
		"rejected": func(r *rig) {
			r.answer(queued(r).read(3, "rrs").sendDeletes(2), rejected())
			r.answer(r.want("1/1 RDD").read(3, "rrs").sendDeletes(1), rejected())
			r.want("2/2 RRD").wantFacts(size.QueuedDeleteDropped)
			r.answer(r.read(3, "rrs").sendDeletes(1), nil)
			r.want("2/2 RRD").wantFacts(size.DeleteAccepted)
		},
		"a crash after it landed": func(r *rig) {
			queued(r).read(3, "rrs").sendDeletes(2)
			r.read(1, "rd").want("1/1 RD").sendDeletes(0)
		},
		"a Node is back at work": func(r *rig) {
			queued(r).read(3, "rrr").sendDeletes(1)
			r.want("2/2 RDR").wantFacts(size.QueuedDeleteDropped)
		},
		"the minimum is in the way by now": func(r *rig) {
			queued(r).set.Tags["min"] = "1"
			r.read(3, "srs").sendDeletes(1)
			r.want("2/2 SRD").wantFacts(size.QueuedDeleteDropped)
		},
		"the minimum allows only the first": func(r *rig) {
			r.read(3, "rrr").queueDelete(drained(1)).queueDelete(drained(2)).set.Tags["min"] = "1"
			r.read(3, "srr").sendDeletes(1)
			r.want("2/2 SDR")
		},
		"one came after the reading began": func(r *rig) {
			last := r.read(3, "rrr").queueDelete(drained(1)).Serial
			if w, _, _ := r.queueDelete(drained(2)).fresh.SendQueuedDeletes(last); len(w.Delete) != 1 {
				r.t.Errorf("sent %v", w.Delete)
			}
		},
		"a VM that the record does not know": func(r *rig) {
			_, err := size.QueueDelete(r.read(1, "r").Snapshot, []api.NodeRef{drained(1)})
			wantError(r.t, err, "not listed yet")
		},
		"its room is not given away before it is sent": func(r *rig) {
			r.read(10, "rrrrrrrrrr").queueDelete(drained(0)).queueIncrease("a", 1).read(10, "rrrrrrrrrr").sendIncrease(0)
			r.answer(r.sendDeletes(1), nil)
			r.read(9, "drrrrrrrrr").sendIncrease(10)
		},
		"an instance fails meanwhile": func(r *rig) { queued(r).read(3, "rfs").want("2/1 RDD") },
		"another's drop is not credited": func(r *rig) {
			queued(r).read(2, "-rs").want("0/0 DD")
		},
		"after ten minutes, only the drained Node's delete stays": func(r *rig) {
			r.facts = size.ExpireQueued(queued(r).wait(size.QueueTime).Snapshot)
			r.want("2/2 RRD").wantFacts(size.QueuedDeleteDropped)
		},
		"and not that either, in a pause": func(r *rig) {
			r.facts = size.ExpireQueued(queued(r).pause(api.Down, time.Hour, "").wait(size.QueueTime).Snapshot)
			r.want("3/3 RRS").wantFacts(size.QueuedDeleteDropped, size.QueuedDeleteDropped)
		},
		"a Node was at work for a while": func(r *rig) {
			r.facts = size.DropBackAtWork(queued(r).read(3, "rrr").State)
			r.read(3, "rrs").want("2/2 RDS").wantFacts(size.QueuedDeleteDropped)
		},
	})
}

func TestWhenARequestCanDoWithoutTheList(t *testing.T) {
	deleted := func(r *rig) { r.delete(nil, drained(3)) }
	for name, c := range map[string]struct {
		before       func(*rig)
		capacity     int
		etag         string
		grow, shrink bool
	}{
		"nothing has changed":               {func(*rig) {}, 4, "4", true, true},
		"someone has written the set":       {func(*rig) {}, 4, "new", false, false},
		"the capacity is lower":             {func(*rig) {}, 3, "4", false, false},
		"the capacity reads 0":              {func(r *rig) { r.read(0, "") }, 0, "0", false, false},
		"it was misread before":             {func(r *rig) { r.read(1, "rrrr") }, 1, "1", false, false},
		"our increase shows":                {func(r *rig) { r.increase(1, nil); r.set.Busy = true }, 5, "5", true, false},
		"and someone has deleted a VM":      {func(r *rig) { r.increase(1, nil); r.set.Busy = true }, 5, "new", false, false},
		"it has succeeded":                  {func(r *rig) { r.increase(1, nil); r.Increases[0].Outcome.Status = pool.Succeeded }, 5, "5", true, false},
		"it has ended, and may have failed": {func(r *rig) { r.increase(1, nil) }, 5, "5", false, false},
		"the list has grown old":            {func(r *rig) { r.increase(1, nil); r.wait(4 * time.Minute) }, 5, "new", false, false},
		"and someone else's too":            {func(r *rig) { r.increase(1, nil) }, 6, "new", false, false},
		"our increase had no answer":        {func(r *rig) { r.increase(1, lost()) }, 4, "4", false, false},
		"an increase, and a failure":        {func(r *rig) { r.read(4, "rrrf").increase(1, nil) }, 5, "new", false, false},
		"some capacity is waived":           {func(r *rig) { r.read(4, "rrr") }, 4, "4", false, false},
		"our delete shows":                  {deleted, 3, "new", false, true},
		"it shows in the list too":          {func(r *rig) { deleted(r); r.read(3, "rrrd") }, 3, "3", true, true},
		"more than our delete shows":        {deleted, 2, "new", false, false},
		"near the minimum":                  {func(r *rig) { r.set.Tags["min"] = "2"; r.read(4, "rrrs") }, 4, "4", true, false},
	} {
		r := newRig(t).read(4, "rrrr")
		c.before(r)
		set := r.set
		set.Capacity, set.ETag = &c.capacity, c.etag
		grow, shrink := size.MayGrowUnlisted(r.Snapshot, set, false), size.MayShrinkUnlisted(r.Snapshot, set, size.Named(r.State, []api.NodeRef{drained(0)}))
		if grow != c.grow || shrink != c.shrink {
			t.Errorf("%s: an increase %t, and a delete %t", name, grow, shrink)
		}
	}
}

func TestWithoutTheListNoVictimIsTakenOff(t *testing.T) {
	r := newRig(t)
	r.read(3, "rrr").delete(nil, drained(2))
	fresh, _ := size.ObserveSet(r.read(3, "rr").Snapshot, r.Set)
	if _, err := fresh.PlanIncrease(size.NewReceipt("", 1)); !size.MayQueue(err) {
		t.Errorf("got %v", err)
	}
}

func TestAnyChangeInAVictimCallsForTheList(t *testing.T) {
	stored, _ := instances("r")
	for name, change := range map[string]func(*pool.Instance){
		"a new VM": func(i *pool.Instance) { i.UID = "new" }, "failed": func(i *pool.Instance) { i.State = pool.StateFailed },
		"stopped": func(i *pool.Instance) { i.Power = pool.PowerStopped }, "protected": func(i *pool.Instance) { i.Protected = "yes" },
	} {
		read := stored[0]
		if change(&read); size.Unchanged(stored[0], read) || !size.Unchanged(read, read) {
			t.Errorf("%s goes unnoticed", name)
		}
	}
}

func TestWithoutTheListANodeThatIsNotReadyMayBeALostVM(t *testing.T) {
	r := newRig(t)
	r.set.Tags["min"] = "2"
	fresh, _ := size.ObserveSet(r.read(4, "rrrr").Snapshot, r.Set)
	r.Instances[1].Node.Ready = false // as the live census shows
	if _, err := fresh.PlanDelete([]api.NodeRef{drained(0)}); !size.MayQueue(err) {
		t.Errorf("got %v", err)
	}
}
