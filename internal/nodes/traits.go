package nodes

import (
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"unique"

	"k8s.io/apimachinery/pkg/api/resource"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/seq"
)

// Traits are the labels, taints and resources of a Node, without those that are temporary or unique to that Node.
type Traits struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Taints      []api.Taint       `json:"taints,omitempty"`
	Capacity    map[string]string `json:"capacity,omitempty"` // whole numbers, with m or Mi or no unit
	Allocatable map[string]string `json:"allocatable,omitempty"`
}

// IsZero treats an empty map like a nil one, so that a record encodes to the same bytes before and after it is read back.
func (t Traits) IsZero() bool {
	return len(t.Labels)+len(t.Taints)+len(t.Capacity)+len(t.Allocatable) == 0
}

// widened returns traits that fit the pods of both: the labels that either has, the taints that both have, and the larger of each
// amount. If a label has two values, the receiver's wins.
func (t Traits) widened(other Traits) Traits {
	return Traits{
		Labels: union(other.Labels, t.Labels), Taints: bothHave(t.Taints, other.Taints),
		Capacity: larger(t.Capacity, other.Capacity), Allocatable: larger(t.Allocatable, other.Allocatable),
	}
}

func bothHave(a, b []api.Taint) []api.Taint {
	return seq.Filter(a, func(taint api.Taint) bool { return slices.Contains(b, taint) })
}

func larger(a, b map[string]string) map[string]string {
	all := union(a, nil)
	for name, amount := range b {
		if less(all[name], amount) {
			all[name] = amount
		}
	}
	return all
}

// union returns a new map, in which the second one's values win.
func union[V any](first, second map[string]V) map[string]V {
	all := make(map[string]V, len(first)+len(second))
	maps.Copy(all, first)
	maps.Copy(all, second)
	return all
}

// PackedTraits are Traits in a form that takes little memory. Each part is sorted lines of key=value, and is interned, so Nodes
// that are alike share it. The labels are spread over several parts, so that one label which differs on every Node does not force
// a copy of all the others. The zero value means that the traits are unknown.
type PackedTraits [partCount]unique.Handle[string]

// The parts. Those before taintPart hold labels.
const (
	taintPart = iota + 5
	capacityPart
	allocatablePart
	partCount
)

// Pack returns the traits in the form that a Node keeps.
func (t Traits) Pack() (packed PackedTraits) {
	var parts [partCount][]string
	for key, value := range t.Labels {
		n := crc32.ChecksumIEEE([]byte(key)) % taintPart
		parts[n] = append(parts[n], key+"="+value)
	}
	for _, taint := range t.Taints {
		parts[taintPart] = append(parts[taintPart], taint.Key+":"+taint.Effect+"="+taint.Value)
	}
	for n, amounts := range map[int]map[string]string{capacityPart: t.Capacity, allocatablePart: t.Allocatable} {
		for name, amount := range amounts {
			parts[n] = append(parts[n], name+"="+amount)
		}
	}
	for n, lines := range parts {
		slices.Sort(lines)
		packed[n] = unique.Make(strings.Join(lines, "\n"))
	}
	return packed
}

// Known is false for a Node that an older version of headcount stored in the roster.
func (p PackedTraits) Known() bool {
	return p != PackedTraits{}
}

// Unpack undoes Pack.
func (p PackedTraits) Unpack() Traits {
	return commonTraits([]*Node{{Traits: p}})
}

// LacksTaintOf reports whether other has a taint that these traits do not have.
func (p PackedTraits) LacksTaintOf(other PackedTraits) bool {
	if p[taintPart] == other[taintPart] {
		return false
	}
	taints := p.Unpack().Taints
	return slices.ContainsFunc(other.Unpack().Taints, func(t api.Taint) bool { return !slices.Contains(taints, t) })
}

// AddsTo reports whether these traits have a label that the others lack, or more of a resource.
func (p PackedTraits) AddsTo(other PackedTraits) bool {
	if p == other {
		return false
	}
	t, o := p.Unpack(), other.Unpack()
	for name, amount := range t.Capacity {
		if less(o.Capacity[name], amount) {
			return true
		}
	}
	return len(union(o.Labels, t.Labels)) > len(o.Labels)
}

// hasTaint reports whether there is a taint with one of these keys.
func (p PackedTraits) hasTaint(keys []string) bool {
	if len(keys) == 0 || !p.Known() {
		return false
	}
	for line := range strings.FieldsSeq(p[taintPart].Value()) {
		if key, _, _ := strings.Cut(line, ":"); slices.Contains(keys, key) {
			return true
		}
	}
	return false
}

// label returns a label's value, or "".
func (p PackedTraits) label(key string) string {
	for line := range strings.SplitSeq(p[crc32.ChecksumIEEE([]byte(key))%taintPart].Value(), "\n") {
		if k, value, _ := strings.Cut(line, "="); k == key {
			return value
		}
	}
	return ""
}

// commonTraits returns the labels and taints that all the Nodes have, and the least of each resource that all have.
func commonTraits(nodes []*Node) Traits {
	t := Traits{Labels: map[string]string{}, Taints: commonTaints(nodes), Capacity: commonPart(nodes, capacityPart), Allocatable: commonPart(nodes, allocatablePart)}
	for n := range taintPart {
		maps.Copy(t.Labels, commonPart(nodes, n))
	}
	return t
}

func commonTaints(nodes []*Node) (taints []api.Taint) {
	values := commonPart(nodes, taintPart)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		key, effect, _ := strings.Cut(name, ":")
		taints = append(taints, api.Taint{Key: key, Value: values[name], Effect: effect})
	}
	return taints
}

// commonPart returns what all the Nodes have in part n. It parses each distinct text once, so a thousand Nodes that are alike cost
// little more than one.
func commonPart(nodes []*Node, n int) map[string]string {
	var common map[string]string
	seen := map[unique.Handle[string]]bool{}
	for _, node := range nodes {
		part := node.Traits[n]
		if seen[part] || !node.Traits.Known() {
			continue
		}
		seen[part] = true
		kept := map[string]string{}
		for line := range strings.FieldsSeq(part.Value()) {
			key, value, _ := strings.Cut(line, "=")
			switch other, shared := common[key]; {
			case common == nil, shared && other == value:
				kept[key] = value
			case shared && n >= capacityPart && less(value, other):
				kept[key] = value
			case shared && n >= capacityPart:
				kept[key] = other
			}
		}
		common = kept
	}
	return common
}

// less orders two amounts of one resource. A missing amount is zero.
func less(a, b string) bool {
	x, _ := resource.ParseQuantity(a)
	y, _ := resource.ParseQuantity(b)
	return x.Cmp(y) < 0
}
