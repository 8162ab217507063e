package azure

import (
	"context"

	"headcount.dev/headcount/internal/pool"
)

// Template describes the Node that a set's next VM would register.
func (b *Backend) Template(context.Context, pool.Set) (pool.Template, error) {
	return pool.Template{}, nil
}
