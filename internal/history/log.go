package history

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

// All pools share these documents, because every sweep and every poll lists the store, and each key makes that list longer.
// A document is written whole, so notes move in batches to ever larger ones: from Recent to the Log, and then to a Page.
// Recent and the Log keep their newest notes in such a move, so that a query for the latest entries can stop early.
const (
	fullRecent, keptRecent = 64, 16
	// keptLog is enough notes for the entries on the status page.
	fullLog, keptLog = 512, 192
	// maxNotes is reached only while the next document cannot be written.
	maxNotes = 2000
	maxPools = 500

	// slots is how many Pages there are. Each takes new notes for at least a day, so the seven older ones hold a week.
	slots    = 8
	pageTime = 24 * time.Hour
	// pageBytes is room for about 3,000 scaling requests, each with its write and its event.
	pageBytes = 2 << 20
)

// Recent is the stored document that a pass adds its notes to.
type Recent struct {
	Notes []Note `json:"notes,omitempty"`
	// LogUntil is the time of the latest note in the Log and the Pages. It is zero if that is not known.
	LogUntil time.Time `json:"logUntil,omitzero"`
}

// Add keeps the notes that are not there yet.
func (r *Recent) Add(notes []Note) {
	r.Notes = mergeNewest(r.Notes, notes)
}

// Overflow returns the notes that must move to the Log now.
func (r *Recent) Overflow() []Note {
	if len(r.Notes) < fullRecent {
		return nil
	}
	return r.Notes[:len(r.Notes)-keptRecent]
}

// Moved removes the notes that the Log has stored.
func (r *Recent) Moved(log *Log, notes []Note) {
	r.Notes = without(r.Notes, notes)
	for _, note := range log.Notes {
		r.LogUntil = pool.Later(r.LogUntil, note.At)
	}
	for _, ref := range log.Pages {
		r.LogUntil = pool.Later(r.LogUntil, ref.Last)
	}
}

// Log is the stored document that collects notes for the current Page, and lists all Pages.
type Log struct {
	Notes []Note                `json:"notes,omitempty"`
	Pages []PageRef             `json:"pages,omitempty"` // oldest first
	Pools map[pool.ID]time.Time `json:"pools,omitempty"` // the day of each pool's last note
}

// PageRef is what the Log knows of a Page.
type PageRef struct {
	Slot   int       `json:"slot"`
	Opened time.Time `json:"opened"`
	First  time.Time `json:"first,omitzero"` // First and Last are the times of its oldest and newest notes
	Last   time.Time `json:"last,omitzero"`
}

// Page is a stored document of older notes.
type Page struct {
	Opened time.Time `json:"opened"`
	Notes  []Note    `json:"notes"`
}

// Add keeps the notes that are not there yet. If some must then move to a Page, it makes sure that there is one for today.
func (l *Log) Add(now time.Time, notes []Note) {
	l.Notes = mergeNewest(l.Notes, notes)
	if l.Pools == nil {
		l.Pools = map[pool.ID]time.Time{}
	}
	for _, note := range notes {
		l.Pools[note.Pool] = now.Truncate(pageTime)
	}
	if len(l.Overflow(now)) == 0 {
		return
	}
	if n := len(l.Pages); n == 0 {
		l.Pages = []PageRef{{Opened: now}}
	} else if open := l.Pages[n-1]; now.Sub(open.Opened).Abs() >= pageTime {
		l.Pages = seq.Last(append(l.Pages, PageRef{Slot: (open.Slot + 1) % slots, Opened: now}), slots)
	}
}

// Overflow returns the notes that must move to the last Page, after an Add at that time.
func (l *Log) Overflow(now time.Time) []Note {
	switch {
	case len(l.Notes) >= fullLog:
		return l.Notes[:len(l.Notes)-keptLog]
	case len(l.Notes) > 0 && now.Sub(l.Notes[0].At) >= pageTime/2:
		return l.Notes // In a quiet cluster a Page would otherwise span many days.
	}
	return nil
}

// Moved removes the notes that a Page has stored, and forgets the pools that no Page mentions.
func (l *Log) Moved(ref PageRef, notes []Note) {
	n := slices.IndexFunc(l.Pages, func(s PageRef) bool { return s.Opened.Equal(ref.Opened) })
	if n < 0 {
		return
	}
	s := &l.Pages[n]
	for _, note := range notes {
		if s.First.IsZero() || note.At.Before(s.First) {
			s.First = note.At
		}
		s.Last = pool.Later(s.Last, note.At)
	}
	l.Notes = without(l.Notes, notes)

	ids := slices.SortedFunc(maps.Keys(l.Pools), func(a, b pool.ID) int { return cmp.Or(l.Pools[b].Compare(l.Pools[a]), cmp.Compare(a, b)) })
	for rank, id := range ids {
		if rank >= maxPools || l.Pools[id].Add(pageTime).Before(l.Pages[0].First) {
			delete(l.Pools, id)
		}
	}
}

// Add keeps notes, and first discards those of the Page that had this slot before. Past the size limit, the
// pools that fill most of the Page lose their oldest notes, so that a noisy pool costs the others nothing.
func (p *Page) Add(ref PageRef, notes []Note) {
	if !p.Opened.Equal(ref.Opened) {
		*p = Page{Opened: ref.Opened}
	}
	p.Notes = merge(p.Notes, notes)

	total, sizes, shares := 0, make([]int, len(p.Notes)), map[pool.ID]int{}
	for n, note := range p.Notes {
		encoded, _ := json.Marshal(note) // this cannot fail, because the note's times come from a clock or from JSON
		sizes[n] = len(encoded) + len(",")
		total, shares[note.Pool] = total+sizes[n], shares[note.Pool]+sizes[n]
	}
	if total <= pageBytes {
		return
	}
	share := fairShare(slices.Sorted(maps.Values(shares)), pageBytes)
	all := p.Notes
	p.Notes = dropping(all, func(n int) bool {
		shares[all[n].Pool] -= sizes[n]
		return shares[all[n].Pool]+sizes[n] > share
	})
}

// fairShare is the most room that one pool may have. Pools that need less leave the rest to the others.
func fairShare(ascending []int, room int) int {
	for n, want := range ascending {
		if share := room / (len(ascending) - n); want > share {
			return share
		}
		room -= want
	}
	return ascending[len(ascending)-1]
}

// mergeNewest is merge, except that it drops the oldest notes beyond maxNotes.
func mergeNewest(notes, more []Note) []Note {
	all := merge(notes, more)
	return dropping(all, func(n int) bool { return n < len(all)-maxNotes })
}
