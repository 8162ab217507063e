package size

import (
	"cmp"
	"slices"

	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/seq"
	"headcount.dev/headcount/internal/text"
)

const maxReceipts = 200

// Receipt remembers the Idempotency-Key of a request that took effect, or may have.
type Receipt struct {
	Key   string `json:"key"`             // a digest
	Delta int    `json:"delta"`           // negative for a decrease
	Asked int    `json:"asked,omitempty"` // what a partial request wanted, if that was more
	// Unsure means that the write got no answer, and others changed the set before a reading could tell.
	Unsure bool `json:"unsure,omitempty"`
}

// NewReceipt returns the Receipt for a request. One without a key matches no other.
func NewReceipt(key string, delta int) Receipt {
	if key != "" {
		key = text.Digest(key)
	}
	return Receipt{Key: key, Delta: delta}
}

func (r Receipt) asked() int {
	return cmp.Or(r.Asked, r.Delta)
}

// Receipts are a pool's last receipts.
type Receipts []Receipt

// Done reports whether the request has taken effect before.
func (rs Receipts) Done(request Receipt) (bool, error) {
	n := slices.IndexFunc(rs, func(r Receipt) bool { return r.Key == request.Key })
	switch {
	case n < 0:
		return false, nil
	case rs[n].asked() != request.asked():
		return false, fault.New(fault.Invalid, "this Idempotency-Key was used for a different request")
	case rs[n].Unsure:
		return false, fault.New(fault.Refused, "nobody can tell whether the first request with this Idempotency-Key took effect; look at the pool, and use a new key")
	}
	return true, nil
}

func (rs *Receipts) add(request Receipt) {
	if request.Key != "" {
		*rs = seq.Last(append(*rs, request), maxReceipts)
	}
}
