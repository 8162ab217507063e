package api

import (
	"fmt"
	"regexp"
	"strings"

	"headcount.dev/headcount/internal/text"
)

// aksSet matches the names that AKS gives the scale sets of Linux and of Windows pools.
var aksSet = regexp.MustCompile(`^aks(?:-([a-z][a-z0-9]*)-\d+-vmss\d*|([a-z][a-z0-9]{0,5}))$`)

// Find looks a pool up by its ID, its name, its AKS agent pool's name, or a part of its ID. It tries
// them in that order, and fails if the first that matches any pool matches more than one.
func (o Overview) Find(name string) (Pool, error) {
	wanted := strings.ToLower(strings.TrimSpace(name))
	for _, fits := range []func(id PoolID) bool{
		func(id PoolID) bool { return string(id) == wanted || id.Name() == wanted },
		func(id PoolID) bool { return aksSet.ReplaceAllString(id.Name(), "$1$2") == wanted },
		func(id PoolID) bool { return strings.Contains(id.Name(), wanted) },
		func(id PoolID) bool { return strings.Contains(string(id), wanted) },
	} {
		var found Pool
		var ids []string
		for _, pool := range o.Pools {
			if wanted != "" && fits(PoolID(strings.ToLower(string(pool.ID)))) {
				found, ids = pool, append(ids, string(pool.ID))
			}
		}
		if len(ids) == 1 {
			return found, nil
		}
		if len(ids) > 1 {
			return Pool{}, &Error{Kind: Invalid, Message: fmt.Sprintf("%q fits several pools: %s", name, strings.Join(ids, ", "))}
		}
	}
	return Pool{}, &Error{Kind: NotFound, Message: fmt.Sprintf("there is no pool %q", text.Clip(name, 200))}
}
