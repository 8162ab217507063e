package app

import (
	"context"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/history"
	"headcount.dev/headcount/internal/pool"
)

// Scaler is a Client whose scaling calls take their options as fields. It is for headcount's own agent.
// Other programs use Client, with api.PreferAsync and api.AcceptPartial.
type Scaler struct{ *Client }

// Increase asks for delta more instances.
func (s Scaler) Increase(ctx context.Context, id pool.ID, delta int, request pool.Request) (api.Pool, error) {
	return s.scale(ctx, id, "/increase", map[string]any{"delta": delta, "partial": request.Partial}, request)
}

// Decrease gives up at most delta of the capacity that has no instance.
func (s Scaler) Decrease(ctx context.Context, id pool.ID, delta int, request pool.Request) (api.Pool, error) {
	return s.scale(ctx, id, "/decrease", map[string]any{"delta": delta}, request)
}

// DeleteNodes deletes the nodes' instances, all or none.
func (s Scaler) DeleteNodes(ctx context.Context, id pool.ID, nodes []api.NodeRef, request pool.Request) (api.Pool, error) {
	return s.scale(ctx, id, "/delete-nodes", map[string]any{"nodes": nodes}, request)
}

func (s Scaler) scale(ctx context.Context, id pool.ID, path string, body any, request pool.Request) (api.Pool, error) {
	header := map[string]string{"Idempotency-Key": request.IdempotencyKey, history.ActorHeader: string(request.Actor)}
	if request.Async {
		if header["Prefer"] = "respond-async"; request.Gather {
			header["Prefer"] += ", " + pool.GatherPreference
		}
	}
	return s.view(ctx, id, call{path: path, key: s.options.ScaleKey, header: header, body: body, async: request.Async})
}
