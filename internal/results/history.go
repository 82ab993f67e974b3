package results

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"sweepbot/internal/matrix"
)

// HistoryDepth is how many of a point's newest baselines Compare can use. It
// allows for each being stored twice: by a pull request, and by its merge.
const HistoryDepth = 2 * maxPastValues

// sample is what one run measured of one point: one row, unless the run repeated
// the point or has rows that cannot be distinguished. Their median is used.
type sample []Measurement

func (s sample) rows() []Row { return each(s, func(m Measurement) Row { return m.Row }) }

func (s sample) value(spec metricSpec) (float64, bool) {
	values := spec.values(s.rows())
	return median(values), values != nil
}

// pointHistory is a point that was measured now, with its past.
type pointHistory struct {
	now sample
	// past is newest first.
	past []sample
}

// pointHistories pairs each measured point with the history that unambiguously belongs to it.
func pointHistories(current, history []Measurement) []pointHistory {
	earlier := map[string][]Measurement{}
	for _, m := range slices.SortedStableFunc(slices.Values(history), func(a, b Measurement) int { return b.compare(a.Origin) }) {
		series := m.series()
		earlier[series] = append(earlier[series], m)
	}
	var all []pointHistory
	for _, series := range matrix.GroupBy(current, Measurement.series) {
		past := earlier[series[0].series()]
		pastVariants := each(past, Measurement.variant)
		present := distinct(each(series, Measurement.variant))
		known := distinct(slices.Concat(present, pastVariants))
		for _, now := range matrix.GroupBy(series, func(m Measurement) string { return fmt.Sprintf("%q", m.variant()) }) {
			var own []Measurement
			point := now[0].variant()
			for i, m := range past {
				// A variant that this run also measured is a separate point, even if the two differ only in a missing label.
				isOtherPoint := !maps.Equal(point, pastVariants[i]) && pastVariants[i].isAmong(present)
				if !isOtherPoint && point.isSamePoint(pastVariants[i], known) {
					own = append(own, m)
				}
			}
			all = append(all, pointHistory{now, byRun(own)})
		}
	}
	return all
}

func (v variant) isAmong(others []variant) bool {
	return slices.ContainsFunc(others, func(other variant) bool { return maps.Equal(v, other) })
}

func distinct(variants []variant) []variant {
	var kept []variant
	for _, v := range variants {
		if !v.isAmong(kept) {
			kept = append(kept, v)
		}
	}
	return kept
}

// isSamePoint reports whether two of the known variants of a series are the same point.
// A variant with missing labels matches another only if no third variant matches just one of them.
func (v variant) isSamePoint(other variant, known []variant) bool {
	return !slices.ContainsFunc(known, func(third variant) bool { return third.agrees(v) != third.agrees(other) })
}

// byRun groups measurements, which must be sorted by origin, into one sample for each run.
func byRun(sorted []Measurement) []sample {
	var samples []sample
	for i, m := range sorted {
		if i == 0 || m.compare(sorted[i-1].Origin) != 0 {
			samples = append(samples, nil)
		}
		samples[len(samples)-1] = append(samples[len(samples)-1], m)
	}
	return samples
}

// usablePast leaves out the runs whose value cannot be a baseline: absent, or 0.
func (r pointHistory) usablePast(spec metricSpec) []sample {
	return slices.DeleteFunc(slices.Clone(r.past), func(s sample) bool {
		value, _ := s.value(spec)
		return value == 0
	})
}

// historyOf returns the point's values of one metric, if it has a value now and a baseline.
func (r pointHistory) historyOf(spec metricSpec) (metricHistory, bool) {
	now, measured := r.now.value(spec)
	runs := r.usablePast(spec)
	if !measured || len(runs) == 0 {
		return metricHistory{}, false
	}
	// The same value again is the same result uploaded again, not a rerun without noise.
	past := slices.Compact(each(runs, func(s sample) float64 { return median(spec.values(s.rows())) }))
	t := metricHistory{now: now, past: past[:min(len(past), maxPastValues)]}
	if spec.metric == Score {
		t.samplingError = math.Hypot(r.now.standardError(), runs[0].standardError()) / past[0]
	}
	return t, true
}

func (s sample) standardError() float64 {
	return median(metricSpec{metric: Score, fields: []string{standardError}}.values(s.rows()))
}

func historiesOf(spec metricSpec, points []pointHistory) []metricHistory {
	var all []metricHistory
	for _, point := range points {
		if t, ok := point.historyOf(spec); ok {
			all = append(all, t)
		}
	}
	return all
}
