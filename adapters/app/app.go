// Package app is a client of headcount's routes, under Azure Functions or `serve`.
//
// Use api.KindOf to classify its errors. The client never retries.
package app

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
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

// Increase asks for delta more instances. A request with the idempotency key of an earlier one adds nothing.
func (c *Client) Increase(ctx context.Context, id pool.ID, delta int, idempotencyKey string) (api.Pool, error) {
	return Scaler{c}.Increase(ctx, id, delta, requestOf(ctx, idempotencyKey))
}

// Decrease gives up at most delta of the capacity that has no instance.
func (c *Client) Decrease(ctx context.Context, id pool.ID, delta int, idempotencyKey string) (api.Pool, error) {
	return Scaler{c}.Decrease(ctx, id, delta, requestOf(ctx, idempotencyKey))
}

// DeleteNodes deletes the nodes' instances, all or none.
func (c *Client) DeleteNodes(ctx context.Context, id pool.ID, nodes []api.NodeRef) (api.Pool, error) {
	return Scaler{c}.DeleteNodes(ctx, id, nodes, requestOf(ctx, ""))
}

// requestOf turns the two options that package api puts in a context into fields.
func requestOf(ctx context.Context, idempotencyKey string) pool.Request {
	return pool.Request{IdempotencyKey: idempotencyKey, Async: api.PrefersAsync(ctx), Partial: api.AcceptsPartial(ctx)}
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
