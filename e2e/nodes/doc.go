// Package nodes tests what headcount does to a cluster's objects, against a real API server under
// the shipped roles and against the simulator: in process on a clock that can jump, and as `serve`.
package nodes
