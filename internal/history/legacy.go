package history

import (
	"strings"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
)

// FromSizes makes notes of the size changes in a record of formats 1 to 3. Those formats name the actor only in the text.
func FromSizes(id pool.ID, changes []api.SizeChange) (notes []Note) {
	backend := api.ActorAzure
	if strings.Contains(id.Group(), ":") {
		backend = api.ActorClusterAPI // only its pools have a colon in their group
	}
	queued := map[string]bool{} // by the cause's first word
	for _, change := range changes {
		note := Note{At: change.At, Pool: id, Kind: api.HistorySize, Cause: change.Cause, Actor: api.ActorAPI, Guess: true}
		if change.From != change.To {
			note.Target = &api.TargetChange{From: change.From, To: change.To}
		}
		verb, _, _ := strings.Cut(change.Cause, " ")
		switch says := func(words string) bool { return strings.Contains(change.Cause, words) }; {
		case says("first reading"):
			note.Kind, note.Actor, note.Guess = api.HistoryPool, api.ActorHeadcount, false
		case change.Failure:
			note.Kind, note.Actor = api.HistoryFailure, backend
		case says("the set was deleted"), says("left headcount's scope"):
			note.Kind, note.Actor = api.HistoryPool, api.ActorOutside
		case says("changed outside"):
			note.Actor = api.ActorOutside
		case says("the capacity stays"):
			note.Actor = backend
		case says(" queued"):
			queued[verb] = true
		case says(" accepted") && queued[verb] && note.Target == nil:
			queued[verb] = false
			continue
		case strings.HasPrefix(change.Cause, "the capacity "): // the capacity has only caught up with an earlier change
			continue
		}
		notes = append(notes, note)
	}
	return notes
}
