package api

import "time"

// Checkup is what headcount doctor found.
type Checkup struct {
	At     time.Time `json:"at"`
	Checks []Check   `json:"checks"`
}

// Check is the result of one of doctor's checks.
type Check struct {
	Area    string  `json:"area"` // settings, azure, storage, cluster or app
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Fix     string  `json:"fix,omitempty"` // every warning and failure has one
	// AwaitsChart means that the check failed only because something is missing that the Helm chart installs.
	AwaitsChart bool `json:"awaitsChart,omitempty"`
}

// Verdict is how a check came out.
type Verdict string

// The verdicts.
const (
	CheckPassed  Verdict = "ok"
	CheckSkipped Verdict = "skipped"
	CheckWarned  Verdict = "warning"
	CheckFailed  Verdict = "failed"
)
