// Package faults breaks each outside system in turn, and checks that the ledger and the Nodes end equal to Azure.
package faults
