package results

import (
	"math"
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// How noise is learnt. docs/verdicts.md has the reasons, and the accuracy.
const (
	// noiseRuns is how many of a point's newest values it is learnt from.
	noiseRuns = 10
	// A curve with fewer than enoughMoves borrows those of its peers. With all of them, leastCurveMoves will do.
	enoughMoves, leastCurveMoves = 8, 3
	// leastScatterPoints must move in one run to tell their own noise from their curve's.
	leastScatterPoints = 3
	// unlikePeers is by how much its own noise must then differ from theirs to count all the same.
	unlikePeers = 3
	// A curve that moves by more than this many of its usual thresholds has had a step or an incident.
	incidentThresholds = 5
	// How far a curve, the mean of its points and a single point may move, in standard deviations.
	curveDeviations   = 1.5
	scatterDeviations = 0.8
	pointDeviations   = 4.0
	// unlearntFactor widens the bounds of a part, until the noise of points is known.
	unlearntFactor = 1.2
	// fewPointsFactor widens the bounds of one or two points, whose median absorbs no outlier.
	fewPointsFactor = 1.4
)

// noise is how much one metric of a curve varies between runs of the same code.
// Both are standard deviations of a change, as fractions.
type noise struct {
	// curve is that of all points together, and point that of one point against the others.
	curve, point             float64
	curveLearnt, pointLearnt bool
	// widened means that reruns have raised a threshold.
	widened bool
}

// threshold is the loss that noise explains in the median of n points.
func (n noise) threshold(spec metricSpec, points int) float64 {
	bound := spec.usual
	if n.curveLearnt {
		bound = spec.least
	}
	if points < 3 {
		bound *= fewPointsFactor
	}
	return max(bound, curveDeviations*n.curve, scatterDeviations*n.point/math.Sqrt(float64(points)))
}

// pointThreshold is the loss that noise explains in each of so many neighbouring points.
func (n noise) pointThreshold(spec metricSpec, points int) float64 {
	widening := 1.0
	if !n.pointLearnt {
		widening = unlearntFactor
	}
	deviation := math.Hypot(n.curve, n.point)
	if points == 1 {
		return max(widening*spec.single, pointDeviations*deviation)
	}
	return max(widening*spec.part, pointDeviations*deviation/math.Sqrt2)
}

// gap is how far two runs of a point may differ and still agree.
func (n noise) gap(spec metricSpec) float64 {
	bound := spec.usual / 2
	if !n.curveLearnt {
		bound = fewPointsFactor * spec.usual
	}
	return max(bound, 3*math.Hypot(n.curve, n.point))
}

// isSteady reports whether whole runs are known to repeat within the usual threshold.
func (n noise) isSteady(spec metricSpec) bool { return n.curveLearnt && n.curve <= spec.usual }

// spread is what one curve's history shows of one metric's noise.
type spread struct {
	// curve has the curve's deviation, once for each move that it rests on.
	curve []float64
	// points has how far each point's move was from its curve's.
	points []float64
}

// move is how one point changed from one run to the next.
type move struct {
	to   Origin
	size float64
}

// spreadOf leaves out the moves across a change of code, unless there are few others and these go both ways, as gains do not.
func spreadOf(spec metricSpec, points []point) spread {
	var all, ofSameCode []move
	for _, p := range points {
		past := p.observations(spec)
		for i := 1; i < min(len(past), noiseRuns); i++ {
			m := move{past[i-1].sample[0].Origin, math.Log(past[i-1].value / past[i].value)}
			if m.size == 0 { // No rerun is that exact.
				continue
			}
			all = append(all, m)
			if past[i-1].likenessTo(past[i]) != otherCode {
				ofSameCode = append(ofSameCode, m)
			}
		}
	}
	s := spreadOfMoves(spec, ofSameCode)
	falls := len(lists.Filter(all, func(m move) bool { return m.size < 0 }))
	if len(s.curve) >= leastCurveMoves || 4*min(falls, len(all)-falls) < len(all) {
		return s
	}
	if across := spreadOfMoves(spec, all); len(across.curve) > leastCurveMoves {
		return across
	}
	return s
}

func spreadOfMoves(spec metricSpec, moves []move) spread {
	slices.SortStableFunc(moves, func(a, b move) int { return a.to.compare(b.to) })
	var s spread
	var curveMoves []float64
	for _, ofRun := range matrix.GroupBy(moves, func(m move) Origin { return m.to }) {
		sizes := lists.Map(ofRun, func(m move) float64 { return m.size })
		if math.Abs(median(sizes)) > incidentThresholds*spec.usual {
			continue
		}
		curveMoves = append(curveMoves, median(sizes))
		if len(sizes) >= leastScatterPoints {
			s.points = append(s.points, distances(sizes)...)
		}
	}
	s.curve = slices.Repeat([]float64{deviationOf(curveMoves)}, len(curveMoves))
	return s
}

// The median and the 75th percentile of a normal variable's size, in standard deviations.
const normalMedian, normal75 = 0.674, 1.15

// deviationOf is the smaller of two estimates. Bad nights inflate the one from
// the moves, and steps and drifts the one from the levels, but only noise inflates both.
func deviationOf(moves []float64) float64 {
	levels := []float64{0}
	for _, size := range moves {
		levels = append(levels, levels[len(levels)-1]+size)
	}
	return min(median(lists.Map(moves, math.Abs)), math.Sqrt2*median(distances(levels))) / normalMedian
}

// noiseModel learns the noise of curves from all the history that it is given.
type noiseModel struct {
	// curves has the points of each curve, by the GPU type.
	curves map[string][][]point
	// reruns are by the GPU type too.
	reruns  map[string][]rerunCurve
	spreads map[spreadKey]spread
}

type spreadKey struct {
	curve    string
	metric   Metric
	ofReruns bool
}

func newNoiseModel(curves [][]record) noiseModel {
	model := noiseModel{map[string][][]point{}, map[string][]rerunCurve{}, map[spreadKey]spread{}}
	for _, history := range curves {
		gpu := history[0].gpuType()
		model.curves[gpu] = append(model.curves[gpu], pastPoints(history))
	}
	return model
}

// of learns from the row's own curve, or else from its hardware and framework, or else from its hardware.
func (m noiseModel) of(row Row, spec metricSpec) noise {
	circles := []func(Row) bool{
		func(other Row) bool { return other.curve() == row.curve() },
		func(other Row) bool {
			return other.isPeerOf(row) && other.Labels["framework"] == row.Labels["framework"]
		},
		row.isPeerOf,
	}
	var n noise
	for i, includes := range circles {
		least := enoughMoves
		if i == len(circles)-1 {
			least = leastCurveMoves
		}
		pooled := m.pool(row.gpuType(), spec, includes)
		if !n.curveLearnt && len(pooled.curve) >= least {
			n.curve = median(pooled.curve)
			n.curveLearnt = true
		}
		if !n.pointLearnt && len(pooled.points) >= enoughMoves {
			n.point = quantile(pooled.points, 0.75) / normal75
			n.pointLearnt = true
		}
		if n.curveLearnt && n.pointLearnt {
			break
		}
	}
	// A short history of its own is enough to show that a curve is not like its peers.
	own := m.pool(row.gpuType(), spec, circles[0])
	if len(own.curve) > leastCurveMoves && !near(own.curve[0], n.curve, unlikePeers) {
		n.curve = own.curve[0]
	}
	for _, reruns := range m.reruns[row.gpuType()] {
		if reruns.row.curve() == row.curve() {
			n = reruns.widen(n, spec)
		}
	}
	return n
}

func (m noiseModel) pool(gpu string, spec metricSpec, includes func(Row) bool) spread {
	var pooled spread
	for _, points := range m.curves[gpu] {
		row := points[0].latest().Row
		if !includes(row) {
			continue
		}
		key := spreadKey{row.curve(), spec.metric, false}
		if _, known := m.spreads[key]; !known {
			m.spreads[key] = spreadOf(spec, points)
		}
		pooled.add(m.spreads[key])
	}
	for _, reruns := range m.reruns[gpu] {
		if !includes(reruns.row) {
			continue
		}
		key := spreadKey{reruns.row.curve(), spec.metric, true}
		if _, known := m.spreads[key]; !known {
			free, _ := reruns.moves(spec)
			m.spreads[key] = reruns.spreadOf(spec, free)
		}
		pooled.add(m.spreads[key])
	}
	return pooled
}

func (s *spread) add(other spread) {
	s.curve = append(s.curve, other.curve...)
	s.points = append(s.points, other.points...)
}
