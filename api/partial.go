package api

import "context"

type partialKey struct{}

// AcceptPartial lets the increases made with the context take as many instances as fit under the pool's
// maximum and the quota. An increase then fails only if none fits. Over HTTP this is "partial":true in the body.
func AcceptPartial(ctx context.Context) context.Context {
	return context.WithValue(ctx, partialKey{}, true)
}

// AcceptsPartial reports whether the context comes from AcceptPartial.
func AcceptsPartial(ctx context.Context) bool {
	return ctx.Value(partialKey{}) != nil
}
