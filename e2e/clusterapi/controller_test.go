package clusterapi

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
)

// runControllerCases checks what comes of headcount's writes once a controller acts on them.
func runControllerCases(t *testing.T, c *cluster, by controller) {
	installProvider(t, c)
	// A freeze reaches every namespace, so these cases run alone.
	t.Run("increase after an unseen delete", func(t *testing.T) { increaseAfterUnseenDelete(t, newFleet(c.newSpace(t), by, 3)) })
	t.Run("only named Machines go while the MachineSet lags", func(t *testing.T) { deletesWhileSetLags(t, newFleet(c.newSpace(t), by, 6)) })

	run := func(name string, replicas int, test func(*testing.T, *fleet)) {
		t.Run(name, func(t *testing.T) {
			s := c.newSpace(t)
			t.Parallel()
			test(t, newFleet(s, by, replicas))
		})
	}
	run("only named Machines go", 6, onlyNamedMachinesGo)
	run("increase right after a delete", 3, increaseRightAfterDelete)
	run("increases beside a surge Machine", 3, increasesBesideSurge)
	run("increase and decrease during teardown", 4, resizeDuringTeardown)
	run("failed infrastructure", 1, failedInfrastructure)
	run("warns while paused", 2, warnsWhilePaused)
	run("warns while rollouts are paused", 2, warnsWhileRolloutsArePaused)
	run("warns while rolling", 2, warnsWhileRolling)
	run("warns with two MachineSets under OnDelete", 2, warnsUnderOnDelete)
}

func onlyNamedMachinesGo(t *testing.T, f *fleet) {
	var named []string
	for round := range 20 {
		// The controller breaks ties by name, so the rounds take turns with the places.
		names := f.awaitRest()
		a, b, c := names[round%6], names[(round+1)%6], names[(round+3)%6]
		f.journal.note("round", fmt.Sprint(round+1))
		f.delete(a, b)
		f.increase(2)
		f.delete(c)
		named = append(named, a, b, c)
		wantFiveWithout(t, f, named...)
		f.increase(1)
	}
}

// The rounds above meet this moment only by luck: the MachineSet has the lower count, and has not acted on it.
func deletesWhileSetLags(t *testing.T, f *fleet) {
	machines := f.machines()
	a, b, c := machines[3].name, machines[4].name, machines[5].name
	f.freeze()
	f.delete(a, b)
	f.patch("MachineSet", machines[0].set, "spec: {replicas: 4}") // the deployment controller's next step
	f.increase(2)
	f.delete(c)
	f.thaw()
	wantFiveWithout(t, f, a, b, c)
}

func wantFiveWithout(t *testing.T, f *fleet, named ...string) {
	t.Helper()
	left := f.awaitRest()
	must(t, same("deleted Machines", slices.Sorted(slices.Values(named)), f.everDeleted()))
	must(t, same("Machines", 5, len(left)))
	must(t, same("the pool", "target 5, expected 5: Running Running Running Running Running", summary(f.read())))
}

func increasesBesideSurge(t *testing.T, f *fleet) {
	release := f.holdStartup()
	awaitEnd := f.rollOut(surgeByOne)
	for range 3 {
		f.await(f.size()+1, func(machine) bool { return true })
		f.increase(1)
	}
	must(t, same("replicas", 6, f.size()))
	release()
	awaitEnd()
	must(t, same("Machines after the rollout", 6, len(f.awaitRest())))
}

// The MachineSet counts deleting Machines, so the increase brings nothing until they have gone.
func resizeDuringTeardown(t *testing.T, f *fleet) {
	release := f.holdTeardown()
	f.delete(f.names(machine.running)[:2]...)
	f.await(2, func(m machine) bool { return m.deleting })
	f.increase(2)
	f.awaitSeen()
	must(t, same("new Machines", nil, f.names(machine.starting)))
	wantNoShrink(t, f.read(), "New instances must wait")

	f.ask("decrease by 2", func() error {
		_, err := f.headcount.Decrease(t.Context(), f.id, 2, pool.Request{IdempotencyKey: "key"})
		return err
	})
	must(t, same("expectedNodes", 2, f.read().ExpectedNodes))
	release()
	must(t, same("Machines", 2, len(f.awaitRest())))
}

func failedInfrastructure(t *testing.T, f *fleet) {
	const message = "no capacity for Standard_D2s_v5 in zone 2"
	f.holdStartup()
	f.increase(1)
	name := f.await(1, machine.starting)[0]
	f.failVM(name, message)
	f.await(1, func(m machine) bool { return m.failed })
	wantWarning(t, f.read(), message)

	f.headcount.Sleep(5 * time.Minute)
	instance := instanceIn(f.read(), f.madeUpID(name))
	if instance.Phase != api.Failed || instance.Error == nil {
		t.Fatalf("after the grace the Machine is %+v; want a creation error", instance)
	}
	f.ask("delete "+name, func() error { return f.headcount.delete(f.id, fakeNode(f.madeUpID(name))) })
	must(t, same("Machines", 1, len(f.awaitRest())))
	must(t, same("deleted Machines", []string{name}, f.everDeleted()))
}

func increaseRightAfterDelete(t *testing.T, f *fleet) {
	name := f.names(machine.running)[1]
	f.delete(name)
	f.increase(1)
	wantReplaced(t, f, name)
}

func increaseAfterUnseenDelete(t *testing.T, f *fleet) {
	name := f.names(machine.running)[1]
	f.freeze()
	f.delete(name)
	f.increase(1)
	f.thaw()
	wantReplaced(t, f, name)
}

func wantReplaced(t *testing.T, f *fleet, name string) {
	t.Helper()
	f.awaitRest()
	must(t, same("the pool", "target 3, expected 3: Running Running Running", summary(f.read())))
	must(t, same("deleted Machines", []string{name}, f.everDeleted()))
}

func warnsWhilePaused(t *testing.T, f *fleet) {
	must(t, same("warnings at rest", nil, f.read().Warnings))
	f.pause()
	wantNoShrink(t, f.read(), "paused")
}

func warnsWhileRolloutsArePaused(t *testing.T, f *fleet) {
	f.patch("MachineDeployment", "web", "spec: {paused: true}")
	f.awaitSeen()
	wantNoShrink(t, f.read(), "paused")
}

func warnsWhileRolling(t *testing.T, f *fleet) {
	release := f.holdStartup()
	awaitEnd := f.rollOut(surgeByOne)
	f.await(1, machine.starting)
	wantNoShrink(t, f.read(), "rolling out")

	release()
	awaitEnd()
	f.awaitRest()
	must(t, same("warnings after the rollout", nil, f.read().Warnings))
}

// Under OnDelete the new MachineSet gets Machines only as old ones are deleted or the pool grows.
func warnsUnderOnDelete(t *testing.T, f *fleet) {
	old := f.machines()[0]
	f.rollOut(onDelete)
	f.remove("Machine", old.name)
	f.await(1, func(m machine) bool { return m.set != old.set && m.running() })
	f.awaitRest()
	wantNoShrink(t, f.read(), "OnDelete")
}

// wantNoShrink demands that the autoscaler's minimum lets it drain nothing, and that the pool says why.
func wantNoShrink(t *testing.T, view api.Pool, why string) {
	t.Helper()
	wantWarning(t, view, why)
	must(t, same("the autoscaler's minimum", view.ExpectedNodes, view.ScaleDownFloor))
}

func wantWarning(t *testing.T, view api.Pool, pattern string) {
	t.Helper()
	if !slices.ContainsFunc(view.Warnings, regexp.MustCompile(pattern).MatchString) {
		t.Errorf("the warnings are %q; want one that matches %q", view.Warnings, pattern)
	}
}

func instanceIn(view api.Pool, providerID string) api.Instance {
	for _, instance := range view.Instances {
		if instance.ProviderID == providerID {
			return instance
		}
	}
	return api.Instance{}
}
