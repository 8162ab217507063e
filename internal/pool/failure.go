package pool

import (
	"strings"

	"headcount.dev/headcount/internal/text"
)

// Class is the kind of failure that the autoscaler is told about.
type Class string

// The failure classes.
const (
	OutOfResources Class = "OutOfResources"
	Other          Class = "Other"
)

// Failure is why an instance or an operation failed, in the backend's words.
type Failure struct {
	Class   Class  `json:"class"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

// UnknownCode stands in where the backend gave none: the autoscaler ignores an error without a code.
const UnknownCode = "ProvisioningFailed"

// NewFailure classifies a backend's error.
func NewFailure(code, message string) *Failure {
	if code == "" {
		code = UnknownCode
	}
	return &Failure{Class: classify(code, message), Code: text.Clip(code, 100), Message: text.Clip(message, 600)}
}

func classify(code, message string) Class {
	switch strings.ToLower(code) {
	case "allocationfailed", "zonalallocationfailed", "overconstrainedallocationrequest",
		"overconstrainedzonalallocationrequest", "skunotavailable", "quotaexceeded":
		return OutOfResources
	case "operationnotallowed":
		// Throttling uses this code too; only the message tells them apart.
		if strings.Contains(strings.ToLower(message), "quota") {
			return OutOfResources
		}
	}
	return Other
}

func (f *Failure) String() string {
	if f == nil {
		return "no reason given"
	}
	return strings.TrimSuffix(f.Code+": "+f.Message, ": ")
}
