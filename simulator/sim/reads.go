package sim

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"headcount.dev/headcount/internal/seq"
)

type list[T any] struct {
	Value    []T    `json:"value"`
	NextLink string `json:"nextLink,omitempty"`
}

func (s *scaleSet) position() int { return s.serial }
func (v *vm) position() int       { return v.serial }

// page returns the requested page of items, which are in order of position.
// The token names the last item sent, so a removal between pages skips nothing.
func page[T interface{ position() int }, J any](r *request, items []T, size int, render func(T) J) reply {
	for len(items) > 0 && items[0].position() <= r.after {
		items = items[1:]
	}
	out := list[J]{Value: seq.Map(items[:min(size, len(items))], render)}
	if len(items) > size {
		query := maps.Clone(r.query)
		query.Set("$skiptoken", fmt.Sprintf("%d.%d", r.page+1, items[size-1].position()))
		out.NextLink = r.origin + (&url.URL{Path: r.path, RawQuery: query.Encode()}).String()
	}
	return jsonReply(http.StatusOK, out)
}

func (a *Azure) listSets(r *request) reply {
	return page(r, r.group.sets, a.cfg.SetPageSize, func(s *scaleSet) setJSON { return a.report(s, r.call) })
}

func (a *Azure) getSet(r *request) reply {
	rep := jsonReply(http.StatusOK, a.report(r.set, r.call))
	rep.setHeader("ETag", r.set.entityTag())
	return rep
}

// report renders a set for a read, which a MisreportCapacity fault can falsify.
func (a *Azure) report(s *scaleSet, call Call) setJSON {
	out := s.render()
	if f := a.take(func(f *fault) bool {
		return f.Do == MisreportCapacity && f.covers(s.Pool) && cmp.Or(f.Call, CallGetSet) == call
	}); f != nil {
		out.SKU.Capacity = f.Capacity
	}
	return out
}

func (a *Azure) listVMs(r *request) reply {
	sets, render := []*scaleSet{r.set}, func(v *vm) vmJSON { return v.render(r.expands()) }
	switch {
	case !r.standalone && !r.set.Flexible:
	case !r.standalone && r.query.Has("$expand"):
		return notForFlexible()
	case !r.standalone:
		render = (*vm).renderReference
	case r.setName == "" && (r.query.Has("$filter") || r.query.Has("$expand")):
		return failure(http.StatusBadRequest, "InvalidParameter", "$filter must be 'virtualMachineScaleSet/id' eq '<id>', and $expand needs it.")
	case r.setName == "":
		sets = r.group.sets
	}
	var vms []*vm
	for _, s := range sets {
		// The group's list knows nothing of Uniform instances, and is empty for a set that is gone.
		if s != nil && (!r.standalone || s.Flexible) {
			vms = append(vms, s.listedVMs()...)
		}
	}
	slices.SortFunc(vms, func(x, y *vm) int { return x.serial - y.serial })
	return page(r, vms, a.cfg.PageSize, render)
}

func notForFlexible() reply {
	return failure(http.StatusBadRequest, "BadRequest", "This operation is not allowed on a scale set with Flexible orchestration mode.")
}

// getMember answers for one VM or its network interface.
func getMember(r *request) reply {
	switch {
	case !r.standalone && r.set.Flexible:
		return notForFlexible()
	case r.vm == nil && !r.standalone:
		return failure(http.StatusNotFound, "NotFound", "The entity was not found in this Azure location.")
	case r.vm == nil && r.call == CallGetVM:
		return r.notFound(vmType, r.vmName)
	case r.call == CallGetVM:
		return jsonReply(http.StatusOK, r.vm.render(r.expands()))
	case r.nicName == "":
		return jsonReply(http.StatusOK, list[object]{Value: []object{r.vm.renderNIC()}})
	case r.vm == nil || !strings.EqualFold(r.nicName, r.vm.nicName()):
		return r.notFound(nicType, r.nicName)
	}
	return jsonReply(http.StatusOK, r.vm.renderNIC())
}

func (a *Azure) poll(r *request) reply {
	op := a.operations[strings.ToLower(r.operationName)]
	if op == nil {
		return failure(http.StatusNotFound, "NotFound", "The operation was not found.")
	}
	rep := jsonReply(http.StatusOK, op)
	if op.Status == inProgress {
		rep.setHeader("Retry-After", pollAfter)
	}
	return rep
}
