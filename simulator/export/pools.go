package export

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"headcount.dev/headcount/internal/text"
	"headcount.dev/headcount/simulator/sim"
)

// extent says whether a listing has all of a set's VMs, one page of them, or a single one.
type extent int

const (
	single  extent = iota // one VM by itself
	onePage               // a list with a nextLink
	whole                 // a list without one: everything, or the last page
)

// pool is all that the files say about one set.
type pool struct {
	set       sim.Set
	file      string // of the set; empty if only its VMs were given
	modeGiven bool
	listings  []*listing
}

type listing struct {
	file    string
	extent  extent
	members []member
}

type member struct {
	sim.Instance
	file     string
	extent   extent
	flexible bool
}

// bare reports whether it came from a Flexible set's own list, which gives only names.
func (m member) bare() bool { return m.ResourceID == "" && m.State == "" }

func (r *reader) pool(id resourceID, model sim.Set) *pool {
	key := strings.ToLower(id.subscription + "/" + id.group + ":" + id.set)
	if r.pools[key] == nil {
		r.pools[key] = &pool{set: model}
	}
	return r.pools[key]
}

func poolID(set sim.Set) string { return strings.ToLower(set.Group + ":" + set.Name) }

func (f *file) addSet(id resourceID, set sim.Set, modeGiven bool) {
	p := f.pool(id, set)
	earlier := p.set
	earlier.Subscription, earlier.Group, earlier.Name = set.Subscription, set.Group, set.Name
	if p.file != "" && !reflect.DeepEqual(earlier, set) {
		f.noteClash("set "+poolID(set), p.file, f.path)
	}
	p.set, p.file, p.modeGiven = set, f.path, modeGiven
}

func (r *reader) noteClash(what, earlier, later string) {
	r.note("%s differs between %s and %s: the later is used", what, earlier, later)
}

func (f *file) addMember(id resourceID, model sim.Set, m member, in *batch) {
	p := f.pool(id, model)
	if in.listings == nil {
		in.listings = map[*pool]*listing{}
	}
	if in.listings[p] == nil {
		in.listings[p] = &listing{file: f.path, extent: in.extent}
		p.listings = append(p.listings, in.listings[p])
	}
	in.listings[p].members = append(in.listings[p].members, m)
}

// merge joins pages and single VMs, and lets a whole list replace what came before it.
func (r *reader) merge(p *pool) (members []member, complete bool) {
	clash := func(earlier, later string) { r.noteClash("the VM list of "+poolID(p.set), earlier, later) }
	var lastWhole *listing
	paged := false
	for _, l := range p.listings {
		paged = paged || l.extent == onePage
		at, named := map[string]int{}, map[string]bool{}
		for i, m := range members {
			at[strings.ToLower(m.ID)] = i
		}
		for _, m := range l.members {
			id := strings.ToLower(m.ID)
			named[id] = true
			i, known := at[id]
			switch {
			case !known:
				if lastWhole != nil && l.extent != onePage {
					clash(lastWhole.file, l.file)
				}
				at[id], members = len(members), append(members, m)
			case m.bare():
			default:
				if !members[i].bare() && !sameInstance(members[i].Instance, m.Instance) {
					clash(members[i].file, l.file)
				}
				members[i] = m
			}
		}
		if l.extent == whole {
			lastWhole = l
			members = slices.DeleteFunc(members, func(m member) bool {
				replaced := !named[strings.ToLower(m.ID)] && m.extent != onePage
				if replaced {
					clash(m.file, l.file)
				}
				return replaced
			})
		}
	}
	return members, lastWhole != nil && !paged
}

func sameInstance(a, b sim.Instance) bool {
	a.ResourceID = b.ResourceID
	return reflect.DeepEqual(a, b)
}

func (r *reader) finishPools() error {
	r.state.Groups = map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(r.pools)) {
		set, err := r.finishPool(r.pools[key])
		if err != nil {
			return err
		}
		r.state.Sets = append(r.state.Sets, set)
		subscription := remember(&r.state.Subscriptions, set.Subscription)
		groups := r.state.Groups[subscription]
		remember(&groups, set.Group)
		r.state.Groups[subscription] = groups
	}
	return nil
}

// remember adds a name to a sorted list, unless the list has it in any letter case. It returns the spelling that is in the list.
func remember(names *[]string, name string) string {
	i, found := slices.BinarySearchFunc(*names, name, func(a, b string) int {
		return strings.Compare(strings.ToLower(a), strings.ToLower(b))
	})
	if !found {
		*names = slices.Insert(*names, i, name)
	}
	return (*names)[i]
}

func (r *reader) finishPool(p *pool) (sim.Set, error) {
	set := p.set
	set.Pool = poolID(set)
	members, complete := r.merge(p)
	for i, m := range members {
		if i == 0 && !p.modeGiven {
			set.Flexible = m.flexible
		}
		if m.flexible != set.Flexible {
			return set, fmt.Errorf("%s: VM %q does not fit the orchestration mode of set %q", text.Printable(m.file), m.ID, set.Pool)
		}
		set.Instances = append(set.Instances, m.Instance)
	}
	if !complete {
		r.state.Incomplete = append(r.state.Incomplete, set.Pool)
	}
	r.noteGaps(set, p.file, complete)
	return set, nil
}
