package handlers_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"headcount.dev/headcount/handlers"
	"headcount.dev/headcount/handlers/jobs"
	"headcount.dev/headcount/internal/ledger"
)

type fullDisk struct{ ledger.Store }

func (fullDisk) Put(context.Context, string, []byte, string) (string, error) {
	return "", errors.New("no space left on device")
}

// No record changes while writes fail, so a caller that holds an ETag would otherwise never hear.
func TestFailingWritesChangeTheETag(t *testing.T) {
	ctx, f := t.Context(), newFarm(t)
	reconciler, sound := f.reconciler(jobs.Config{Config: handlers.Config{Scaling: true}}), f.Store
	sweep := func(etag string) (string, string) {
		f.Sleep(time.Minute)
		_ = reconciler.Sweep(ctx) // its failures show in the overview
		overview, err := reconciler.Pools(ctx, etag)
		must(t, err)
		if overview.Pools == nil {
			return overview.ETag, "unchanged"
		}
		return overview.ETag, fmt.Sprint(overview.Pools[0].Scalable, overview.Pools[0].Warnings, overview.Notices)
	}
	etag, before := sweep("")

	f.Store = fullDisk{sound}
	etag, shown := sweep(etag)
	if strings.Count(shown, "no space left") != 2 || !strings.HasPrefix(shown, "true") {
		t.Errorf("want a pool that is still offered, a warning and a notice, but got %s", shown)
	}
	for range 10 {
		if _, shown := sweep(etag); shown != "unchanged" {
			t.Errorf("while it lasts: %s", shown)
		}
	}

	f.Store = sound
	if _, shown := sweep(etag); shown != before {
		t.Errorf("when it is over: %s", shown)
	}
}
