package results

import (
	"math"
	"slices"

	"sweepbot/internal/lists"
)

// median is 0 for no values.
func median(values []float64) float64 { return quantile(values, 0.5) }

// quantile interpolates between the two nearest values. It is 0 for no values.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	at := q * float64(len(sorted)-1)
	below, above := sorted[int(math.Floor(at))], sorted[int(math.Ceil(at))]
	return below + (at-math.Floor(at))*(above-below)
}

// distances are how far each value is from their median.
func distances(values []float64) []float64 {
	middle := median(values)
	return lists.Map(values, func(value float64) float64 { return math.Abs(value - middle) })
}

// near reports whether two positive values differ by no more than a fraction, whichever is the larger.
func near(a, b, fraction float64) bool { return max(a, b)/min(a, b)-1 <= fraction }

// mean needs at least one value.
func mean(values []float64) float64 {
	sum := 0.0
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

func square(value float64) float64 { return value * value }
