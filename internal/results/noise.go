package results

import (
	"math"
	"slices"
)

// The rule that separates a real change from noise. docs/results.md has its reasons and its accuracy.
const (
	// maxPastValues is how many earlier values of a point count.
	maxPastValues = 10
	// baselineRuns is how many of them its baseline is the median of, at most.
	baselineRuns = 5
	// minDeltas is the fewest run-to-run changes within the tolerance that a threshold is learnt from.
	minDeltas = 5
	// A swing of more than this many tolerances was an incident, not noise.
	incidentTolerances = 3
	// standardErrors is how far a score may move, in standard errors of the difference.
	standardErrors = 2
)

// metricHistory is one metric of one point.
type metricHistory struct {
	now float64
	// past has its earlier values, newest first. There is at least one, and none is 0.
	past []float64
	// samplingError is the standard error of a score's change, as a fraction, or 0.
	samplingError float64
}

// baseline is the median of the newest values, back to the last step larger than
// the threshold. So an accepted optimisation is the baseline at once.
func (t metricHistory) baseline(threshold float64) float64 {
	level := 1
	for level < min(len(t.past), baselineRuns) && math.Abs(t.past[level]/t.past[0]-1) <= threshold {
		level++
	}
	return median(t.past[:level])
}

// deltas are the changes from each earlier value to the next, newest first. They are
// logarithms, so that a fall and the rise that undoes it have the same size.
func (t metricHistory) deltas() []float64 {
	deltas := make([]float64, len(t.past)-1)
	for i := range deltas {
		deltas[i] = math.Log(t.past[i] / t.past[i+1])
	}
	return deltas
}

// judge finds how a metric moved over some points.
func judge(spec metricSpec, histories []metricHistory) Finding {
	if len(histories) == 0 {
		return Finding{Verdict: NoBaseline, Metric: spec.metric, Threshold: spec.tolerance}
	}
	threshold, learnt := learnThreshold(spec, histories)
	return Finding{Metric: spec.metric, Learnt: learnt}.withVerdict(change(histories, threshold), threshold)
}

// change is the median over some points of how far each is from its baseline.
func change(histories []metricHistory, threshold float64) float64 {
	return median(each(histories, func(t metricHistory) float64 { return t.now/t.baseline(threshold) - 1 }))
}

// withVerdict completes a finding. It rounds first, so that the verdict follows from the figures shown.
func (f Finding) withVerdict(change, threshold float64) Finding {
	const steps = 1e6
	f.Change = math.Round(change*steps) / steps
	f.Threshold = math.Round(threshold*steps) / steps
	switch {
	case f.Loss() > f.Threshold:
		f.Verdict = Regressed
	case -f.Loss() > f.Threshold:
		f.Verdict = Improved
	default:
		f.Verdict = Unchanged
	}
	return f
}

// learnThreshold starts from the tolerance. Points with little noise lower it, down to half;
// only swings of the whole curve raise it, since the median absorbs those of single points.
func learnThreshold(spec metricSpec, histories []metricHistory) (threshold float64, learnt bool) {
	deltas := each(histories, metricHistory.deltas)
	sizes := each(slices.Concat(deltas...), math.Abs)
	threshold = spec.tolerance
	if sampling := median(each(histories, func(t metricHistory) float64 { return t.samplingError })); sampling > 0 {
		threshold = standardErrors * sampling
	} else if countAtMost(sizes, spec.tolerance) >= minDeltas {
		threshold = min(spec.tolerance, spec.tolerance/2+2*median(sizes))
		learnt = true
	}
	if swing := 1.5 * repeatedSwing(curveDeltas(deltas), incidentTolerances*spec.tolerance); swing > threshold {
		return swing, true
	}
	return threshold, learnt
}

// curveDeltas are the median changes of the whole curve, as far back as half of its points have history.
func curveDeltas(deltas [][]float64) []float64 {
	var common []float64
	for age := range maxPastValues {
		var atAge []float64
		for _, point := range deltas {
			if age < len(point) {
				atAge = append(atAge, point[age])
			}
		}
		if 2*len(atAge) < len(deltas) {
			break
		}
		common = append(common, median(atAge))
	}
	return common
}

// repeatedSwing is the largest change, up to a limit, that has twice been made and
// undone by the next. A lasting step is never undone, and a single bad run makes only one swing.
func repeatedSwing(deltas []float64, limit float64) float64 {
	var largest, second float64
	for i := 1; i < len(deltas); i++ {
		swing := min(math.Abs(deltas[i-1]), math.Abs(deltas[i]))
		isUndone := deltas[i-1]*deltas[i] < 0
		if isUndone && swing <= limit {
			second = max(second, min(largest, swing))
			largest = max(largest, swing)
		}
	}
	return second
}

func countAtMost(values []float64, limit float64) int {
	count := 0
	for _, value := range values {
		if value <= limit {
			count++
		}
	}
	return count
}

// median is 0 for no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
