package results

import (
	"cmp"
	"math"
	"slices"

	"sweepbot/internal/lists"
)

// readMoved sets each new point's value of a secondary metric beside the worst
// of the old points that are next to it. Failed requests need no neighbour, and no point to have gone.
func (j judge) readMoved(p curvePoints, judgeOf judges, replacesAny bool) []reading {
	if j.spec.metric == Interactivity || !replacesAny && j.spec.metric != Success {
		return nil
	}
	var readings []reading
	for _, added := range p.added() {
		now, measured := added.now.value(j.spec)
		neighbours := p.old()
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
	points = lists.Filter(points, func(p point) bool { return x > 0 && judgeOf.baselineOf(p)(by) > 0 })
	slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(distance(a), distance(b)) })
	found := lists.Filter(points, func(p point) bool { return math.Abs(distance(p)) <= Sensitivity })
	above := slices.IndexFunc(points, func(p point) bool { return distance(p) > 0 })
	isBeyondAll := above < 0 && found == nil && points != nil
	if isBeyondAll && by.metric == Interactivity {
		return points // Its latencies should be lower than any of theirs.
	}
	if isBeyondAll {
		return points[len(points)-1:] // It should use no more energy for each token than the old peak.
	}
	// One that is all but equal needs no other.
	if above < 1 || min(distance(points[above]), -distance(points[above-1])) < Sensitivity/5 {
		return found
	}
	return append(found, points[above-1], points[above])
}
