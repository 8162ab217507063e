package appclient

import (
	"context"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/history"
	"headcount.dev/headcount/internal/pool"
)

// Increase asks for delta more instances.
func (c *Client) Increase(ctx context.Context, id pool.ID, delta int, request pool.Request) (api.Pool, error) {
	return c.scale(ctx, id, "/increase", map[string]any{"delta": delta, "partial": request.Partial}, request)
}

// Decrease gives up at most delta of the capacity that has no instance.
func (c *Client) Decrease(ctx context.Context, id pool.ID, delta int, request pool.Request) (api.Pool, error) {
	return c.scale(ctx, id, "/decrease", map[string]any{"delta": delta}, request)
}

// DeleteNodes deletes the nodes' instances, all or none.
func (c *Client) DeleteNodes(ctx context.Context, id pool.ID, nodes []api.NodeRef, request pool.Request) (api.Pool, error) {
	return c.scale(ctx, id, "/delete-nodes", map[string]any{"nodes": nodes}, request)
}

func (c *Client) scale(ctx context.Context, id pool.ID, path string, body any, request pool.Request) (api.Pool, error) {
	header := map[string]string{"Idempotency-Key": request.IdempotencyKey, history.ActorHeader: string(request.Actor)}
	if request.Async {
		if header["Prefer"] = "respond-async"; request.Gather {
			header["Prefer"] += ", " + pool.GatherPreference
		}
	}
	return c.view(ctx, id, call{path: path, key: c.options.ScaleKey, header: header, body: body, async: request.Async})
}

// Pause stops a pool's scaling in a direction, for the given time.
func (c *Client) Pause(ctx context.Context, id pool.ID, direction api.Direction, length time.Duration, reason string) (api.Pool, error) {
	body := map[string]any{"direction": direction, "for": length.String(), "reason": reason}
	return c.view(ctx, id, call{path: "/pause", key: c.options.ScaleKey, body: body})
}

// Resume ends a pause early.
func (c *Client) Resume(ctx context.Context, id pool.ID, direction api.Direction) (api.Pool, error) {
	return c.view(ctx, id, call{path: "/resume", key: c.options.ScaleKey, body: map[string]any{"direction": direction}})
}
