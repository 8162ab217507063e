package history

import (
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/seq"
)

// An event names a set or a VM, an operation and a time. It never says what changed, so matching can use only those three.
// Our own writes are matched with their events first. The remaining events explain the changes that readings found.

const (
	skew = 5 * time.Second // between Azure's clock and ours
	// logTime is how far an event's time can lie from when we saw its operation end.
	logTime = 2 * time.Minute
	// slowTime is how long an operation can go on after a reading has shown it. Its event comes at its end.
	slowTime = 15 * time.Minute
	// queueTime is how long a request can wait for its write.
	queueTime = 10 * time.Minute
)

// effect is what an event's operation can have done.
type effect int

const (
	other effect = iota
	wroteSet
	wroteTags
	deletedSet
	deletedVMs
	stoppedVMs
	startedVMs
	evictedVMs
)

func effectOf(event Note) effect {
	operation := strings.ToLower(event.Operation)
	is := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(operation, ending) })
	}
	switch {
	case is("/virtualmachinescalesets/write", "/agentpools/write"):
		return wroteSet
	case is("/tags/write", "/tags/delete") && len(event.Instances) == 0 && !event.Failed:
		return wroteTags
	case is("/virtualmachinescalesets/delete"):
		return deletedSet
	case is("/delete/action", "/virtualmachines/delete", "/deletemachines/action"):
		return deletedVMs
	case is("/deallocate/action", "/poweroff/action"):
		return stoppedVMs
	case is("/start/action"):
		return startedVMs
	case is("virtualmachinepreempted", "/evictspotvm/action"):
		return evictedVMs
	}
	return other
}

// CanExplain reports whether an event can explain an entry, by its kind and its age.
func CanExplain(event Note, now time.Time) bool {
	return effectOf(event) != other && now.Sub(event.At) < slots*pageTime
}

type event struct {
	Note
	effect effect
	ours   *write    // our write that this event was matched to
	usedAt time.Time // the time of the reading that found a change which only this event explains
}

func (e *event) about(instance string) bool {
	return len(e.Instances) > 0 && strings.EqualFold(e.Instances[0], instance)
}

type write struct {
	Note
	fitting []*event
	taken   *event
}

// calls are one pool's events and writes, each sorted by time.
type calls struct {
	events []*event
	writes []*write
}

func newCalls(notes []Note) (c calls) {
	for _, note := range notes {
		if note.Operation != "" {
			c.add(&event{Note: note, effect: effectOf(note)})
		} else if note.Kind == "" {
			c.writes = append(c.writes, &write{Note: note})
		}
	}
	for _, w := range c.writes {
		w.take(c.events)
	}
	return c
}

// add appends the next event. When someone writes an agent pool, AKS makes its own call on the scale set, which ends
// first. add drops the event of that inner call.
func (c *calls) add(next *event) {
	if next.onAgentPool() {
		for n, e := range slices.Backward(c.events) {
			if next.At.Sub(e.At) > slowTime || e.onAgentPool() {
				break
			}
			if e.effect == next.effect {
				c.events = slices.Delete(c.events, n, n+1)
				break
			}
		}
	}
	c.events = append(c.events, next)
}

func (e *event) onAgentPool() bool {
	return strings.Contains(strings.ToLower(e.Operation), "/agentpools/")
}

// take matches a write to its event. It picks the last fitting event from before we saw the write end, or else the first after.
func (w *write) take(events []*event) {
	from, own := w.Since.Add(-skew), map[Call]effect{Resize: wroteSet, Delete: deletedVMs}[w.Call]
	if w.Untracked {
		from = w.Since.Add(-logTime)
	}
	w.fitting = seq.Filter(between(events, from, w.At.Add(logTime)), func(e *event) bool {
		return e.effect == own && e.At.After(w.RunningAt) && (e.Failed || !w.Failed) && (len(e.Instances) == 0 || slices.ContainsFunc(w.Instances, e.about))
	})
	for _, e := range w.fitting {
		if e.ours == nil && (w.taken == nil || !e.At.After(w.At)) {
			w.taken = e
		}
	}
	if w.taken != nil {
		w.taken.ours = w
	}
}

// split gives an instance an entry of its own if an event names it, since one reading can show the changes of several callers.
func (c calls) split(note Note) (entries []*entry) {
	rest := &entry{Note: note}
	if note.Since.IsZero() || len(note.Instances) == 0 {
		return []*entry{rest}
	}
	rest.Instances = nil
	near := between(c.events, note.Since.Add(-slowTime), note.At.Add(slowTime))
	for _, name := range note.Instances {
		alone := &entry{Note: note}
		alone.Instances, alone.More = []string{name}, 0
		named := seq.Filter(near, func(e *event) bool { return e.about(name) })
		if n := slices.IndexFunc(named, func(e *event) bool { return e.effect == evictedVMs }); n >= 0 && note.Evicted {
			alone.Guess, alone.events = false, named[n:n+1]
		}
		if alone.events != nil || slices.ContainsFunc(named, alone.fits) {
			entries = append(entries, alone)
		} else {
			rest.Instances = append(rest.Instances, name)
		}
	}
	if len(rest.Instances) > 0 {
		entries = append(entries, rest)
	}
	return entries
}

// fits reports whether the event's operation could have caused the entry's change.
func (e *entry) fits(ev *event) bool {
	if len(ev.Instances) > 0 && len(e.Instances) > 0 && !slices.ContainsFunc(e.Instances, ev.about) {
		return false
	}
	switch e.Kind {
	case api.HistorySize:
		return ev.effect == wroteSet || (ev.effect == deletedVMs && e.Target != nil && e.Target.To < e.Target.From)
	case api.HistoryRemoval:
		return ev.effect == deletedVMs || (ev.effect == wroteSet && e.Target != nil)
	case api.HistoryStop:
		return ev.effect == stoppedVMs
	case api.HistoryStart:
		return ev.effect == startedVMs
	case api.HistoryPool:
		if e.Target != nil {
			return ev.effect == deletedSet
		}
	default:
	}
	return ev.effect == wroteSet || ev.effect == wroteTags
}

// attribute gives each entry the events that may be about its change.
func (c calls) attribute(entries []*entry) {
	found := seq.Filter(entries, func(e *entry) bool { return !e.Since.IsZero() && (e.Guess || !e.Evicted) })
	// Most events fall between the last reading and the one that found the change.
	for _, e := range found {
		e.choose(between(c.events, e.Since, e.At), true)
	}
	// A reading shows a slow operation before its event comes. Such an event most likely belongs to the latest change that
	// fits, so go backward.
	for _, e := range slices.Backward(found) {
		e.choose(seq.Filter(between(c.events, e.At, e.At.Add(slowTime)), func(ev *event) bool {
			return ev.effect != wroteTags || ev.At.Sub(e.At) <= logTime // a call on the tags alone is never slow
		}), false)
	}
	// A reading can lag behind an event, but not for long. In a quiet pool the last reading may be half an hour old.
	for _, e := range found {
		e.choose(between(between(c.events, e.Since.Add(-logTime), e.Since), e.At.Add(-lagTime), e.At), false)
	}
	for _, e := range entries {
		if e.Call != "" {
			e.events = c.announcing(e)
		}
	}
}

// choose gives the entry those of the events that fit, unless it has some already.
func (e *entry) choose(events []*event, timely bool) {
	if e.events != nil {
		return
	}
	events = seq.Filter(events, func(ev *event) bool { return e.fits(ev) && (ev.usedAt.IsZero() || ev.usedAt.Equal(e.At)) })
	foreign := seq.Filter(events, func(ev *event) bool { return ev.ours == nil })
	if len(foreign) == 0 {
		return
	}
	// If one of our writes also fits one of these events, it may have been matched to the wrong one. So keep its event too.
	e.events = seq.Filter(events, func(ev *event) bool {
		return ev.ours == nil || slices.ContainsFunc(foreign, func(f *event) bool { return slices.Contains(ev.ours.fitting, f) })
	})
	if len(e.events) == 1 {
		e.events[0].usedAt = e.At
	}
	// If the change seemed to be Azure's own, an event about a write of the set is weak evidence against that, because any
	// change to a set raises such an event.
	proven := e.Actor == api.ActorOutside || slices.ContainsFunc(foreign, func(ev *event) bool {
		return len(ev.Instances) > 0 || (timely && ev.effect != wroteSet)
	})
	e.Actor, e.Evicted, e.Guess = api.ActorOutside, false, !proven
}

// announcing returns the event of the write that a request led to, and any unmatched events that also fit that write.
func (c calls) announcing(request *entry) []*event {
	var first *write
	for _, w := range between(c.writes, request.At, request.At.Add(margin)) {
		waited := w.Since.Sub(request.At)
		if w.Call == request.Call && !w.Failed && waited >= 0 && waited <= queueTime && (first == nil || w.Since.Before(first.Since)) {
			first = w
		}
	}
	if first == nil || first.taken == nil {
		return nil
	}
	return seq.Filter(first.fitting, func(e *event) bool { return e == first.taken || (e.ours == nil && e.usedAt.IsZero()) })
}
