package appclient

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/delta"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
)

// Pools returns the whole ledger. If etag is still current, the result has that ETag and nothing else.
// The app sends only the pools that have changed since this client's last call.
func (c *Client) Pools(ctx context.Context, etag string) (api.Overview, error) {
	known, _ := c.known.Load().(delta.Known)
	header := map[string]string{"If-None-Match": etag, delta.Header: known.Header()}
	var changes delta.Overview
	got, err := c.do(ctx, call{path: "pools?" + delta.Query + "=true", key: c.options.Key, header: header}, &changes)
	switch {
	case err != nil:
		return api.Overview{}, err
	case got.status == http.StatusNotModified:
		return api.Overview{ETag: etag}, nil
	}
	overview, known, whole := known.Complete(changes)
	c.known.Store(known)
	if !whole {
		return api.Overview{}, notHeadcount() // A partial list would look like a ledger with fewer pools.
	}
	overview.ETag = got.header.Get("ETag")
	return overview, nil
}

// Pool returns one pool.
func (c *Client) Pool(ctx context.Context, id pool.ID) (api.Pool, error) {
	return c.view(ctx, id, call{key: c.options.Key})
}

// Send posts the changes as one batch of CloudEvents, which must be within the route's limits.
// With no error, the work that they ask for is done or durably queued.
func (c *Client) Send(ctx context.Context, changes []events.Change) error {
	if len(changes) == 0 {
		return nil
	}
	now := time.Now()
	batch := make([]event.Event, len(changes))
	for n, change := range changes {
		// Even a repeated change gets a new ID, because a Node can change in the same way twice.
		batch[n] = change.Event(rand.Text(), now)
	}
	var counts struct{ Handled, Ignored, Malformed int }
	header := map[string]string{"Content-Type": event.ApplicationCloudEventsBatchJSON}
	if _, err := c.do(ctx, call{path: "events", key: c.options.Key, header: header, body: batch}, &counts); err != nil {
		return err
	}
	if counts.Handled+counts.Ignored+counts.Malformed != len(changes) {
		return notHeadcount()
	}
	return nil
}

// view makes a call whose path lies below the pool's own.
func (c *Client) view(ctx context.Context, id pool.ID, request call) (api.Pool, error) {
	if !id.Valid() {
		return api.Pool{}, fault.New(fault.NotFound, "there is no pool %.200q; an ID is <group>:<name>", id)
	}
	request.path = "pools/" + url.PathEscape(string(id)) + request.path
	var view api.Pool
	if _, err := c.do(ctx, request, &view); err != nil {
		return api.Pool{}, err
	}
	if view.ID == "" {
		return api.Pool{}, notHeadcount()
	}
	return view, nil
}

// History returns the entries that match the query.
func (c *Client) History(ctx context.Context, query api.HistoryQuery) (api.History, error) {
	values := url.Values{"since": {query.Since}, "until": {query.Until}, "pool": {query.Pool}, "limit": {strconv.Itoa(query.Limit)}}
	var timeline api.History
	if _, err := c.do(ctx, call{path: "history?" + values.Encode(), key: c.options.Key}, &timeline); err != nil {
		return api.History{}, err
	}
	if timeline.Entries == nil {
		return api.History{}, notHeadcount()
	}
	return timeline, nil
}

// Checkup asks the app to run doctor's checks, with the app's own settings and identity.
func (c *Client) Checkup(ctx context.Context) (api.Checkup, error) {
	var checkup api.Checkup
	if _, err := c.do(ctx, call{path: "doctor", key: c.options.Key}, &checkup); err != nil {
		return api.Checkup{}, err
	}
	if len(checkup.Checks) == 0 {
		return api.Checkup{}, notHeadcount()
	}
	return checkup, nil
}
