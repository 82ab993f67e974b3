package results

import (
	"fmt"
	"maps"
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// maxPastValues is how many earlier values of a point count. Only a drift needs them all.
const maxPastValues = 30

// HistoryDepth is how many of a point's newest baselines Compare can use. It
// allows for each being stored twice: by a pull request, and by its merge.
const HistoryDepth = 2 * maxPastValues

// record is a measurement, with how it stands to the base commit.
type record struct {
	Measurement
	// onBase is its point on the base commit. It is nil where that has none, or is not known.
	onBase *BasePoint
	// configPath takes its place for a pipeline's test.
	configPath string
	// stale means that the base commit runs other code than it did.
	stale bool
	// olderBuild means that it is a pipeline's test of another commit than the base.
	olderBuild bool
	// unexplained is nil where the commit that it ran on was not examined.
	unexplained FileVersions
	// newerImage is what has replaced its image, where no base commit tells.
	newerImage string
	// original is how it was measured, if it now stands for another curve or key.
	original *Measurement
}

// originalCurve is "" for a record that stands for its own.
func (r record) originalCurve() string {
	if r.original == nil || r.original.curve() == r.curve() {
		return ""
	}
	return r.original.curve()
}

// sample is what one run measured of one point: one row, unless the run repeated
// the point or has rows that cannot be distinguished. Their median is used.
type sample []record

func (s sample) rows() []Row { return lists.Map(s, func(r record) Row { return r.Row }) }

func (s sample) value(spec metricSpec) (float64, bool) {
	values := spec.values(s.rows())
	return median(values), values != nil
}

// point is one point of a curve, with its past.
type point struct {
	// now is nil for a point that was not measured this time.
	now sample
	// past is newest first.
	past []sample
}

func (p point) place() Place { return p.latest().Place() }

func (p point) latest() record {
	if p.now != nil {
		return p.now[0]
	}
	return p.past[0][0]
}

func (p point) isNew() bool { return p.past == nil && p.now[0].onBase == nil }

// isUnverified reports whether it is not known which code the base's point ran for its baseline.
func (p point) isUnverified() bool {
	return p.past != nil && p.past[0][0].onBase != nil && !p.past[0][0].Code.Known()
}

func (p point) hasOlderBuild() bool { return len(p.past) > 0 && p.past[0][0].olderBuild }

func (p point) isStale() bool { return len(p.past) > 0 && p.past[0][0].stale }

// pairWithPast pairs each measured point of a curve with the history that unambiguously belongs
// to it. It also returns the points that only the history has. That must be sorted newest first.
func pairWithPast(current, history []record) (measured, others []point) {
	earlier := map[string][]record{}
	for _, r := range history {
		series := r.series()
		earlier[series] = append(earlier[series], r)
	}
	now := map[string][]record{}
	for _, series := range matrix.GroupBy(current, record.series) {
		now[series[0].series()] = series
		measured = append(measured, pairSeries(series, earlier[series[0].series()])...)
	}
	unmeasured := lists.Filter(history, func(r record) bool {
		return !slices.ContainsFunc(now[r.series()], func(m record) bool { return m.CouldBe(r.Measurement) })
	})
	return measured, pastPoints(unmeasured)
}

func pairSeries(series, past []record) []point {
	pastVariants := lists.Map(past, record.variant)
	present := distinct(lists.Map(series, record.variant))
	known := distinct(slices.Concat(present, pastVariants))
	var points []point
	for _, now := range matrix.GroupBy(series, record.pointName) {
		var own []record
		v := now[0].variant()
		for i, r := range past {
			// A variant that this run also measured is a separate point, even if the two differ only in a missing label.
			isOtherPoint := !maps.Equal(v, pastVariants[i]) && pastVariants[i].isAmong(present)
			if !isOtherPoint && v.isSamePoint(pastVariants[i], known) {
				own = append(own, r)
			}
		}
		points = append(points, point{now, byRun(own)})
	}
	return points
}

// pastPoints groups a history, which must be sorted newest first, by its points.
func pastPoints(history []record) []point {
	return lists.Map(matrix.GroupBy(history, record.pointName), func(own []record) point { return point{past: byRun(own)} })
}

func (m Measurement) pointName() string { return fmt.Sprintf("%q %q", m.series(), m.variant()) }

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

// byRun groups a point's records, which must be sorted newest first, into one sample for each run.
// Where the base has gone back to code that was measured before, the runs since then are left out.
func byRun(sorted []record) []sample {
	sorted = sorted[max(0, slices.IndexFunc(sorted, func(r record) bool { return r.Code.Known() && !r.stale })):]
	var samples []sample
	for i, r := range sorted {
		if i == 0 || r.compare(sorted[i-1].Origin) != 0 {
			samples = append(samples, nil)
		}
		samples[len(samples)-1] = append(samples[len(samples)-1], r)
	}
	return samples
}

// observation is one run's value of one metric of one point.
type observation struct {
	value float64
	sample
}

// observations lists a point's earlier values of a metric, newest first. None is 0.
func (p point) observations(spec metricSpec) []observation {
	var all []observation
	isRepeat := false
	for _, s := range p.past {
		value, _ := s.value(spec)
		// A merge uploads its pull request's result once more. A third equal value is a run of its own.
		isRepeat = !isRepeat && len(all) > 0 && all[len(all)-1].value == value
		if value > 0 && !isRepeat && len(all) < maxPastValues {
			all = append(all, observation{value, s})
		}
	}
	return all
}

// likeness says whether two runs of a point ran the same code.
type likeness int

const (
	unknownCode likeness = iota
	sameCode
	otherCode
)

// marks tell what a record ran. Each is "" where it is not known.
func (r record) marks() []string {
	build := ""
	if r.isTest() {
		build = fmt.Sprintf("%.7s", r.Commit)
	}
	return []string{r.Code.Own, r.Code.Shared, r.Labels["recipe_fingerprint"], r.Labels["image"], build}
}

// likenessTo goes by marks and unexplained files, as far as both runs have them.
func (o observation) likenessTo(other observation) likeness {
	one, another := o.sample[0], other.sample[0]
	if one.originalCurve() != another.originalCurve() || one.unexplained.differing(another.unexplained) != nil {
		return otherCode
	}
	ours, theirs := one.marks(), another.marks()
	found := unknownCode
	for i := range ours {
		switch {
		case ours[i] == "" || theirs[i] == "":
		case ours[i] != theirs[i]:
			return otherCode
		default:
			found = sameCode
		}
	}
	if (one.unexplained == nil) != (another.unexplained == nil) || one.Code.Known() != another.Code.Known() {
		return unknownCode
	}
	return found
}
