package history

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/text"
)

const (
	// MaxEntries is the most entries that one query returns.
	MaxEntries = 1000
	// margin is the longest time between an entry and the notes that explain it.
	margin = 2 * time.Hour
)

// Search gathers the notes that a query needs.
type Search struct {
	Pool       pool.ID // empty for all
	Incomplete bool

	since, until time.Time
	limit        int
	notes        []Note
	cut          bool // the limit was reached, so the field since was moved to a later time
}

// NewSearch validates a query, except for its pool.
func NewSearch(q api.HistoryQuery, now time.Time) (s *Search, err error) {
	s = &Search{limit: cmp.Or(q.Limit, MaxEntries), until: now.Add(margin)} // another process's clock may be ahead
	if s.since, err = ParseTime("since", cmp.Or(q.Since, "24h"), now); err == nil && q.Until != "" {
		s.until, err = ParseTime("until", q.Until, now)
	}
	switch {
	case err != nil:
		return nil, err
	case q.Until != "" && s.until.Before(s.since):
		return nil, fault.New(fault.Invalid, "until is before since, which is %s", s.since.Format(time.RFC3339))
	case s.limit < 1 || s.limit > MaxEntries:
		return nil, fault.New(fault.Invalid, "limit must be from 1 to %d", MaxEntries)
	}
	return s, nil
}

// ParseTime parses a query's since or until. The name is for the error.
func ParseTime(name, value string, now time.Time) (time.Time, error) {
	clean := strings.TrimSpace(value)
	// In a URL, the plus of a time's offset becomes a space.
	if at, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(clean, " ", "+", 1))); err == nil {
		return at.UTC(), nil
	}
	clean = strings.ToLower(clean)
	if days, err := strconv.ParseUint(strings.TrimSuffix(clean, "d"), 10, 16); err == nil && strings.HasSuffix(clean, "d") {
		return now.AddDate(0, 0, -int(days)), nil
	}
	if ago, err := time.ParseDuration(clean); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	return time.Time{}, fault.New(fault.Invalid, "%s must be a duration such as 90m, 2h or 7d, or a time such as 2026-01-05T03:00:00Z, not %q", name, text.Clip(value, 60))
}

// Add keeps the notes that can affect the answer.
func (s *Search) Add(notes []Note) {
	for _, note := range notes {
		if s.Pool != "" && note.Pool != s.Pool {
			continue
		}
		// The dropped notes are at most a day older than the note that follows them.
		s.Incomplete = s.Incomplete || (note.AfterGap && !note.At.Before(s.since) && note.At.Sub(s.until) < pageTime)
		if s.overlaps(note.At, note.At) {
			s.notes = append(s.notes, note)
		}
	}
}

// Needs reports whether notes from this span of time can affect the answer. The caller asks about the newest
// document first, so that the older ones can be skipped once the limit is reached.
func (s *Search) Needs(first, last time.Time) bool {
	if entries := s.entries(""); len(entries) > s.limit {
		s.since, s.cut = entries[len(entries)-s.limit].At, true
	}
	return s.overlaps(first, last) && (!s.cut || !last.Before(s.explainedFrom()))
}

// explainedFrom is the time of the earliest note that could change one of the entries found so far.
func (s *Search) explainedFrom() time.Time {
	firstWrite := map[pool.ID]time.Time{}
	for _, n := range s.notes {
		if first, known := firstWrite[n.Pool]; n.Kind == "" && n.Call != "" && (!known || n.At.Before(first)) {
			firstWrite[n.Pool] = n.At
		}
	}
	from := s.since
	for _, n := range s.notes {
		var back time.Duration
		switch first, known := firstWrite[n.Pool]; {
		case n.Kind == "" || n.At.Before(s.since) || n.At.After(s.until):
			continue
		case n.LateTarget:
			back = margin
		case !n.Since.IsZero():
			back = max(n.At.Sub(n.Since), lagTime) + slowTime
		case n.Call != "" && (!known || first.After(n.At.Add(-skew))):
			// A request's own write and event come after it, but an earlier write has the first claim to an event.
			// So look further back, unless the search already has a write older than any event that could match this request.
			// In that case it has all the writes in between too.
			back = logTime + skew
		}
		if at := n.At.Add(-back); at.Before(from) {
			from = at
		}
	}
	return from
}

func (s *Search) overlaps(first, last time.Time) bool {
	return !last.Before(s.since.Add(-margin)) && !first.After(s.until.Add(margin))
}

// Answer returns the newest entries, up to the limit. The subscription goes into each entry's az command.
func (s *Search) Answer(subscription string) api.History {
	entries := s.entries(subscription)
	return api.History{Entries: seq.Last(entries, s.limit), Truncated: s.cut || len(entries) > s.limit, Incomplete: s.Incomplete}
}

func (s *Search) entries(subscription string) []api.HistoryEntry {
	return slices.DeleteFunc(entriesOf(s.notes, subscription), func(e api.HistoryEntry) bool { return e.At.Before(s.since) || e.At.After(s.until) })
}
