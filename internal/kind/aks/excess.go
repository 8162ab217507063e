package aks

import (
	"time"

	"headcount.dev/headcount/internal/pool"
	"headcount.dev/headcount/internal/size"
)

// When a scale-up fails, AKS keeps the count that was asked for, and tries to reach it again with every later
// write, whoever makes it. This file remembers that. The remedy in package restore sets the count back.

const (
	// MaxRestoreTries is how many times headcount tries to set the count back before it leaves that to a person.
	MaxRestoreTries = 5
	// restoreTime is longer than all those tries take.
	restoreTime = 32 * time.Minute
)

// Excess records that a failed scale-up of ours may have left AKS's count too high. AKS does not show by how much, so a reading
// does not normally clear it. A successful write of the count does.
type Excess struct {
	Since time.Time `json:"since"` // when the scale-up failed
	Tries int       `json:"tries,omitempty"`
}

// IncreaseEnded implements size.Kind.
func (k *Kind) IncreaseEnded(s size.Snapshot, increase size.Increase, status pool.Status) {
	switch {
	case status == pool.Succeeded:
		k.Excess = nil
	case !increase.Restores():
		k.Excess = &Excess{Since: s.Now}
	}
}

// AfterReading implements size.Kind. It forgets the excess if AKS's own autoscaler has taken the pool over,
// or if a person has corrected the count after we gave up.
func (k *Kind) AfterReading(s size.Snapshot) {
	agent := s.Set.AgentPool
	corrected := k.RestoreOverdue(s) && !s.Traits().InFlux && agent.Failure == nil && agent.Count == s.Standing()-len(s.Parked())
	if agent.Autoscaled || corrected {
		k.Excess = nil
	}
}

// RestoreOverdue reports whether the count is still too high, although all the tries at setting it back are used up or should be by now.
func (k *Kind) RestoreOverdue(s size.Snapshot) bool {
	e := k.Excess
	return e != nil && ((e.Tries >= MaxRestoreTries && !writing(s)) || s.Age(e.Since) >= restoreTime)
}
