package externalgrpc_test

import (
	"testing"

	"headcount.dev/headcount/simulator/sim"
)

func TestTheAutoscalersIncreasesMayBeGathered(t *testing.T) {
	r := newRig(t, sim.Counted)
	r.create(sim.Change{Set: web}, 1)
	r.pass(0)
	must(t, r.increase(web, 1))
	equal(t, "the preference", r.link.lastIncrease.Load().Gather, true)
}
