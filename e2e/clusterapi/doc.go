// Package clusterapi tests Cluster API pools against real API servers, with the shipped rights.
// No controller runs, so the tests play its part.
package clusterapi
