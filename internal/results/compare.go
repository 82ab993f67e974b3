package results

import (
	"cmp"
	"slices"

	"sweepbot/internal/matrix"
)

// Compare judges measurements against the baselines in history. removed are the
// jobs that the change deletes; their points are listed as dropped.
func Compare(current, history []Measurement, removed ...matrix.Job) Comparison {
	c := Comparison{Curves: []Curve{}}
	for _, points := range matrix.GroupBy(pointHistories(current, history), func(r pointHistory) string { return r.now[0].curve() }) {
		c.Curves = append(c.Curves, compareCurve(points))
	}
	slices.SortFunc(c.Curves, func(a, b Curve) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.regressionSize(), a.regressionSize()), cmp.Compare(a.Name, b.Name))
	})
	c.dropRemoved(current, removed)
	return c
}

// rank orders curves by how much they need a reviewer.
func (c Curve) rank() int {
	switch {
	case c.Verdict == Regressed:
		return 0
	case c.Regressed():
		return 1
	case c.Verdict == Improved:
		return 2
	case c.Verdict == Unchanged:
		return 3
	}
	return 4
}

// regressionSize is how much worse a regressed curve got, and 0 for any other.
func (c Curve) regressionSize() float64 {
	if c.Verdict != Regressed {
		return 0
	}
	return c.Loss()
}

func compareCurve(points []pointHistory) Curve {
	slices.SortStableFunc(points, func(a, b pointHistory) int {
		return cmp.Or(a.now[0].Place().compare(b.now[0].Place()), cmp.Compare(a.now[0].Key, b.now[0].Key))
	})
	var rows []Row
	var keys []string
	for _, point := range points {
		rows = append(rows, point.now.rows()...)
		if point.now[0].Key != "" {
			keys = append(keys, point.now[0].Key)
		}
	}
	slices.Sort(keys)
	curve := Curve{Name: rows[0].CurveName(), Keys: slices.Compact(keys)}
	primary := primaryMetric(rows...)

	thresholds := map[Metric]float64{}
	for _, spec := range metricsOf(rows[0]) {
		finding := judge(spec, historiesOf(spec, points))
		thresholds[spec.metric] = finding.Threshold
		if spec.metric == primary.metric {
			curve.Finding = finding
		} else if finding.Verdict != NoBaseline {
			curve.Others = append(curve.Others, finding)
		}
	}
	for _, point := range points {
		compared := point.compared(primary, thresholds)
		if len(curve.Keys) > 1 {
			compared.Key = point.now[0].Key
		}
		curve.Points = append(curve.Points, compared)
		if curve.Verdict == NoBaseline {
			continue
		}
		past := point.usablePast(primary)
		if len(past) == 0 {
			curve.Added = append(curve.Added, compared.Place)
			continue
		}
		if newest := past[0][0].Origin; newest.compare(curve.Baseline) > 0 {
			curve.Baseline = newest
		}
	}
	curve.CallOuts = callOuts(primary, curve.Finding, points)
	curve.callOutOthers(metricsOf(rows[0]), points)
	return curve
}

// compared returns the point's values next to the baselines that it was judged against.
func (r pointHistory) compared(primary metricSpec, thresholds map[Metric]float64) ComparedPoint {
	now := func(spec metricSpec) float64 { return median(spec.values(r.now.rows())) }
	before := func(spec metricSpec) float64 {
		if t, ok := r.historyOf(spec); ok {
			return t.baseline(thresholds[spec.metric])
		}
		return 0
	}
	return ComparedPoint{Place: r.now[0].Place(), Node: r.now[0].Node, Now: figures(primary, now), Before: figures(primary, before)}
}
