package bench

import (
	"fmt"
	"testing"
	"time"

	"headcount.dev/headcount/events"
	"headcount.dev/headcount/simulator/sandbox"
	"headcount.dev/headcount/simulator/sim"
)

// resizeFromOutside changes the first pool's capacity as another program would, and delivers Azure's events.
func resizeFromOutside(t *testing.T, box *sandbox.Sandbox, capacity int) {
	must(t, box.Azure.Apply(sim.Change{Do: sim.Resize, Set: string(firstPool), Capacity: &capacity, Instant: true}))
	for _, event := range box.Azure.TakeEvents() {
		triggers, err := events.Parse(event)
		must(t, err)
		_, err = box.Handle(t.Context(), triggers)
		must(t, err)
	}
}

// The read budget has room for only one list of such a set every two minutes.
func TestOutsideChangesToALargeSet(t *testing.T) {
	const size = 900
	box := started(t, sandbox.Options{}, 1, size)
	must(t, box.Wait(t.Context(), 5*time.Minute))
	var waits []time.Duration
	met := true
	for capacity := size + 1; capacity <= size+4; capacity++ {
		must(t, box.Wait(t.Context(), time.Second))
		resizeFromOutside(t, box, capacity)
		var waited time.Duration
		for ; viewOf(t, box).TargetSize != capacity && waited < 2*time.Minute; waited += time.Second {
			must(t, box.Wait(t.Context(), time.Second))
		}
		waits, met = append(waits, waited), met && waited <= 15*time.Second
	}
	must(t, box.Wait(t.Context(), 3*time.Minute))
	listed, throttled := len(viewOf(t, box).Instances), box.Azure.Counts().Throttled
	row(fmt.Sprintf("Four outside changes in a row to a set of %d", size), counted(t, met && listed == size+4 && throttled == 0),
		"the size shows after %v; %d instances in the end, %d replies of 429", waits, listed, throttled)
}

func TestAStreamOfOutsideChangesUsesHalfOfEachBucket(t *testing.T) {
	const size, seconds = 150, 250 // each list has two pages
	box := started(t, sandbox.Options{}, 1, size)
	for n := range seconds {
		resizeFromOutside(t, box, size+1+n%40)
		must(t, box.Wait(t.Context(), time.Second))
	}
	resizeFromOutside(t, box, size+45)
	must(t, box.Wait(t.Context(), 15*time.Second))
	if got := viewOf(t, box).TargetSize; got != size+45 {
		t.Errorf("15 s after the last change the size is %d, want %d", got, size+45)
	}
	// Each sweep may also check its group's list with one read of the set.
	const budget, sweeps = 15 + (seconds+15)/12, seconds / 60
	calls := box.Azure.Counts().ByKind
	if gets, pages := calls[sim.CallGetSet], calls[sim.CallListVMs]; gets > budget+sweeps || pages > budget || pages < budget*2/3 {
		t.Errorf("%d reads of the set and %d pages, on a budget of %d each", gets, pages, budget)
	}
}
