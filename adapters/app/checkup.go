package app

import (
	"context"

	"headcount.dev/headcount/api"
)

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
