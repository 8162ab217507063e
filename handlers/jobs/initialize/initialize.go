// Package initialize is the job that initializes the Nodes which have the uninitialized taint, as a cloud provider would.
package initialize

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/nodewriter"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/nodes"
	"headcount.dev/headcount/internal/pace"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/reason"
	"headcount.dev/headcount/internal/record"
	"headcount.dev/headcount/internal/work"
)

const (
	// stuckTime is how long a Node may keep the uninitialized taint before it is reported.
	stuckTime = 5 * time.Minute
	// maxInitializeWait caps a Node's back-off, so that each sweep tries it again.
	maxInitializeWait = 30 * time.Second
	// identifyTime keeps a call that hangs from holding up the sweep for good.
	identifyTime = 20 * time.Second
)

// Job initializes Nodes. If it is not Enabled, it only reports those that nothing else initializes.
type Job struct {
	Enabled bool
	VMs     interface {
		Identify(ctx context.Context, providerID string) (nodes.Identity, error)
	}
	Cluster interface {
		Initialize(ctx context.Context, node *nodes.Node, identity nodes.Identity) error
	}
	Workers int
	Log     *slog.Logger
}

type state struct {
	// Failures are by the Node's UID. They keep a stream of events from becoming a stream of calls to Azure.
	Failures map[string]failure `json:"setbacks,omitempty"`
}

// failure says why a Node was not initialized, and when to try again.
type failure struct {
	Wait pool.Timer `json:"wait"`
	Why  string     `json:"why"`
}

// Info implements handlers.Job.
func (j Job) Info() handlers.JobInfo {
	return handlers.JobInfo{Name: "initialize", StartedBy: func(t events.Trigger, inScope bool) bool {
		return j.Enabled && t.Kind == events.Node && (t.Instance == "" || inScope)
	}}
}

// Run implements handlers.Job. If no Node has the taint, it makes no call of its own.
func (j Job) Run(ctx context.Context, run *handlers.JobRun) (result handlers.JobResult, _ error) {
	var last state
	run.LoadState(&last)
	snapshot, err := run.Nodes(ctx)
	if err != nil {
		return result, err
	}
	now := run.Env().Now
	tainted := slices.SortedFunc(slices.Values(snapshot.Index(nodes.Uninitialized)), func(a, b *nodes.Node) int { return strings.Compare(a.Name, b.Name) })
	waiting := func(node *nodes.Node) bool { return last.Failures[node.UID].Wait.Left(now) > 0 }
	var failed map[string]error
	if due := slices.DeleteFunc(slices.Clone(tainted), waiting); j.Enabled && len(due) > 0 {
		if failed, err = j.initializeAll(ctx, run, due); err != nil {
			return result, err
		}
	}
	next := state{Failures: map[string]failure{}}
	for _, node := range tainted {
		f, young := last.Failures[node.UID], now.Sub(node.Created) < stuckTime
		switch err := failed[node.UID]; {
		case !j.Enabled:
			f.Why = "nothing has initialized it, and HEADCOUNT_INITIALIZE_NODES is off"
		case err != nil:
			j.Log.LogAttrs(ctx, slog.LevelWarn, "not initialized", slog.String("node", node.Name), slog.String("error", err.Error()))
			f = failure{Wait: pool.StartTimer(now, min(pace.Backoff(f.Wait, now).For, maxInitializeWait)), Why: lastingCause(err)}
			fallthrough
		case waiting(node):
			next.Failures[node.UID], result.Again = f, result.Again || young
		default:
			continue
		}
		if !young {
			result.Notices = append(result.Notices, api.Notice{Kind: "Node", Name: node.Name, Reason: reason.NodeUninitialized, Topic: "taint", Message: "The Node still has the uninitialized taint: " + f.Why})
		}
	}
	result.State = next
	return result, nil
}

// lastingCause returns the cause to show in the Node's notice. The text of a temporary fault changes from try to try, so a fixed
// sentence takes its place and the notice stays the same.
func lastingCause(err error) string {
	if fault.Is(err, fault.Refused) || fault.Is(err, fault.Disabled) {
		return err.Error()
	}
	return "looking up its instance or writing to it keeps failing; the log says how"
}

// initializeAll tries to initialize each of the Nodes. It returns each Node's error by UID, which is nil after a success.
func (j Job) initializeAll(ctx context.Context, run *handlers.JobRun, tainted []*nodes.Node) (map[string]error, error) {
	records, err := recordsFor(ctx, run, tainted)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex // It guards these two maps, and each record's Retry-After.
	failed, served := map[string]error{}, map[pool.ID]bool{}
	_ = work.Each(j.Workers, tainted, func(node *nodes.Node) error {
		mu.Lock()
		owner, providerID, err := instanceOf(node, records)
		if err == nil {
			err = owner.Throttle.Lookup.Err(run.Env().Now)
		}
		mu.Unlock()
		var lookUpErr error
		if err == nil {
			readCtx, cancel := context.WithTimeout(ctx, identifyTime)
			defer cancel()
			var identity nodes.Identity
			if identity, lookUpErr = j.VMs.Identify(readCtx, providerID); lookUpErr == nil {
				err = j.initialize(ctx, run, node, owner.State.ID, identity)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		if lookUpErr != nil {
			err = errors.Join(fmt.Errorf("looking up its instance: %w", lookUpErr), keepRetryAfter(ctx, run, owner, lookUpErr))
		}
		if failed[node.UID] = err; err == nil {
			served[owner.State.ID] = true
		}
		return nil
	})
	return failed, run.NodesChanged(ctx, slices.Sorted(maps.Keys(served)))
}

// recordsFor returns the pools' records. If a tainted Node matches no stored instance, it first rereads the pools that the Node
// could belong to, because the VM may be newer than their last list.
func recordsFor(ctx context.Context, run *handlers.JobRun, tainted []*nodes.Node) ([]*record.Record, error) {
	records, err := run.Records(ctx)
	if err != nil {
		return nil, err
	}
	unmatched := slices.DeleteFunc(slices.Clone(tainted), func(node *nodes.Node) bool {
		return slices.ContainsFunc(records, func(rec *record.Record) bool { return len(nodes.Candidates(&rec.State.Inventory, node)) > 0 })
	})
	for n, rec := range records {
		if !slices.ContainsFunc(unmatched, func(node *nodes.Node) bool { return nodes.MayContain(&rec.State.Inventory, node) }) {
			continue
		}
		if records[n], err = run.Reread(ctx, rec.State.ID); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// instanceOf finds the one instance that an uninitialized Node can be.
func instanceOf(node *nodes.Node, records []*record.Record) (owner *record.Record, providerID string, err error) {
	var matches []string
	for _, rec := range records {
		for _, instance := range nodes.Candidates(&rec.State.Inventory, node) {
			// One machine can be listed twice: as a Flexible set's VM, and as a Machine.
			if !slices.ContainsFunc(matches, func(id string) bool { return pool.KeyOf(id) == pool.KeyOf(instance.ProviderID) }) {
				owner, matches = rec, append(matches, instance.ProviderID)
			}
		}
	}
	switch {
	case len(matches) == 0:
		return nil, "", fault.New(fault.Refused, "no pool lists an instance with its providerID or name")
	case len(matches) > 1:
		return nil, "", fault.New(fault.Refused, "its name fits more than one instance: %s", strings.Join(matches, ", "))
	}
	return owner, matches[0], nil
}

func (j Job) initialize(ctx context.Context, run *handlers.JobRun, node *nodes.Node, id pool.ID, identity nodes.Identity) error {
	identity, err := identity.For(node)
	if err != nil {
		return err
	}
	change := handlers.Change{Action: nodewriter.Initialize, Node: node.Name, Pool: id, Set: map[string]string{
		"providerID": identity.ProviderID, "instanceType": identity.Size, "region": identity.Region, "zone": identity.Zone,
		"addresses": strings.Trim(fmt.Sprint(identity.IPs), "[]"),
	}}
	return run.Write(ctx, change, func() error { return j.Cluster.Initialize(ctx, node, identity) })
}

// keepRetryAfter stores the Retry-After of a throttled call, for this run's other Nodes and for later passes.
func keepRetryAfter(ctx context.Context, run *handlers.JobRun, rec *record.Record, cause error) error {
	if !fault.Is(cause, fault.Throttled) {
		return nil
	}
	rec.Throttle.Lookup.Obey(run.Env().Now, cause)
	return run.UpdateRecord(ctx, rec.State.ID, func(rec *record.Record, env pool.Env) { rec.Throttle.Lookup.Obey(env.Now, cause) })
}
