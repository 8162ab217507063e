package sandbox_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/settings"
	"headcount.dev/headcount/simulator/sim"
)

// HEADCOUNT_TEST_SEEDS sets how many stories run, and HEADCOUNT_TEST_SEED the first.
func TestOrderDoesNotMatterToTheRoster(t *testing.T) {
	first, _ := strconv.ParseUint(os.Getenv("HEADCOUNT_TEST_SEED"), 10, 64)
	seeds, err := strconv.ParseUint(os.Getenv("HEADCOUNT_TEST_SEEDS"), 10, 64)
	if err != nil {
		seeds = 40
	}
	for seed := first; seed < first+seeds && !t.Failed(); seed++ {
		s := &rosterStory{
			rosterRig: newRosterRig(t, settings.Rules{}), random: rand.New(rand.NewPCG(seed, 2)),
			token: "first", edits: map[string]int{}, recorded: map[string]int{},
		}
		if s.play(); t.Failed() {
			t.Logf("seed %d:\n%s", seed, strings.Join(s.told, "\n"))
		}
	}
}

// rosterStory is one seed's Node changes, and an agent and two app instances that suffer all that they can.
type rosterStory struct {
	*rosterRig
	random    *rand.Rand
	told      []string
	instances [2]*handlers.Reconciler

	pending []events.Change // the agent has yet to deliver these
	sent    []events.Change
	token   string
	lost    bool // a change is lost, and the agent does not know

	edits    map[string]int // by Node, how often it has changed
	recorded map[string]int // the most edits that a record has shown

	hazardIn int // calls until the hazard
	hazard   func()
}

type storyCrash struct{}

func (s *rosterStory) play() {
	s.instances = [2]*handlers.Reconciler{s.Reconciler, s.startInstance()}
	s.afterPut = s.checkNoStepBack
	s.afterCall = func() {
		if s.hazardIn--; s.hazardIn == 0 {
			s.hazard()
		}
	}
	for range 3 {
		for range 10 {
			s.hazardIn, s.hazard = 1+s.random.IntN(6), s.overlap
			if s.random.IntN(3) == 0 {
				s.hazard = func() { panic(storyCrash{}) }
			}
			s.survive(s.step)
		}
		s.hazardIn = 0
		s.checkRepair()
	}
}

func (s *rosterStory) survive(step func()) {
	defer func() {
		if cause := recover(); cause == (storyCrash{}) {
			s.tell("crash")
			s.Queue.Lose()
			s.instances[s.random.IntN(2)] = s.startInstance()
		} else if cause != nil {
			panic(cause)
		}
	}()
	step()
}

func (s *rosterStory) overlap() {
	s.tell("meanwhile:")
	for range 3 {
		s.step()
	}
	s.tell("and then:")
}

func (s *rosterStory) step() {
	ctx := s.t.Context()
	s.Reconciler = s.instances[s.random.IntN(2)]
	s.Clock.Sleep(time.Second)
	s.changeNode()
	switch n := s.random.IntN(12); n {
	case 0, 1:
		s.tell("sweep")
		s.must(fault.Ignore(s.Sweep(ctx), fault.Conflict)) // a Node may change under a write
	case 2, 3:
		change := sim.Change{Do: sim.SetTags, Set: string(uniformPool), Tags: map[string]string{optionTag + unneededTime: fmt.Sprint(1+s.random.IntN(2), "m")}}
		if n == 3 {
			change = sim.Change{Do: []sim.Action{sim.Stop, sim.Start}[s.random.IntN(2)], Set: string(uniformPool), Instance: s.vms(uniformPool)[0].ID}
		}
		s.tell("Azure: %s %v %v", change.Do, change.Tags, s.Azure.Apply(change))
		s.must(s.Tell(ctx, events.Change{Kind: events.Pool, Pool: uniformPool}))
	case 4:
		s.tell("the agent restarts")
		s.pending, s.token = nil, fmt.Sprint(len(s.told))
	case 5:
		if s.random.IntN(4) == 0 {
			s.tell("changes vanish")
			s.pending, s.lost = nil, true
		}
	default:
		s.deliver(s.random.IntN(len(s.pending)) + 1)
	}
}

// changeNode writes the count of a Node's edits into its providerID as extra slashes, which a link repeats.
func (s *rosterStory) changeNode() {
	vm := s.vms([]pool.ID{uniformPool, flexiblePool}[s.random.IntN(2)])[s.random.IntN(4)/3]
	name := []string{vm.NodeName, vm.NodeName, vm.NodeName, vm.NodeName, "twin-" + vm.NodeName, vm.NodeName + ".lan"}[s.random.IntN(6)]
	s.edits[name]++
	node, exists := s.Cluster.Get(name)
	if exists && s.random.IntN(4) == 0 {
		s.tell("Node %s is deleted", name)
		s.Cluster.Remove(name)
		s.pending = append(s.pending, events.Change{Kind: events.Node, Name: name, ProviderID: node.ProviderID, Pool: node.Pool(), What: events.Deleted})
		return
	}
	what := []events.What{events.Readiness, events.Edited}[s.random.IntN(2)]
	s.pending = append(s.pending, s.edit(name, what, func(node *nodes.Node) {
		node.ProviderID = vm.ProviderID + strings.Repeat("/", s.edits[name])
		switch {
		case strings.HasSuffix(name, ".lan"):
			node.ProviderID = "other://" + name
		case !exists && s.random.IntN(3) == 0:
			node.ProviderID = ""
		}
		switch {
		case !exists:
			node.Created = s.Clock.Now()
		case what == events.Readiness:
			node.Ready = !node.Ready
		case s.random.IntN(2) == 0:
			node.Annotations[nodes.PhaseAnnotation] = nodes.Annotation{Value: "theirs"}
		default:
			clear(node.Annotations)
		}
		s.tell("Node %s, edit %d: ready %t, %v", name, s.edits[name], node.Ready, node.Annotations)
	}))
}

// deliver sends some of the changes that wait, in any order, with a repeat. A heartbeat follows the last of them.
func (s *rosterStory) deliver(count int) {
	s.random.Shuffle(len(s.pending), func(a, b int) { s.pending[a], s.pending[b] = s.pending[b], s.pending[a] })
	batch := slices.Clone(s.pending[:count])
	s.pending, s.sent = s.pending[count:], append(s.sent, batch...)
	if len(s.sent) > 0 {
		batch = append(batch, s.sent[s.random.IntN(len(s.sent))])
	}
	s.tell("the agent delivers %d changes, and has %d left", count, len(s.pending))
	unanswered := batch
	defer func() { s.pending = append(s.pending, unanswered...) }()
	s.must(s.Tell(s.t.Context(), batch...))
	if unanswered = nil; len(s.pending) == 0 {
		s.must(s.Heartbeat(s.t.Context(), s.token))
	}
}

func (s *rosterStory) checkNoStepBack(key string) {
	id, isRecord := strings.CutPrefix(key, "pools/")
	if !isRecord {
		return
	}
	for _, instance := range s.record(pool.ID(id)).State.Instances {
		link := instance.Node
		if link.ProviderID == "" {
			continue
		}
		edits := len(link.ProviderID) - len(strings.TrimRight(link.ProviderID, "/"))
		if edits < s.recorded[link.Name] {
			s.t.Errorf("the record goes back from edit %d of Node %s to edit %d", s.recorded[link.Name], link.Name, edits)
		}
		s.recorded[link.Name] = edits
	}
}

// checkRepair ends the trouble in one of the three ways that promise 5 covers. One sweep must then leave nothing to repair.
func (s *rosterStory) checkRepair() {
	ctx := s.t.Context()
	switch {
	case s.lost:
		s.tell("the full refresh comes")
		s.deliver(len(s.pending))
		s.waitHeard(s.config.FullRefresh, s.token)
		s.lost = false
	case s.random.IntN(3) == 0:
		s.tell("the agent falls silent")
		s.Clock.Sleep(2 * time.Minute)
	default:
		s.Clock.Sleep(pace.LeaseTime)
		s.deliver(len(s.pending))
	}
	s.must(s.Sweep(ctx))
	if drift := s.drift(); len(drift) > 0 {
		s.t.Errorf("a whole list finds more to repair:\n%s", strings.Join(drift, "\n"))
	}
}

func (s *rosterStory) tell(format string, args ...any) {
	s.told = append(s.told, s.Clock.Now().Format("15:04:05 ")+fmt.Sprintf(format, args...))
}
