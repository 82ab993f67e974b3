package results

import "slices"

// judgeFrontier adds the frontier, and lets it count where points have moved. It
// returns the least slowdown of the whole curve that its verdict would then show.
func (c *Curve) judgeFrontier(p curvePoints, judgeOf judges) (sensitivity float64) {
	stayed, added := p.stayed(), p.added()
	before := vertices(stayed, judgeOf.baselineOf)
	now := vertices(slices.Concat(stayed, added), func(p point) func(metricSpec) float64 { return p.valueNow })
	gone := vertices(p.gone, judgeOf.baselineOf)
	if added != nil || gone != nil {
		kept := vertices(p.kept, judgeOf.baselineOf)
		before = slices.Concat(before, gone, kept)
		now = slices.Concat(now, kept)
	}
	found := judgeOf(throughput).frontier(paretoOf(before), paretoOf(now))
	c.doubtLostParts(paretoOf(before), paretoOf(now), gone, found.worstGap)
	if found.Frontier == nil {
		return c.Threshold
	}
	if gone == nil && added != nil {
		found.withoutLoss()
	}
	c.Frontier = found.Frontier
	if added == nil {
		return c.Threshold
	}
	mostMoved := stayed == nil || gone != nil && len(added) > 2*len(stayed)
	// Points that only extend the curve leave nothing to compare.
	coversAny := gone != nil || slices.ContainsFunc(added, func(p point) bool { return found.covers(figures(throughput, p.valueNow)) })
	sensitivity = c.Threshold
	if mostMoved && coversAny && (c.Verdict != Regressed || found.Verdict == Regressed) {
		c.Finding = found.Finding
		c.ByFrontier = true
		sensitivity = found.sensitivity
	}
	if c.Verdict == NoBaseline {
		c.Frontier = nil
	}
	if c.Verdict != Regressed && found.worstPoint != nil {
		c.CallOuts = append(c.CallOuts, *found.worstPoint)
	}
	return sensitivity
}

// withoutLoss is for a curve that only gains points. One below the line between two others takes nothing away.
func (f *frontierFinding) withoutLoss() {
	f.worstPoint = nil
	f.sensitivity = 0
	if f.Verdict == Regressed {
		f.Verdict = Unchanged
	}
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

// covers reports whether the comparison of frontiers covers a point: it lies about within the old one's range, or beats a point of it.
func (f *Frontier) covers(now Figures) bool {
	if f == nil || now.Interactivity == 0 {
		return false
	}
	inRange := now.Interactivity >= (1-Sensitivity)*f.Before.peak().Interactivity && now.Interactivity <= (1+Sensitivity)*f.Before.tip().Interactivity
	return inRange || slices.ContainsFunc(f.Before, func(v Vertex) bool { return now.Interactivity >= v.Interactivity && now.Throughput >= v.Throughput })
}
