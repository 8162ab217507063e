package history

import (
	"encoding/json"
	"testing"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

// requests are the notes of so many increases: each has its entry, its write and its event.
func requests(id pool.ID, count int) (notes []Note) {
	for n := range count {
		at := time.Date(2026, 1, 5, 0, 0, n, 123456789, time.UTC)
		notes = append(notes,
			Note{At: at, Pool: id, Serial: int64(2 * n), Kind: api.HistorySize, Cause: "increase by 10", Actor: api.ActorAutoscaler, Target: &api.TargetChange{From: 100, To: 110}, Call: Resize},
			Note{At: at, Pool: id, Serial: int64(2*n + 1), Since: at, Call: Resize},
			Note{At: at, Pool: id, CorrelationID: "00000000-0000-0000-0000-000000000000", Operation: "Microsoft.Compute/virtualMachineScaleSets/write"})
	}
	return notes
}

func TestAPageHoldsADayAndANoisyPoolCostsTheOthersNothing(t *testing.T) {
	const quiet, noisy = "mc_shop_prod_westeurope:aks-web-17816125-vmss", "mc_shop_prod_westeurope:aks-gpu-17816125-vmss"
	var page Page
	page.Add(PageRef{}, requests(quiet, 100))
	page.Add(PageRef{}, requests(noisy, 2900))
	if len(page.Notes) != 3*3000 {
		t.Fatalf("it has room for only %d requests", len(page.Notes)/3)
	}
	page.Add(PageRef{}, requests(noisy, 5000))
	encoded, err := json.Marshal(page.Notes)
	kept := seq.Count(page.Notes, func(n Note) bool { return n.Pool == quiet && !n.AfterGap })
	gaps := seq.Count(page.Notes, func(n Note) bool { return n.AfterGap })
	if err != nil || len(encoded) > pageBytes+100 || kept != 3*100 || gaps != 1 || page.Notes[len(page.Notes)-1].At.Minute() != 4999/60%60 {
		t.Errorf("%d bytes, %d notes of the quiet pool, %d gaps, %v", len(encoded), kept, gaps, err)
	}
}

func TestNoOutsideTextGetsIntoACommand(t *testing.T) {
	at := time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
	entries := entriesOf([]Note{
		{At: at, Pool: "$(id):web", Kind: api.HistorySize, Actor: api.ActorOutside, Since: at.Add(-time.Minute)},
		{At: at, Pool: "$(id):web", CorrelationID: "1; id", Operation: "Microsoft.Compute/virtualMachineScaleSets/write"},
	}, "")
	if e := entries[0]; e.Operation == "" || e.Command != "" || e.CorrelationID != "" {
		t.Errorf("got %+v", e)
	}
}
