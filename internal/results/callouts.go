package results

import (
	"math"
	"slices"

	"sweepbot/internal/matrix"
)

// collapseTolerances is how far one point must fall to be called out. Single
// points are far noisier than a curve's median.
const collapseTolerances = 3

// noisyMetricThreshold is how far a part's TTFT or tail latency must rise to be called out.
// Those metrics vary far more between reruns than the others.
const noisyMetricThreshold = 1

// callOutOthers calls out the parts of a curve that regressed in a secondary metric, unless they are reported already.
func (c *Curve) callOutOthers(specs []metricSpec, points []pointHistory) {
	for _, spec := range specs {
		at := slices.IndexFunc(c.Others, func(f Finding) bool { return f.Metric == spec.metric })
		if at < 0 || c.Verdict == Regressed {
			continue
		}
		for _, found := range callOuts(spec, c.Others[at], points) {
			reported := slices.ContainsFunc(c.CallOuts, func(o CallOut) bool {
				return o.Verdict == Regressed && o.Parallelism == found.Parallelism && (o.Conc == 0 || o.Conc == found.Conc)
			})
			isSignificant := spec.tolerance <= steadyTolerance || found.Change > noisyMetricThreshold
			if found.Verdict == Regressed && !reported && isSignificant {
				c.CallOuts = append(c.CallOuts, found)
			}
		}
	}
}

// callOuts finds what a curve's median hides: a parallelism that changes differently
// from the others, and a single point that drops sharply.
func callOuts(spec metricSpec, curve Finding, points []pointHistory) []CallOut {
	points = slices.DeleteFunc(slices.Clone(points), func(r pointHistory) bool {
		_, compared := r.historyOf(spec)
		return !compared
	})
	if len(points) < 2 {
		return nil
	}
	groups := matrix.GroupBy(points, func(r pointHistory) [2]string { return [2]string{r.now[0].Key, r.now[0].Place().Parallelism} })
	grouped := each(groups, func(group []pointHistory) []metricHistory { return historiesOf(spec, group) })

	var found []CallOut
	for i, group := range groups {
		around := curve
		if len(groups) > 1 {
			rest := curve
			if len(groups) == 2 { // The median of two lies between them, so compare with the other group.
				rest.Change = change(grouped[1-i], curve.Threshold)
			}
			// A part of a curve is noisier than the whole, and a part of one or two points most of all.
			own, _ := learnThreshold(spec, grouped[i])
			threshold := max(own, curve.Threshold) * (1 + 1/float64(len(group)))
			if f, ok := judgePart(curve, grouped[i], rest, threshold); ok {
				found = append(found, CallOut{Place{Parallelism: group[0].now[0].Place().Parallelism}, f})
				around = f
			}
		}
		threshold := max(collapseTolerances*spec.tolerance, 2*curve.Threshold)
		for j, point := range group {
			if f, ok := judgePart(curve, grouped[i][j:j+1], around, threshold); ok && f.Verdict == Regressed {
				found = append(found, CallOut{point.now[0].Place(), f})
			}
		}
	}
	return found
}

// judgePart judges a part of a curve, and reports whether it differs from its baseline by more
// than the threshold. It must differ from the surrounding change by as much, unless it
// is a regression that would otherwise go unreported.
func judgePart(curve Finding, part []metricHistory, around Finding, threshold float64) (Finding, bool) {
	f := curve.withVerdict(change(part, curve.Threshold), threshold)
	if f.Verdict == Regressed && around.Verdict != Regressed {
		return f, true
	}
	return f, f.Verdict != Unchanged && math.Abs(f.Change-around.Change) > threshold
}
