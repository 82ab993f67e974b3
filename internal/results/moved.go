package results

import (
	"cmp"
	"slices"

	"sweepbot/internal/lists"
)

// frontiers is what judging a curve's frontier needs.
type frontiers struct {
	judge
	// before has the baselines, and rival their rivals.
	before, rival, now Pareto
	// gone are the points that the change takes away, and added those that it brings.
	gone, added []placed
}

// placed is a vertex with the concurrency that gave it.
type placed struct {
	Vertex
	conc int
}

func (p curvePoints) frontiers(judgeOf judges) frontiers {
	f := frontiers{judge: judgeOf(throughput), gone: pastVertices(p.gone, judgeOf.baselineOf), added: presentVertices(p.added())}
	old, now := p.stayed(), slices.Concat(presentVertices(p.stayed()), f.added)
	if f.added != nil || f.gone != nil {
		old = p.old()
		now = slices.Concat(now, pastVertices(p.kept, judgeOf.baselineOf))
	}
	f.before = paretoOf(pastVertices(old, judgeOf.baselineOf))
	f.rival = paretoOf(pastVertices(old, judgeOf.rivalOf))
	f.now = paretoOf(now)
	return f
}

// presentVertices has one for each row, since the best of several look-alikes is what gets published.
func presentVertices(points []point) []placed {
	var all []placed
	for _, p := range points {
		all = append(all, p.now.vertices()...)
	}
	return all
}

// pastVertices has one for each point's level, or for each of the rows that it last had.
func pastVertices(points []point, levelOf func(point) func(metricSpec) float64) []placed {
	var all []placed
	for _, p := range points {
		if len(p.past[0]) > 1 {
			all = append(all, p.past[0].vertices()...)
		} else {
			all = appendVertex(all, levelOf(p), p.place().Conc)
		}
	}
	return all
}

func (s sample) vertices() []placed {
	var all []placed
	for _, r := range s {
		all = appendVertex(all, point{now: sample{r}}.valueNow, r.Place().Conc)
	}
	return all
}

// appendVertex leaves out one that lacks either figure.
func appendVertex(all []placed, value func(metricSpec) float64, conc int) []placed {
	v := Vertex{rounded(value(interactivity)), rounded(value(throughput))}
	if v.Interactivity == 0 || v.Throughput == 0 {
		return all
	}
	return append(all, placed{v, conc})
}

func (f frontiers) isGone(v Vertex) bool {
	return slices.ContainsFunc(f.gone, func(gone placed) bool { return gone.Vertex == v })
}

// judgeFrontier adds the frontier, and lets it count where points have moved.
// It returns the least slowdown of the whole curve that the frontier would show, if it gives the verdict.
func (c *Curve) judgeFrontier(p curvePoints, judgeOf judges) (sensitivity float64) {
	f := p.frontiers(judgeOf)
	lost := f.lostParts()
	for _, doubt := range lost {
		c.doubt(doubt)
	}
	c.Frontier, sensitivity = f.compare()
	if c.Frontier == nil || f.added == nil {
		return 0
	}
	stayed := len(p.stayed())
	mostMoved := stayed == 0 || f.gone != nil && len(f.added) > 2*stayed
	// Points that only extend the curve leave nothing to compare.
	coversAny := f.gone != nil || slices.ContainsFunc(f.added, func(v placed) bool { return c.Frontier.covers(v.Vertex) })
	gains := f.gone != nil && lost == nil && c.Verdict == Unchanged && c.Frontier.Verdict == Improved
	if gains || mostMoved && coversAny && (c.Verdict != Regressed || c.Frontier.Verdict == Regressed) {
		c.Finding = c.Frontier.Finding
		c.ByFrontier = true
	}
	if c.Verdict == NoBaseline {
		c.Frontier = nil
	}
	if f.gone != nil && !c.isPartial(p) && c.Verdict != Regressed {
		c.judgeReplacements(f)
	}
	return sensitivity
}

// isPartial reports whether a file lacks so much of its curve, an end included, that its new points need not replace anything.
func (c *Curve) isPartial(p curvePoints) bool {
	return p.mayBePartial && (c.hasDoubt(LostPeak) || c.hasDoubt(LostRange))
}

// compare also returns the least slowdown of all points that it would show.
func (f frontiers) compare() (*Frontier, float64) {
	frontier, sensitivity := f.frontier(f.before, f.now)
	if frontier == nil {
		return nil, 0
	}
	// A point that is merely added takes nothing away, though it may lie below the line between two others.
	if f.gone == nil && f.added != nil {
		if frontier.Verdict == Regressed {
			frontier.Verdict = Unchanged
		}
		return frontier, 0
	}
	rival, _ := f.frontier(f.rival, f.now)
	if frontier.Verdict == Regressed && rival != nil && rival.Verdict == Unchanged {
		frontier.Verdict = Inconclusive
	}
	// A loss of throughput alone is not magnified where the frontier is steep, as noise is.
	if frontier.Loss() > sensitivity {
		sensitivity = frontier.Threshold
	}
	return frontier, sensitivity
}

// lostParts are the parts of the frontier whose point has gone, and that nothing else comes near.
func (f frontiers) lostParts() []Doubt {
	if f.gone == nil || f.now == nil {
		return nil
	}
	var lost []Doubt
	peak := f.now.peak().Throughput/f.before.peak().Throughput - 1
	if f.isGone(f.before.peak()) && peak < -Sensitivity {
		lost = append(lost, Doubt{Kind: LostPeak, Change: peak})
	}
	tip := f.now.tip().Interactivity/f.before.tip().Interactivity - 1
	if f.isGone(f.before.tip()) && tip < -Sensitivity {
		lost = append(lost, Doubt{Kind: LostRange, Change: tip})
	}
	hole := Doubt{Kind: LostMiddle}
	for _, v := range lists.Filter(f.before, func(v Vertex) bool { return f.isGone(v) && f.now.spans(v) }) {
		is := f.now.at(v.Interactivity)
		if change := is.throughput/v.Throughput - 1; change+is.slack < -Sensitivity && change < hole.Change {
			hole.Change = change
			hole.Interactivity = v.Interactivity
		}
	}
	if hole.Change < 0 {
		lost = append(lost, hole)
	}
	return lost
}

// judgeReplacements calls out the new point that lies furthest below the old frontier.
func (c *Curve) judgeReplacements(f frontiers) {
	var regressed []CallOut
	var fallen []float64
	for _, v := range f.added {
		p, isComparable := f.before.probe(v.Vertex)
		if !isComparable || !slices.Contains(f.now, v.Vertex) && !f.isOnlyReplacement(v) {
			continue
		}
		finding := f.ofProbe(p)
		rival, _ := f.rival.probe(v.Vertex)
		if finding.Verdict == Regressed && f.ofProbe(rival).Verdict == Regressed {
			regressed = append(regressed, CallOut{Finding: finding, Interactivity: v.Interactivity})
		} else if finding.Loss() > Sensitivity+p.slack {
			fallen = append(fallen, finding.Change)
		}
	}
	if regressed != nil {
		c.CallOuts = append(c.CallOuts, slices.MinFunc(regressed, func(a, b CallOut) int { return cmp.Compare(a.Change, b.Change) }))
	} else if fallen != nil {
		c.doubt(Doubt{Kind: FallenPoints, Metric: Throughput, Points: len(fallen), Change: slices.Min(fallen)})
	}
}

// isOnlyReplacement reports whether a new point is at about the concurrency of one that has gone
// from the frontier, and none on the new frontier is as near. Otherwise it is an extra, which takes nothing away.
func (f frontiers) isOnlyReplacement(added placed) bool {
	const mostApart = 1.5
	return slices.ContainsFunc(f.gone, func(gone placed) bool {
		apart := func(v placed) float64 { return float64(max(v.conc, gone.conc)) / float64(min(v.conc, gone.conc)) }
		isReplacedWell := slices.ContainsFunc(f.added, func(v placed) bool { return apart(v) <= apart(added) && slices.Contains(f.now, v.Vertex) })
		return slices.Contains(f.before, gone.Vertex) && apart(added) <= mostApart && !isReplacedWell
	})
}

// covers reports whether the old frontier tells what a new point is worth: it can be probed, or it beats a point of that.
func (f *Frontier) covers(v Vertex) bool {
	if f == nil || v.Interactivity == 0 || v.Throughput == 0 {
		return false
	}
	beats := func(old Vertex) bool { return v.Interactivity >= old.Interactivity && v.Throughput >= old.Throughput }
	return f.Before.nearlySpans(v) || slices.ContainsFunc(f.Before, beats)
}
