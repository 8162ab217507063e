package sandbox_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"headcount.dev/headcount/simulator/sim"
)

const (
	readsAtOnce = 15
	readEvery   = 12 * time.Second
	// oneReading is the pages of the largest set that a story makes.
	oneReading = 3
)

// budget meters the background reads of the set, as Azure sees them: it has one bucket for the set
// itself, and another for the pages of its list.
type budget struct {
	gets, pages bucket
	sweeping    bool // the group was just listed, so the set itself may be read to confirm a change
}

type bucket struct {
	paidUntil time.Time // each read is paid off by readEvery of waiting
	excused   int       // reads that the documented exceptions still allow
}

type requestKey struct{}

// asRequest marks the calls of a scaling request, which pass the budget by.
func (w *world) asRequest(delta int) context.Context {
	w.written = nil
	return context.WithValue(w.t.Context(), requestKey{}, delta)
}

func inBackground(request *http.Request) bool {
	return request.Context().Value(requestKey{}) == nil
}

// meter is called for each GET.
func (w *world) meter(request *http.Request, response *http.Response) {
	resource := path.Base(request.URL.Path)
	switch {
	case strings.Contains(request.URL.Path, "/operations/"):
		// A failed operation gets its read, and a superseded delete is sent again after one.
		if status := statusOf(response); status == sim.Failed || status == "Canceled" {
			w.gets.excused++
			w.pages.excused += oneReading
		}
	case resource == "virtualMachineScaleSets":
		w.sweeping = true
	case !inBackground(request):
	case w.async && w.anyQueued(): // sending a queued request is no background work
	case resource == poolID.Name() && w.sweeping:
		w.sweeping = false
	case resource == poolID.Name():
		w.charge(&w.gets, "reads of the set")
	case !strings.Contains(request.URL.Path, "/virtualMachineScaleSets/") && request.URL.Query().Has("$skiptoken"):
		// A Flexible set is listed through its group, at the subscription's cost, so its list counts as one page.
	case resource == "virtualMachines":
		w.sweeping = false
		w.charge(&w.pages, "pages")
	}
}

func (w *world) charge(b *bucket, what string) {
	now := w.Clock.Now()
	if b.paidUntil.Before(now) {
		b.paidUntil = now
	}
	// The ledger rounds its waits to the millisecond.
	switch owed := b.paidUntil.Sub(now) - time.Millisecond; {
	case owed <= (readsAtOnce-1)*readEvery:
		if b.paidUntil = b.paidUntil.Add(readEvery); owed > (readsAtOnce-2)*readEvery {
			w.met["last read of the budget"]++
		}
	case b.excused > 0:
		b.excused--
	default:
		w.fail("promise 7: background %s passed %d at once and one per %s", what, readsAtOnce, readEvery)
	}
}

func statusOf(response *http.Response) string {
	if response == nil {
		return ""
	}
	data, _ := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(data))
	var operation struct{ Status string }
	_ = json.Unmarshal(data, &operation) // a garbled reply has no status
	return operation.Status
}

// storm asks for far more reads than the budget has, which few stories do by chance.
func (w *world) storm() {
	w.note("a storm of events")
	w.gets.excused, w.pages.excused = 0, 0
	for range 20 {
		_ = w.Tell(w.t.Context(), w.poolChange())
		_ = w.Wait(w.t.Context(), time.Second)
	}
}
