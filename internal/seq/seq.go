// Package seq has the few helpers for slices that the standard library lacks.
package seq

import "slices"

// Last returns the last n items, or all if there are fewer.
func Last[S ~[]T, T any](items S, n int) S {
	return items[max(0, len(items)-n):]
}

// Count says how many items match.
func Count[T any](items []T, match func(T) bool) int {
	n := 0
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}

// Filter returns a new slice of the items that match.
func Filter[S ~[]T, T any](items S, match func(T) bool) S {
	found := slices.Clone(items[:0]) // The result is nil only if items is nil.
	for n, item := range items {
		if match(item) {
			// Allocating at the first match costs nothing in the common case that no item matches.
			found = append(slices.Grow(found, len(items)-n), item)
		}
	}
	return found
}

// Map returns what convert makes of each item. The result is never nil.
func Map[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for n, item := range items {
		converted[n] = convert(item)
	}
	return converted
}
