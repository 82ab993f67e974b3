// Package lists has the operations on slices that the standard library lacks. None changes its input.
package lists

import "slices"

// Map converts each item. It never returns nil, so that an empty list is [] in JSON.
func Map[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Filter returns the items that keep accepts, in a new slice. It is nil where there are none.
func Filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Prefer narrows the items to those that agree, unless none does.
func Prefer[T any](items []T, agrees func(T) bool) []T {
	if agreeing := Filter(items, agrees); agreeing != nil {
		return agreeing
	}
	return items
}

// Distinct keeps the first of equal items, in their order. It is nil where there are none.
func Distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	var kept []T
	for _, item := range items {
		if !seen[item] {
			seen[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}

// Median is the middle of at least one value. Halving first keeps the largest from overflowing.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[(len(sorted)-1)/2]/2 + sorted[len(sorted)/2]/2
}
