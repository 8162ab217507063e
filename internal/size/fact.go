package size

import "headcount.dev/headcount/api"

// Fact is something that happened to a pool's size.
type Fact struct {
	Kind      FactKind
	Count     int
	Spare     int
	Instances []string
	Failure   *api.Failure
	Refusal   error
	Unasked   bool // the failure is our own finding, and the backend was not asked
}

// FactKind says what happened, and so which fields of a Fact are set.
type FactKind int

// The kinds of fact.
const (
	IncreaseAccepted    FactKind = iota // Count, Spare
	IncreaseQueued                      // Count
	IncreaseFailed                      // Count, Failure, Unasked
	Decreased                           // Count
	PlaceholdersDeleted                 // Count
	DeleteAccepted                      // Instances
	DeleteQueued                        // Instances
	QueuedDeleteDropped                 // Instances, Refusal
	DeleteFailed                        // Instances, Failure
	RetryRefused                        // Instances, Refusal
	UnhealthyUncounted                  // Count: the capacity has dropped for our deletes of failed or unregistered instances
	RestoreAccepted                     // Count: the number that was written
	RestoreFailed                       // Failure
)
