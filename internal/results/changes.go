package results

import (
	"cmp"
	"math"
	"slices"

	"sweepbot/internal/changepoint"
	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// Change is a step or a drift in a curve's history.
type Change struct {
	Kind   changepoint.Kind
	Metric Metric
	// It came after the commit Before, and no later than After. Other commits may lie between
	// those of a step: any that did not measure its points, and measured ones where noise hides its place.
	Before, After Origin
	// Size is a fraction of the level before, and Low and High are its interval of about 95%. A rise from 0 is infinite.
	Size, Low, High float64
	// Points is nil for a change of the whole curve.
	Points []Place
	// SameCode means that its points are known to have run the same Code and image from Before to After.
	// The cause then lies outside the repository, or in an unexplained file.
	SameCode bool
	// OldNodes and NewNodes ran the two levels. They are given only where they may explain the change, and a step is then unconfirmed.
	OldNodes, NewNodes []string
}

// IsLoss reports whether the change is for the worse.
func (c Change) IsLoss() bool { return (c.Size > 0) == c.Metric.LowerIsBetter() }

// Changes is what a curve's history shows of its main metric, and what it cannot show.
type Changes struct {
	// Found is oldest first.
	Found []Change
	// TooShort means that the curve, since it was last retuned, has too few results to confirm a step.
	TooShort bool
	// Otherwise a step might not have shown below CurveBound, or below PointBound in one point.
	CurveBound, PointBound float64
	// Unjudged are the points that have too few results.
	Unjudged []Place
	// Retuned are the commits from which on the curve shares no point with its past.
	Retuned []Origin
}

// ChangeFinder finds the steps and drifts of curves.
type ChangeFinder struct{ noise noiseModel }

// NewChangeFinder learns the noise of all the curves in a history.
func NewChangeFinder(history []Measurement) ChangeFinder {
	return ChangeFinder{learnNoise(ByCommit(history))}
}

func learnNoise(commits [][]Measurement) noiseModel {
	records := lists.Map(slices.Concat(commits...), func(m Measurement) record { return record{Measurement: m} })
	slices.Reverse(records)
	return newNoiseModel(matrix.GroupBy(records, record.curve))
}

// originOf prefers the run of a commit that names its pull request, which a later run on a schedule does not.
func originOf(commit []Measurement) Origin {
	runs := lists.Prefer(commit, func(m Measurement) bool { return m.Pull != 0 })
	return runs[len(runs)-1].Origin
}

// Find searches one key's curve, given as ByCommit groups it, with at least one commit.
func (f ChangeFinder) Find(commits [][]Measurement) Changes {
	rows := lists.Map(commits[len(commits)-1], func(m Measurement) Row { return m.Row })
	spec := leadingMetric(rows...)
	curveNoise := f.noise.of(rows[0], spec)
	timelines := timelinesOf(commits, spec)
	offsets := nodeOffsets(timelines, spec)
	if len(offsets) > 0 {
		corrected := withoutOffsets(commits, offsets, spec)
		timelines = timelinesOf(corrected, spec)
		// What was learnt before took the nodes' speeds for noise.
		curveNoise = learnNoise(corrected).of(rows[0], spec)
	}
	origin := func(commit int) Origin { return originOf(commits[commit]) }

	all := Changes{TooShort: true}
	for i, points := range eras(timelines) {
		if i > 0 {
			all.Retuned = append(all.Retuned, origin(points[0].entries[0].commit))
		}
		s := changeSearch{spec: spec, noise: curveNoise, points: points}
		s.run()
		for _, c := range s.found {
			all.Found = append(all.Found, Change{
				Kind: c.Kind, Metric: spec.metric, Before: origin(c.Before), After: origin(c.After),
				Size: fractionOf(c.Size), Low: fractionOf(c.Size - c.Margin), High: fractionOf(c.Size + c.Margin), Points: s.placesOf(c),
				SameCode: s.keptCode(c), OldNodes: c.oldNodes, NewNodes: c.newNodes,
			})
		}
		all.TooShort = len(combine(points)) < changepoint.LeastValues
		all.CurveBound = max(all.CurveBound, s.curveBound)
		all.PointBound = max(all.PointBound, s.pointBound)
		for _, p := range points {
			if len(p.entries) < changepoint.LeastValues {
				all.Unjudged = append(all.Unjudged, p.place)
			}
		}
	}
	all.Unjudged = distinctPlaces(all.Unjudged)
	return all
}

// fractionOf turns a difference of logarithms into a change.
func fractionOf(size float64) float64 {
	if size > -math.Log(zeroShare)/2 {
		return math.Inf(1)
	}
	return roundedChange(math.Expm1(size))
}

func distinctPlaces(places []Place) []Place {
	return slices.Compact(slices.SortedFunc(slices.Values(places), Place.compare))
}

// stepPenalty is how many variances a step of a whole curve must explain to show at all. docs/verdicts.md has the accuracy.
const stepPenalty = 14

// groupChange is a change of some points, which are indexes into those of a search. Its places are commits.
type groupChange struct {
	changepoint.Change
	group []int
	// course is that of the points together.
	course timeline
	// oldNodes and newNodes are set where they may explain it.
	oldNodes, newNodes []string
}

// changeSearch searches one era of a curve: the whole, then each parallelism, then each point.
type changeSearch struct {
	spec   metricSpec
	noise  noise
	points []timeline

	found                  []groupChange
	curveBound, pointBound float64
}

func (s *changeSearch) run() {
	whole := make([]int, len(s.points))
	for i := range whole {
		whole[i] = i
	}
	s.curveBound = s.search(whole)
	for _, group := range matrix.GroupBy(whole, func(i int) string { return s.points[i].place.Parallelism }) {
		if len(group) > 1 && len(group) < len(whole) {
			s.search(group)
		}
	}
	for point := range slices.Chunk(whole, 1) {
		s.pointBound = max(s.pointBound, s.search(point))
	}
	s.mergeParts()
	slices.SortStableFunc(s.found, func(a, b groupChange) int { return cmp.Compare(a.After, b.After) })
}

func (s *changeSearch) isWhole(group []int) bool { return len(group) == len(s.points) }

func (s *changeSearch) timelines(group []int) []timeline {
	return lists.Map(group, func(i int) timeline { return s.points[i] })
}

func (s *changeSearch) placesOf(c groupChange) []Place {
	if s.isWhole(c.group) {
		return nil
	}
	measured := lists.Filter(s.timelines(c.group), func(t timeline) bool { return t.spans(c.Change) })
	return distinctPlaces(lists.Map(measured, func(t timeline) Place { return t.place }))
}

// search adds the changes that a group has beyond those found so far. Where only some points have moved, it goes on with those.
// It returns the step that might not have shown, or 0 for too few results.
func (s *changeSearch) search(group []int) float64 {
	points := s.timelines(group)
	entries := combine(points)
	changes, detectable := changepoint.Find(s.series(entries, points))
	var added []groupChange
	var parts [][]int
	for _, c := range changes {
		for _, place := range []*int{&c.First, &c.Before, &c.After, &c.Last} {
			*place = entries[*place].commit
		}
		change := groupChange{Change: c, group: group, course: timeline{entries: entries}}
		moved, isShared := s.movers(change)
		switch {
		case s.isExplained(change), s.goesWithTheRest(change):
		case isShared:
			added = append(added, s.widened(s.heldAgainstNodes(change)))
		case len(moved) > 1 && len(moved) < len(group):
			parts = append(parts, moved)
		}
	}
	s.found = append(s.found, added...)
	for _, part := range parts {
		s.search(part)
	}
	if len(entries) < changepoint.LeastValues {
		return 0
	}
	return math.Expm1(detectable)
}

// series gives the entries of some points the noise and the least sizes that verdicts use.
func (s *changeSearch) series(entries []entry, points []timeline) changepoint.Series {
	least := s.spec.least
	if len(points) < 3 {
		least *= fewPointsFactor
	}
	series := changepoint.Series{
		Values:  lists.Map(entries, func(e entry) float64 { return e.value }),
		Suspect: lists.Map(entries, func(e entry) bool { return e.newCode }),
		Noise:   s.deviation(points), Penalty: stepPenalty,
		LeastStep: least, LeastUnconfirmed: driftFactor * least, LeastDrift: driftFactor * least,
	}
	if 2*len(points) > len(s.points) {
		return series
	}
	// The more parts are searched, the further chance takes one of them.
	series.Penalty += 2 * math.Log(float64(len(s.points))/float64(len(points)))
	series.LeastStep = s.spec.part
	series.LeastDrift = driftFactor * s.spec.part
	series.LeastUnconfirmed = s.noise.pointThreshold(s.spec, len(points))
	return series
}

// deviation is the expected noise of one result of some points together.
func (s *changeSearch) deviation(points []timeline) float64 {
	// Even the quietest hardware is taken to have this share of the least threshold as its noise.
	const quietest = 0.1
	curve := s.noise.curve
	if !s.noise.curveLearnt {
		curve = s.spec.usual / curveDeviations
	}
	count := math.Sqrt(float64(len(points)))
	ofChange := math.Hypot(curve, s.noise.point/count)
	return max(ofChange/math.Sqrt2, points[0].samplingError/count, quietest*s.spec.least)
}
