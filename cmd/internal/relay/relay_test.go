package relay_test

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"headcount.dev/headcount/cmd/internal/relay"
	"headcount.dev/headcount/events"
)

func TestHoursOfDowntimeCostBoundedMemoryAndLoseNothingWithinIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const extra = 7
		up := time.Now().Add(3 * time.Hour)
		delivered, dropped, tries := map[string]int{}, 0, 0
		r := relay.New(func(_ context.Context, batch []events.Change) error {
			if tries++; time.Now().Before(up) {
				return errors.New("down")
			}
			for _, change := range batch {
				delivered[change.Name]++
			}
			return nil
		}, func() { dropped++ }, slog.New(slog.DiscardHandler))
		for range 1000 {
			r.Add(events.Change{Name: "0"})
		}
		for n := range relay.MaxPending + extra {
			r.Add(events.Change{Name: strconv.Itoa(n)})
		}
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Hour+time.Minute)
		defer cancel()
		r.Run(ctx)
		if len(delivered) != relay.MaxPending || delivered["0"] != 1 || dropped != extra || tries > 450 {
			t.Errorf("%d delivered, the repeated one %d times; %d dropped; %d tries", len(delivered), delivered["0"], dropped, tries)
		}
	})
}
