package results

import (
	"cmp"
	"slices"

	"sweepbot/internal/lists"
)

// curvePoints is the points of one curve, now and before.
type curvePoints struct {
	// measured is sorted by parallelism and concurrency.
	measured []point
	// gone are the points that the change takes away, and kept those that it leaves but did not measure.
	gone, kept []point
	// returned are the measured points that count as new since the history had retired them, with their past on the present image.
	returned []point
	// missing are the points of a pipeline's test that its latest baseline has, and that it did not measure. No config of ours lists them.
	missing []point
	// mayBePartial means that many more points are gone than added, and that no plan says they were dropped.
	mayBePartial bool
}

// newCurvePoints sorts out the history's points for one key's part of a whole curve. It goes by the base commit if there is a plan.
func newCurvePoints(now, whole, history []record, planned bool) curvePoints {
	measured, others := pairWithPast(now, history)
	slices.SortStableFunc(measured, func(a, b point) int {
		return cmp.Or(a.place().compare(b.place()), cmp.Compare(a.latest().Key, b.latest().Key))
	})
	for i, m := range measured {
		// What was measured of a point that the base has since dropped says nothing of the base.
		if m.isStale() && m.past[0][0].onBase == nil && m.now[0].onBase == nil && m.now[0].HasConfig() {
			measured[i].past = nil
		}
		measured[i].now = m.withoutFailedAttempts()
	}
	p := curvePoints{measured: measured}
	if now[0].isTest() {
		p.missing = lists.Filter(others, func(other point) bool { return other.latest().compare(history[0].Origin) >= 0 })
	}
	if planned {
		p.gone, p.kept = splitByBase(others, now)
		p.gone = lists.Filter(p.gone, func(gone point) bool { return !isMeasuredIn(whole, gone.latest().Row) })
	} else if len(history) > 0 {
		p.inferBase(others, history)
	}
	p.preferLikeFiles()
	if now[0].Task() != "" {
		p.lendScores()
	}
	return p
}

// withoutFailedAttempts takes a point's bad rows for those of a failed attempt, if it has a good one and more rows than before.
func (p point) withoutFailedAttempts() sample {
	best := quantile(success.values(p.now.rows()), 1)
	good := lists.Filter(p.now, func(r record) bool {
		share, counted := r.Success()
		return r.IsGood() && !r.AdmitsFailure() && (!counted || share >= leastSuccess*best)
	})
	if good == nil || p.past != nil && len(p.past[0]) >= len(p.now) {
		return p.now
	}
	return good
}

// isMeasuredIn reports whether any key has measured a row's point.
func isMeasuredIn(now []record, row Row) bool {
	return slices.ContainsFunc(now, func(r record) bool { return r.CouldBe(Measurement{Row: row}) })
}

func splitByBase(unmeasured []point, now []record) (gone, kept []point) {
	keys := keysOf(now)
	// What another key drops may have moved here.
	gainsPoints := slices.ContainsFunc(now, func(r record) bool { return r.onBase == nil })
	for _, p := range unmeasured {
		r := p.latest()
		isOwn := slices.Contains(keys, r.Key)
		switch {
		case r.onBase == nil:
		case r.onBase.Dropped && (isOwn || gainsPoints):
			gone = append(gone, p)
		case isOwn:
			kept = append(kept, p)
		}
	}
	return gone, kept
}

// old are the points whose baselines make up the curve as it was.
func (p curvePoints) old() []point { return slices.Concat(p.stayed(), p.gone, p.kept) }

func keysOf(records []record) []string {
	keys := lists.Filter(lists.Map(records, func(r record) string { return r.Key }), func(key string) bool { return key != "" })
	slices.Sort(keys)
	return slices.Compact(keys)
}

// lendScores gives an eval with no past the scores of the other points, since parallelism should not change them.
func (p curvePoints) lendScores() {
	var scores sample
	for _, other := range slices.Concat(p.measured, p.gone, p.kept) {
		if other.past != nil {
			scores = append(scores, other.past[0]...)
		}
	}
	plain := lists.Filter(scores, func(r record) bool { return !r.stale })
	if plain != nil {
		scores = plain
	}
	slices.SortStableFunc(scores, func(a, b record) int { return b.compare(a.Origin) })
	for i, measured := range p.measured {
		if measured.past == nil && scores != nil {
			p.measured[i].past = []sample{scores}
		}
	}
}

// stayed are the measured points that have a past.
func (p curvePoints) stayed() []point {
	return lists.Filter(p.measured, func(measured point) bool { return measured.past != nil })
}

// added are the measured points that are new, and not merely without a result on the base.
func (p curvePoints) added() []point { return lists.Filter(p.measured, point.isNew) }

// compared are the points whose past bears on the verdict.
func (p curvePoints) compared() []point {
	if p.added() == nil {
		return p.stayed()
	}
	return p.old()
}

func (p curvePoints) withoutStale() curvePoints {
	p.measured = slices.Clone(p.measured)
	for i, measured := range p.measured {
		if measured.isStale() {
			p.measured[i].past = nil
		}
	}
	return p
}

// mainMetric is the first that the curve has, or had. Only a pipeline's test may lead with another than the first.
func (p curvePoints) mainMetric() metricSpec {
	var rows []Row
	for _, measured := range p.measured {
		rows = append(rows, measured.now.rows()...)
		if measured.past != nil {
			rows = append(rows, measured.past[0].rows()...)
		}
	}
	if rows[0].isTest() {
		return leadingMetric(rows...)
	}
	return metricsOf(rows[0])[0]
}
