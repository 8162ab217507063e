package size

import (
	"slices"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/seq"
)

// An increase that got no answer may have taken effect, may still do so, or never will. As long as the ETag is unchanged, the
// same write can be sent again, because only one of the two can match that ETag. Once it has changed, only a reading can tell
// what happened.

// maxRepeats is how often a write is sent again. After that, readings must settle it.
const maxRepeats = 3

// inDoubt is the error for an increase whose write no reading has settled yet.
func inDoubt() error {
	return NotNow("the write got no answer and may still take effect; a request with the same Idempotency-Key will tell")
}

// repeatable reports whether an increase waits for an answer, and sending it again could get one.
func repeatable(s Snapshot, i Increase) bool {
	return i.Stage == api.Sent && i.Repeats < maxRepeats && !i.Rewrites && i.ETag == s.Traits().ETag && !s.Traits().InFlux
}

// planRepeat plans the same write again, provided that the new reading leads to the same number.
func (f Fresh) planRepeat(increase Increase) (Plan, error) {
	s := f.state
	again := increaseBy(s, increase.Request)
	same := again.To == increase.To && again.Parked == increase.Parked && again.Spare <= increase.Spare
	if !repeatable(s, increase) || !same || f.skippedList || s.PausedUp() != nil || s.Hold().Why != "" {
		return Plan{}, inDoubt()
	}
	return Plan{increase: &increase}, nil
}

// Repeating reports whether a queued increase is about to be sent again.
func (s Snapshot) Repeating() bool {
	return nextRepeat(s) >= 0
}

// nextRepeat returns the index of a queued increase that got no answer and can be sent again, or -1.
func nextRepeat(s Snapshot) int {
	return slices.IndexFunc(s.Increases, func(i Increase) bool {
		return i.Queued && repeatable(s, i) && seq.Count(s.Queued, sentIn(i)) == i.Request.Delta
	})
}

// awaitRepeat makes a delete wait until an unanswered increase has been sent again. The delete would change the ETag, and then
// nobody could ever tell whether the increase took effect.
func awaitRepeat(s Snapshot) error {
	if s.Repeating() && s.PausedUp() == nil {
		return NotNow("an increase of pool %s got no answer, and is sent again first", s.ID)
	}
	return nil
}

// dropUnanswered forgets the matching increases that never got an answer. If one may have taken effect all the same, its
// idempotency key stays used, and its queued placeholders fail instead of being sent a second time.
func dropUnanswered(s Snapshot, unsure bool, match func(Increase) bool) (facts []Fact) {
	s.Increases = slices.DeleteFunc(s.Increases, func(i Increase) bool {
		drop := !i.accepted() && match(i)
		if drop && (unsure || i.Rewrites) {
			s.Kind().IncreaseEnded(s, i, pool.Aborted) // the backend may have stored the number, and then failed
			s.Receipts.add(Receipt{Key: i.Request.Key, Delta: i.Request.asked(), Unsure: true})
			facts = append(facts, failQueued(s, pool.NewFailure("OutcomeUnknown", "the write got no answer, and nobody can tell whether it took effect"), sentIn(i))...)
		}
		return drop
	})
	return facts
}

// settleUnanswered finds out from a reading whether an increase that got no answer took effect. If several could have, it picks
// the one whose number is nearest to the capacity.
func settleUnanswered(s Snapshot, unexpectedArrivals bool) (facts []Fact) {
	var likely *Increase
	distance := func(i *Increase) int { return max(i.To-s.Capacity, s.Capacity-i.To) }
	for n := range s.Increases {
		i := &s.Increases[n]
		landed := s.Kind().Landed(s, *i, unexpectedArrivals)
		if i.Lowers && s.Capacity > i.To {
			landed = false // a capacity above the number proves nothing, since the old one was too
		}
		if !i.accepted() && landed && (likely == nil || distance(i) <= distance(likely)) {
			likely = i
		}
	}
	if likely != nil {
		likely.Reflected = s.Capacity >= likely.To || !s.Traits().InFlux
		facts = acceptIncrease(s, likely, "")
	}
	// Once the ETag has changed, no later reading can tell more. If it stays the same for long enough, the write never arrived.
	facts = append(facts, dropUnanswered(s, true, func(i Increase) bool { return outdates(s, i.ETag) })...)
	return append(facts, dropUnanswered(s, false, func(i Increase) bool { return s.Age(i.At) > doubtTime && !s.Traits().InFlux })...)
}

// outdates reports whether the pool has moved on from this ETag, and the backend is not InFlux. A write that used the ETag has
// then either shown in the reading, or will never take effect.
func outdates(s Snapshot, etag string) bool {
	return s.Traits().ETag != etag && !s.Traits().InFlux
}
