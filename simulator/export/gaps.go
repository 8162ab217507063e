package export

import (
	"strings"
	"unicode"

	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/simulator/sim"
)

// noteGaps says what the files leave open about a set, and which export would settle it.
func (r *reader) noteGaps(set sim.Set, setFile string, complete bool) {
	group := shellWord(set.Group)
	switch {
	case setFile == "":
		r.note("%s: only its VMs were given, so its capacity and tags are unknown: add `az vmss list -g %s`", set.Pool, group)
	case set.Capacity == nil:
		r.note("%s: %s has no sku.capacity for it, so its capacity is unknown", set.Pool, setFile)
	}

	listVMs := "az vmss list-instances -g " + group + " -n " + shellWord(set.Name) + " --expand instanceView"
	if set.Flexible {
		listVMs = "az vm list -d -g " + group
	}
	switch {
	case len(set.Instances) == 0:
		r.note("%s: no VM list was given, so its instances are unknown: add `%s`", set.Pool, listVMs)
	case !complete:
		r.note("%s: its VMs were given singly or in pages, so some may be missing: add `%s`", set.Pool, listVMs)
	}

	stateless := seq.Count(set.Instances, func(in sim.Instance) bool { return in.State == "" })
	viewless := seq.Count(set.Instances, func(in sim.Instance) bool { return in.State != "" && in.NoView })
	if stateless > 0 {
		r.note("%s: the state of %d of its VMs is not given: add `%s`", set.Pool, stateless, listVMs)
	}
	if viewless > 0 {
		r.note("%s: no power state is given for %d of its VMs, so a stopped one looks running: add `%s`", set.Pool, viewless, listVMs)
	}
}

// shellWord makes a name from a file safe in a command that the user may paste.
func shellWord(name string) string {
	special := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("._-", c)
	}
	if !strings.ContainsFunc(name, special) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", "") + "'"
}
