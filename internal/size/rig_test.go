package size_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/remedy"
	"headcount.dev/headcount/internal/size"
)

const resource = "azure:///subscriptions/s/resourceGroups/rg/providers/Microsoft.Compute/virtualMachineScaleSets/web"

// rig is a State, and the set and the Nodes that its next reading will show.
type rig struct {
	size.Snapshot
	rec      *record.Record
	t        *testing.T
	set      pool.Set
	cluster  []*nodes.Node // besides those of the running instances
	down     bool          // the cluster cannot be read
	outdated bool          // some VMs have an older image than the set
	progress map[int64]pool.Progress
	fresh    size.Fresh
	facts    []size.Fact
}

func newRig(t *testing.T) *rig {
	r := &rig{
		t: t, rec: record.New("rg:web"),
		set: pool.Set{ID: "rg:web", Resource: resource, Tags: map[string]string{"min": "0", "max": "10"}, TagKeys: pool.TagKeys{Min: "min", Max: "max", OptionPrefix: "option_"}},
	}
	r.Snapshot = r.rec.Snapshot(pool.Env{Now: time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC), Policy: pool.Policy{Scaling: true}})
	return r
}

// instances has one letter for each instance ID from 0:
//
//	r running, with a Node   u running, without one   s stopped, with a Node   c creating   d deleting
//	f failed   b failed, but running   p running, with a Node, and protected   - not listed
//	e deallocated, with a Node   w the same, but being started
func instances(letters string) (listed []pool.Instance, cluster []*nodes.Node) {
	for n, letter := range letters {
		i := pool.Instance{Name: strconv.Itoa(n), UID: fmt.Sprint("uid", n), ProviderID: providerID(n), Power: pool.PowerOn}
		switch letter {
		case '-':
			continue
		case 's':
			i.Power = pool.PowerStopped
		case 'e', 'w':
			i.Power, i.Deallocated, i.Updating = pool.PowerStopped, true, letter == 'w'
		case 'c':
			i.State, i.Power = pool.StateCreating, pool.PowerNone
		case 'd':
			i.State = pool.StateDeleting
		case 'f':
			i.State, i.Power = pool.StateFailed, pool.PowerNone
		case 'b':
			i.State = pool.StateFailed
		case 'p':
			i.Protected = "by its owner"
		}
		if listed = append(listed, i); strings.ContainsRune("rspew", letter) {
			cluster = append(cluster, &nodes.Node{Name: fmt.Sprint("node", n), ProviderID: i.ProviderID, Ready: letter == 'r' || letter == 'p'})
		}
	}
	return listed, cluster
}

func providerID(n int) string { return fmt.Sprint(resource, "/virtualMachines/", n) }

// read takes in a reading whose ETag follows the capacity. A negative capacity is none.
func (r *rig) read(capacity int, letters string) *rig {
	r.reopen()
	set := r.set
	if set.ETag = fmt.Sprint(r.set.ETag, capacity); capacity >= 0 {
		set.Capacity = &capacity
	}
	if r.outdated {
		set.ImageVersion = cmp.Or(set.ImageVersion, "2")
	}
	listed, cluster := instances(letters)
	var facts []size.Fact
	r.fresh, facts = size.Observe(r.Snapshot, pool.Reading{Set: set, Progress: r.progress, Listing: pool.Listing{Instances: listed, Outdated: r.outdated}})
	r.facts, r.progress = append(r.facts, facts...), nil
	snapshot := nodes.Snapshot{Index: nodes.NewIndex(slices.Concat(cluster, r.cluster)), Live: true}
	if r.down {
		snapshot = nodes.Snapshot{}
	}
	if r.Nodes.Link(r.Env, &r.Inventory, snapshot); !r.Nodes.Unread {
		size.MarkNeverJoined(r.State)
		size.TimeArrivals(r.Snapshot)
		r.Nodes.CheckNodes(r.Env, size.ForNodes(r.Snapshot), snapshot.Index)
	}
	return r
}

// reopen passes the state through its stored form, so that every test also shows that it loses nothing.
func (r *rig) reopen() {
	data, err := json.Marshal(r.rec)
	r.must(err)
	*r.rec = record.Record{}
	r.must(json.Unmarshal(data, r.rec))
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) adopt(plan size.Plan, err error) *size.Write {
	r.t.Helper()
	r.must(err)
	w, facts := r.fresh.Adopt(plan)
	if r.facts = append(r.facts, facts...); plan.Writes() != (w != nil) {
		r.t.Fatalf("the plan %+v gave the write %+v", plan, w)
	}
	return w
}

// remedy returns the write that a remedy makes now, by the last reading.
func (r *rig) remedy(one remedy.Remedy) (w *size.Write) {
	r.t.Helper()
	for _, try := range (remedy.List{one}).Claim(r.Env, r.rec) {
		var err error
		w, err = try.Request.Decide(record.Fresh{Fresh: r.fresh, Record: r.rec})
		r.must(err)
	}
	return w
}

func (r *rig) answer(w *size.Write, err error) *size.Write {
	r.facts = append(r.facts, size.Answer(r.Snapshot, *w, pool.Acceptance{Token: "token", ETag: fmt.Sprint(r.set.ETag, w.Capacity)}, err)...)
	return w
}

func (r *rig) increase(delta int, answer error) *size.Write {
	r.t.Helper()
	return r.answer(r.adopt(r.fresh.PlanIncrease(size.NewReceipt(fmt.Sprint("key", r.Serial), delta))), answer)
}

func (r *rig) delete(answer error, refs ...api.NodeRef) *size.Write {
	r.t.Helper()
	return r.answer(r.adopt(r.fresh.PlanDelete(refs)), answer)
}

// ended makes the next reading show how a write's operation ended.
func (r *rig) ended(w *size.Write, status pool.Status) *rig {
	r.progress = map[int64]pool.Progress{w.Operation(): {Status: status}}
	if status == pool.Aborted {
		r.progress[w.Operation()] = pool.Progress{Status: status, Failure: pool.NewFailure("AllocationFailed", "")}
	}
	return r
}

func (r *rig) wait(d time.Duration) *rig {
	r.Now = r.Now.Add(d)
	return r
}

func (r *rig) bounds() pool.Bounds {
	bounds, err := r.Scalable()
	r.must(err)
	return bounds
}

func drained(n int) api.NodeRef { return api.NodeRef{ProviderID: providerID(n)} }

func undrained(n int) api.NodeRef {
	return api.NodeRef{ProviderID: providerID(n), Annotations: map[string]string{api.FakeNodeAnnotation: ""}}
}

// want checks "target/expected", and then the first letter of each phase: lower case for a
// placeholder, and with ! for a creation error.
func (r *rig) want(want string) *rig {
	r.t.Helper()
	got := fmt.Sprintf("%d/%d ", r.Target(), r.Expected())
	for _, i := range size.Describe(r.Snapshot) {
		letter := string(i.Phase[:1])
		if i.Placeholder {
			letter = strings.ToLower(letter)
		}
		if got += letter; size.CreationFailed(i) {
			got += "!"
		}
	}
	if got = strings.TrimSpace(got); got != want {
		r.t.Errorf("got %s, want %s", got, want)
	}
	return r
}

func (r *rig) wantFacts(kinds ...size.FactKind) {
	r.t.Helper()
	if !slices.EqualFunc(r.facts, kinds, func(f size.Fact, kind size.FactKind) bool { return f.Kind == kind }) {
		r.t.Errorf("got the facts %+v, want the kinds %v", r.facts, kinds)
	}
}

// wantError checks that err has the words, or is nil if there are none.
func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if (err == nil) != (words == "") || !strings.Contains(fmt.Sprint(err), words) {
		t.Errorf("got the error %v, want %q", err, words)
	}
}

// run runs each story on a rig of its own.
func run(t *testing.T, stories map[string]func(*rig)) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) { story(newRig(t)) })
	}
}
