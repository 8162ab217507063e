package api

import "time"

// Direction is the way of scaling that a pause stops.
type Direction string

// The directions.
const (
	Up   Direction = "up"
	Down Direction = "down"
	Both Direction = "all"
)

// Pause stops headcount from scaling a pool in one direction or both.
type Pause struct {
	Direction Direction `json:"direction"`
	Reason    string    `json:"reason"`
	Until     time.Time `json:"until,omitzero"` // It is the earlier end if both directions are paused, and zero if a tag causes the pause.
}
