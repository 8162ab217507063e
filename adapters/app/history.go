package app

import (
	"context"
	"net/url"
	"strconv"

	"headcount.dev/headcount/api"
)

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
