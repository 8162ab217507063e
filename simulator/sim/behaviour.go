package sim

import (
	"fmt"
	"slices"
	"strings"
)

// Behaviour is one answer to what sku.capacity counts, which Azure does not document.
type Behaviour string

const (
	// Counted includes Failed instances. Capacity drops when a delete is
	// accepted and returns if it fails.
	Counted Behaviour = "counted"
	// Uncounted lists Failed instances but leaves them out of the capacity.
	Uncounted Behaviour = "uncounted"
	// Rollback never lists a failed creation, and takes its capacity back.
	Rollback Behaviour = "rollback"
	// Lagging keeps a deleted instance in the capacity until Lag after the delete has finished, or until a PATCH sets the
	// capacity.
	Lagging Behaviour = "lagging"
	// Unlisted never lists a failed creation, and leaves its place in the capacity until the next write fills it.
	Unlisted Behaviour = "unlisted"
)

// Behaviours lists all behaviours, the default first.
func Behaviours() []Behaviour { return []Behaviour{Counted, Uncounted, Rollback, Lagging, Unlisted} }

func (b Behaviour) listsFailures() bool { return b != Rollback && b != Unlisted }

// ParseBehaviour reads a behaviour's name in any letter case. Empty means Counted.
func ParseBehaviour(name string) (Behaviour, error) {
	b := Behaviour(strings.ToLower(strings.TrimSpace(name)))
	if b == "" {
		return Counted, nil
	}
	if !slices.Contains(Behaviours(), b) {
		return "", fmt.Errorf("unknown behaviour %q: use one of %v", name, Behaviours())
	}
	return b, nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Behaviour) UnmarshalText(text []byte) (err error) {
	*b, err = ParseBehaviour(string(text))
	return err
}
