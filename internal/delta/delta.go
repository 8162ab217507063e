// Package delta is the form of an overview that leaves out the pools which the caller already has.
//
// The caller names those pools by their digests. So the app need not remember its callers, and any replica can answer.
// A digest covers the pool as it is shown and not its record, since what is shown also depends on the time and the settings.
package delta

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"headcount.dev/headcount/api"
	"headcount.dev/headcount/internal/fault"
	"headcount.dev/headcount/internal/text"
)

const (
	// Query is the parameter that asks for this form, with the value true.
	Query = "delta"
	// Header lists the digests of the pools that the caller has.
	Header = "Known-Pools"
	// MaxKnown keeps that header within the 8 kB that proxies allow. Any further pools come whole.
	MaxKnown = 800

	digestLength = 8
)

// Overview has an entry for each pool.
type Overview struct {
	api.Overview
	Pools   struct{} `json:"pools,omitzero"` // hides the embedded field
	Entries []Entry  `json:"entries"`
}

// Entry is one pool. Its age is kept outside the digest, since every sweep changes the age.
type Entry struct {
	ID         api.PoolID      `json:"id"`
	Digest     string          `json:"digest"`
	ObservedAt time.Time       `json:"observedAt"`
	AgeSeconds int             `json:"ageSeconds"`
	Pool       json.RawMessage `json:"pool,omitempty"` // without its age; left out if the caller has it
}

// ParseHeader returns the digests in a Header.
func ParseHeader(header string) (map[string]bool, error) {
	if strings.Count(header, ",") >= MaxKnown {
		return nil, fault.New(fault.TooLarge, "%s may have at most %d digests", Header, MaxKnown)
	}
	digests := map[string]bool{}
	for digest := range strings.FieldsFuncSeq(header, func(r rune) bool { return r == ',' || r == ' ' }) {
		if len(digest) != digestLength {
			return nil, fault.New(fault.Invalid, "%s must list the digests of an earlier answer, and %q is none", Header, text.Clip(digest, 40))
		}
		digests[digest] = true
	}
	return digests, nil
}

// Of returns an overview without the pools whose digests are given.
func Of(overview api.Overview, digests map[string]bool) (Overview, error) {
	d := Overview{Overview: overview, Entries: make([]Entry, len(overview.Pools))}
	for n, view := range overview.Pools {
		entry := Entry{ID: view.ID, ObservedAt: view.ObservedAt, AgeSeconds: view.AgeSeconds}
		view.ObservedAt, view.AgeSeconds = time.Time{}, 0
		encoded, err := json.Marshal(view)
		if err != nil {
			return Overview{}, err
		}
		sum := sha256.Sum256(encoded)
		if entry.Digest = base64.RawURLEncoding.EncodeToString(sum[:])[:digestLength]; !digests[entry.Digest] {
			entry.Pool = encoded
		}
		d.Entries[n] = entry
	}
	return d, nil
}

// Known is what a caller has, by digest. It is replaced, never changed, and holds JSON so that no two overviews share anything.
type Known map[string]json.RawMessage

// Header returns the value for the header of that name.
func (k Known) Header() string {
	return strings.Join(slices.Sorted(maps.Keys(k)), ",")
}

// Complete rebuilds the whole overview from the answer to a request with k's Header, and returns what the caller now has.
// It reports false for an answer that does not give every pool.
func (k Known) Complete(d Overview) (api.Overview, Known, bool) {
	overview := d.Overview
	if d.Entries == nil {
		return api.Overview{}, nil, false
	}
	next := Known{}
	overview.Pools = make([]api.Pool, len(d.Entries))
	for n, entry := range d.Entries {
		if entry.Pool == nil {
			entry.Pool = k[entry.Digest]
		}
		view := &overview.Pools[n]
		if json.Unmarshal(entry.Pool, view) != nil || view.ID != entry.ID || view.ID == "" {
			return api.Overview{}, nil, false
		}
		view.ObservedAt, view.AgeSeconds = entry.ObservedAt, entry.AgeSeconds
		if len(next) < MaxKnown {
			next[entry.Digest] = entry.Pool
		}
	}
	return overview, next, true
}
