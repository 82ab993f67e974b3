package results

import (
	"cmp"
	"fmt"
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// Compare judges measurements against the baselines in history, which may also have related curves
// to learn from. Base is nil for results that come with no plan: what they lack then counts as dropped.
// Several rounds of a task count as one result, their median.
func Compare(current, history []Measurement, base *Base) Comparison {
	paired := pairCurves(current, history, base)
	noise := paired.noise(current, base)
	c := Comparison{Curves: []Curve{}}
	for _, part := range paired.judgeParts(current, noise, base) {
		c.Curves = append(c.Curves, part.curve)
	}
	if base != nil {
		c.dropRemoved(current, base.Dropped)
		c.LostParts = paired.lostParts(noise)
	}
	return c
}

// judgedPart is a part with its verdict.
type judgedPart struct {
	curvePart
	judgeOf judges
	// curve is unconfirmed with the evidence applied.
	curve, unconfirmed Curve
	evidence           evidence
}

// judgeParts puts regressions first.
func (p pairedCurves) judgeParts(current []Measurement, noise noiseModel, base *Base) []judgedPart {
	var all []judgedPart
	for _, part := range p.parts {
		judged := judgedPart{curvePart: part, judgeOf: cachedJudges(noise, part.measured[0].latest().Row)}
		judged.unconfirmed = p.judgePart(part, noise)
		all = append(all, judged)
	}
	p.doubtScatter(all, current, base)
	for i := range all {
		all[i].evidence = all[i].evidenceOf(base)
		all[i].curve = all[i].settled()
	}
	slices.SortFunc(all, func(one, other judgedPart) int {
		a, b := one.curve, other.curve
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.regressionSize(), a.regressionSize()), cmp.Compare(a.Name, b.Name))
	})
	return all
}

func (p pairedCurves) judgePart(part curvePart, noise noiseModel) Curve {
	curve := part.compareWithBoth(noise)
	p.base.doubtUnexplained(&curve, part.curvePoints)
	if part.missing != nil {
		curve.doubt(Doubt{Kind: MissingPoints, Points: len(part.missing)})
	}
	p.base.addWants(&curve, part.curvePoints, part.whole)
	if !p.base.known {
		curve.Dropped = sortedPlaces(lists.Map(part.gone, point.place))
	}
	if part.isShared {
		curve.Name = keyedName(curve.Name, part.measured[0].latest().Key)
	}
	return curve
}

// pairedCurves is some results, each beside its past.
type pairedCurves struct {
	base       baseIndex
	pastCurves [][]record
	parts      []curvePart
}

// curvePart is one key's points of a curve. Keys may share a curve and even its points, but each answers for its own.
type curvePart struct {
	curvePoints
	// whole has all keys' results of the curve.
	whole    []record
	isShared bool
	// successor is the history of a curve that may have replaced this one, or nil.
	successor []record
}

func pairCurves(current, history []Measurement, base *Base) pairedCurves {
	history = lists.Filter(history, func(m Measurement) bool { return !m.AdmitsFailure() })
	history = withLikeLibrary(history, current)
	slices.SortStableFunc(history, func(a, b Measurement) int { return b.compare(a.Origin) })
	paired := pairedCurves{base: newBaseIndex(base)}
	paired.pastCurves = lists.Map(matrix.GroupBy(lists.Map(history, paired.base.pastRecord), record.curve), goodRecords)
	nowCurves := matrix.GroupBy(lists.Map(mergeRounds(current), paired.base.presentRecord), record.curve)
	lineage := newLineage(nowCurves, paired.pastCurves, base != nil)
	for _, whole := range nowCurves {
		keys := matrix.GroupBy(whole, func(r record) string { return r.Key })
		for _, now := range keys {
			past, successor := lineage.pastOf(now)
			points := newCurvePoints(now, whole, paired.base.withPresentSetup(past, now), base != nil)
			paired.parts = append(paired.parts, curvePart{points, whole, len(keys) > 1, successor})
		}
	}
	return paired
}

// withLikeLibrary keeps of a pipeline test's history the runs whose library came about as the present one's did, if it has any.
// A wheel and a build of one commit may be of different code, and would pass for reruns.
func withLikeLibrary(history, current []Measurement) []Measurement {
	present := map[string]string{}
	for _, m := range current {
		if m.isTest() {
			present[m.curve()] = m.Labels[Prebuilt]
		}
	}
	if len(present) == 0 {
		return history
	}
	var kept []Measurement
	for _, past := range matrix.GroupBy(history, Measurement.curve) {
		library := present[past[0].curve()]
		kept = append(kept, lists.Prefer(past, func(m Measurement) bool { return m.Labels[Prebuilt] == library })...)
	}
	return kept
}

// keyedName tells the parts of a curve apart.
func keyedName(curve, key string) string { return fmt.Sprintf("%s (%s)", curve, cmp.Or(key, "no key")) }

// goodRecords leaves out a curve's rows that measured nothing, unless it never has its main metric.
func goodRecords(history []record) []record {
	if good := lists.Filter(history, record.IsGood); good != nil {
		return good
	}
	return history
}

// rank orders curves by how much they need a reviewer.
func (c Curve) rank() int {
	switch {
	case c.Verdict == Regressed:
		return 0
	case c.Regressed():
		return 1
	case c.Verdict == NoBaseline:
		return 5
	case !c.Clear():
		return 2
	case c.Verdict == Improved:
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

// compare judges a curve like with like. A regression against the baselines
// that still hold stands. Otherwise a stale one leaves the whole curve open.
func (p curvePoints) compare(noise noiseModel) Curve {
	curve := p.judge(noise)
	stale := lists.Filter(p.compared(), point.isStale)
	if stale == nil {
		curve.doubtUnknownCode(p.compared())
		return curve
	}
	// Without its stale points, a frontier would have holes.
	plain := curvePoints{measured: p.measured}.withoutStale().judge(noise)
	if plain.Regressed() {
		plain.Points = curve.Points
		plain.Added = curve.Added
		plain.Doubts = curve.Doubts
		plain.Drift = curve.Drift
		curve = plain
	} else {
		curve.withdrawVerdicts()
	}
	curve.Stale = staleOf(stale[0].past[0][0])
	curve.doubt(Doubt{Kind: StaleBaseline, Points: len(stale)})
	return curve
}

// withdrawVerdicts keeps the figures, and makes none of them count.
func (c *Curve) withdrawVerdicts() {
	withdraw := func(f *Finding) {
		if f.Verdict != NoBaseline {
			f.Verdict = Inconclusive
		}
	}
	withdraw(&c.Finding)
	if c.Frontier != nil {
		withdraw(&c.Frontier.Finding)
	}
	for i := range c.Others {
		if c.Others[i].Verdict != Unchanged {
			withdraw(&c.Others[i])
		}
	}
	for i := range c.CallOuts {
		withdraw(&c.CallOuts[i].Finding)
	}
}
