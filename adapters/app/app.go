// Package app is a client of headcount's routes, under Azure Functions or `serve`.
//
// Use api.KindOf to classify its errors. The client never retries.
package app

import (
	"context"
	"time"

	"headcount.dev/headcount/adapters/appclient"
	"headcount.dev/headcount/api"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/internal/pool"
)

// Options say where the app is and how to get in.
type Options struct {
	URL      string // such as https://NAME.azurewebsites.net, with or without /api
	Key      string // the function key of Events and Pools
	ScaleKey string // the function key of Scale, sent only to the routes that scale
	Token    string // the token of a `serve`
}

// Client calls one app. It is safe for concurrent use.
type Client struct{ inner *appclient.Client }

// New checks the options and makes no call. Its errors do not repeat the URL, which may hold a key.
func New(o Options) (*Client, error) {
	inner, err := appclient.New(appclient.Options(o))
	if err != nil {
		return nil, err
	}
	return &Client{inner}, nil
}

// Pools returns the whole ledger. If etag is still current, the result has that ETag and nothing else.
// The app sends only the pools that have changed since this client's last call.
func (c *Client) Pools(ctx context.Context, etag string) (api.Overview, error) {
	return c.inner.Pools(ctx, etag)
}

// Pool returns one pool.
func (c *Client) Pool(ctx context.Context, id api.PoolID) (api.Pool, error) {
	return c.inner.Pool(ctx, id)
}

// Increase asks for delta more instances. A request with the idempotency key of an earlier one adds nothing.
func (c *Client) Increase(ctx context.Context, id api.PoolID, delta int, idempotencyKey string) (api.Pool, error) {
	return c.inner.Increase(ctx, id, delta, requestOf(ctx, idempotencyKey))
}

// Decrease gives up at most delta of the capacity that has no instance.
func (c *Client) Decrease(ctx context.Context, id api.PoolID, delta int, idempotencyKey string) (api.Pool, error) {
	return c.inner.Decrease(ctx, id, delta, requestOf(ctx, idempotencyKey))
}

// DeleteNodes deletes the nodes' instances, all or none.
func (c *Client) DeleteNodes(ctx context.Context, id api.PoolID, nodes []api.NodeRef) (api.Pool, error) {
	return c.inner.DeleteNodes(ctx, id, nodes, requestOf(ctx, ""))
}

// Pause stops a pool's scaling in a direction, for the given time.
func (c *Client) Pause(ctx context.Context, id api.PoolID, direction api.Direction, length time.Duration, reason string) (api.Pool, error) {
	return c.inner.Pause(ctx, id, direction, length, reason)
}

// Resume ends a pause early.
func (c *Client) Resume(ctx context.Context, id api.PoolID, direction api.Direction) (api.Pool, error) {
	return c.inner.Resume(ctx, id, direction)
}

// History returns the entries that match the query.
func (c *Client) History(ctx context.Context, query api.HistoryQuery) (api.History, error) {
	return c.inner.History(ctx, query)
}

// Checkup asks the app to run doctor's checks, with the app's own settings and identity.
func (c *Client) Checkup(ctx context.Context) (api.Checkup, error) {
	return c.inner.Checkup(ctx)
}

// Send posts the changes as one batch of CloudEvents, which must be within the route's limits.
// With no error, the work that they ask for is done or durably queued.
func (c *Client) Send(ctx context.Context, changes []events.Change) error {
	return c.inner.Send(ctx, changes)
}

// requestOf turns the two options that package api puts in a context into fields.
func requestOf(ctx context.Context, idempotencyKey string) pool.Request {
	return pool.Request{IdempotencyKey: idempotencyKey, Async: api.PrefersAsync(ctx), Partial: api.AcceptsPartial(ctx)}
}
