package armcall

import (
	"context"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
)

// Collect converts every item of every page, or fails. In a partial list, the missing items would look deleted.
func Collect[Page, Item, Out any](ctx context.Context, pager *runtime.Pager[Page], items func(Page) []*Item, convert func(*Item) (Out, error)) (all []Out, pages int, err error) {
	for ; pager.More(); pages++ {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, pages + 1, Classify(err)
		}
		if items(page) == nil || slices.Contains(items(page), nil) {
			return nil, 0, Malformed("no list")
		}
		for _, item := range items(page) {
			out, err := convert(item)
			if err != nil {
				return nil, 0, err
			}
			all = append(all, out)
		}
	}
	return all, pages, nil
}
