package results

import (
	"cmp"
	"math"
	"slices"
)

// frontiers is what judging a curve's frontier needs.
type frontiers struct {
	judge
	// before has the baselines, and rival their rivals.
	before, rival, now Pareto
	// gone are the points that the change takes away, and added those that it brings.
	gone, added []Vertex
}

func (p curvePoints) frontiers(judgeOf judges) frontiers {
	present := func(p point) func(metricSpec) float64 { return p.valueNow }
	f := frontiers{judge: judgeOf(throughput), gone: vertices(p.gone, judgeOf.baselineOf), added: vertices(p.added(), present)}
	old, now := p.stayed(), slices.Concat(vertices(p.stayed(), present), f.added)
	if f.added != nil || f.gone != nil {
		old = slices.Concat(old, p.gone, p.kept)
		now = slices.Concat(now, vertices(p.kept, judgeOf.baselineOf))
	}
	f.before = paretoOf(vertices(old, judgeOf.baselineOf))
	f.rival = paretoOf(vertices(old, judgeOf.rivalOf))
	f.now = paretoOf(now)
	return f
}

// vertices leaves out the points that lack either figure.
func vertices(points []point, figuresOf func(point) func(metricSpec) float64) []Vertex {
	var all []Vertex
	for _, p := range points {
		value := figuresOf(p)
		v := Vertex{rounded(value(interactivity)), rounded(value(throughput))}
		if v.Interactivity > 0 && v.Throughput > 0 {
			all = append(all, v)
		}
	}
	return all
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
	coversAny := f.gone != nil || slices.ContainsFunc(f.added, c.Frontier.covers)
	if mostMoved && coversAny && (c.Verdict != Regressed || c.Frontier.Verdict == Regressed) {
		c.Finding = c.Frontier.Finding
		c.ByFrontier = true
	}
	if c.Verdict == NoBaseline {
		c.Frontier = nil
	}
	if f.gone != nil && !p.isFragment && c.Verdict != Regressed {
		c.judgeReplacements(f, lost != nil)
	}
	return sensitivity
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
	if slices.Contains(f.gone, f.before.peak()) && peak < -Sensitivity {
		lost = append(lost, Doubt{Kind: LostPeak, Change: peak})
	}
	tip := f.now.tip().Interactivity/f.before.tip().Interactivity - 1
	if slices.Contains(f.gone, f.before.tip()) && tip < -Sensitivity {
		lost = append(lost, Doubt{Kind: LostRange, Change: tip})
	}
	hole := Doubt{Kind: LostMiddle}
	for _, v := range filter(f.before, func(v Vertex) bool { return slices.Contains(f.gone, v) && f.now.spans(v) }) {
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

// judgeReplacements calls out the new point that lies furthest below the old frontier. One that leaves
// the frontier whole and is not on it counts only as far as it lies lower than any point that has gone.
func (c *Curve) judgeReplacements(f frontiers, hasLostParts bool) {
	var regressed []CallOut
	var fallen []float64
	for _, v := range f.added {
		p, isComparable := f.before.probe(v)
		if !isComparable {
			continue
		}
		rival, _ := f.rival.probe(v)
		if !hasLostParts && !slices.Contains(f.now, v) {
			p.ratio -= f.lowestGone()
			rival.ratio -= f.lowestGone()
		}
		finding := f.ofProbe(p)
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

// lowestGone is the logarithm of how far below the old frontier the worst of the dropped points lay.
func (f frontiers) lowestGone() float64 {
	return slices.Min(each(f.gone, func(v Vertex) float64 {
		p, _ := f.before.probe(v)
		return p.ratio
	}))
}

// covers reports whether the old frontier tells what a new point is worth: it can be probed, or it beats a point of that.
func (f *Frontier) covers(v Vertex) bool {
	if f == nil || v.Interactivity == 0 || v.Throughput == 0 {
		return false
	}
	beats := func(old Vertex) bool { return v.Interactivity >= old.Interactivity && v.Throughput >= old.Throughput }
	return f.Before.nearlySpans(v) || slices.ContainsFunc(f.Before, beats)
}

// readMoved sets each new point's value of a secondary metric beside the worst
// of the old points that are next to it. Failed requests need no neighbour, and no point to have gone.
func (j judge) readMoved(p curvePoints, judgeOf judges) []reading {
	if j.spec.metric == Interactivity || j.spec.metric == Latency || (p.gone == nil || p.isFragment) && j.spec.metric != Success {
		return nil
	}
	var readings []reading
	for _, added := range p.added() {
		now, measured := added.now.value(j.spec)
		neighbours := slices.Concat(p.stayed(), p.gone, p.kept)
		switch {
		case j.spec.isEnergy(): // The frontier tells of a loss of throughput, which would raise it too.
			neighbours = judgeOf.neighbours(neighbours, added, throughput)
		case j.spec.metric != Success:
			neighbours = judgeOf.neighbours(neighbours, added, interactivity)
		}
		var worst reading
		for _, old := range neighbours {
			before, known := j.level(old)
			if known && (worst.history == nil || j.spec.loss(before.baseline, worst.baseline) > 0) {
				worst = reading{added, now, before, old.observations(j.spec)}
			}
		}
		if measured && worst.history != nil {
			readings = append(readings, worst)
		}
	}
	return readings
}

// neighbours are the points whose baselines of a metric are about a new point's value, or next below and above it.
func (judgeOf judges) neighbours(points []point, added point, by metricSpec) []point {
	x := added.valueNow(by)
	distance := func(p point) float64 { return math.Log(judgeOf.baselineOf(p)(by) / x) }
	points = filter(points, func(p point) bool { return x > 0 && judgeOf.baselineOf(p)(by) > 0 })
	slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(distance(a), distance(b)) })
	found := filter(points, func(p point) bool { return math.Abs(distance(p)) <= Sensitivity })
	above := slices.IndexFunc(points, func(p point) bool { return distance(p) > 0 })
	// One that is all but equal needs no other.
	if above < 1 || min(distance(points[above]), -distance(points[above-1])) < Sensitivity/5 {
		return found
	}
	return append(found, points[above-1], points[above])
}
