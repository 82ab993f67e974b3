package results

import (
	"cmp"
	"math"
	"slices"

	"sweepbot/internal/lists"
)

const (
	// driftRuns is the fewest values that can show a drift.
	driftRuns = 5
	// driftFactor is by how many thresholds a curve must have drifted, since the best of many levels is a lucky one.
	driftFactor = 1.5
)

// Drift is a loss that the base branch has built up over many commits, none of which stood out.
type Drift struct {
	Metric Metric `json:"metric"`
	// Change is from the best level in the history to the baseline.
	Change float64 `json:"change"`
	// Since is where that level was last measured.
	Since Origin `json:"since"`
}

// drift is that of the curve's median point, or else of its worst. It is nil where neither has lost enough.
func (j judge) drift(points []point) *Drift {
	var drifts []Drift
	for _, p := range points {
		if history := p.observations(j.spec); len(history) >= driftRuns {
			drifts = append(drifts, j.driftOf(reading{level: levelOf(j.spec, history, j.noise), history: history}))
		}
	}
	if len(drifts) == 0 {
		return nil
	}
	loss := func(d Drift) float64 { return j.spec.loss(1+d.Change, 1) }
	slices.SortStableFunc(drifts, func(a, b Drift) int { return cmp.Compare(loss(b), loss(a)) })
	bound := max(Sensitivity, driftFactor*j.noise.threshold(j.spec, len(drifts)))
	if whole := drifts[len(drifts)/2]; loss(whole) > bound {
		return &whole
	}
	if loss(drifts[0]) > max(bound, j.noise.pointThreshold(j.spec, 1)) {
		return &drifts[0]
	}
	return nil
}

// isSteep reports whether a move is too large to be part of a drift.
func (spec metricSpec) isSteep(move float64) bool {
	return math.Abs(move) > max(Sensitivity, spec.usual)
}

// driftOf counts a point's loss only as far as it came in small moves. A larger one had its own verdict.
func (j judge) driftOf(r reading) Drift {
	values := lists.Map(r.history, func(o observation) float64 { return o.value })
	worst := Drift{Metric: j.spec.metric}
	smallMoves := 0.0
	for i, size := range movesOf(values[:len(values)-1]) {
		if !j.spec.isSteep(size) {
			smallMoves += size
		}
		then := median(values[i : i+3]) // One lucky run is no level.
		change := math.Expm1(smallMoves)
		if j.spec.loss(r.baseline, then) < j.spec.loss(1+change, 1) {
			change = r.baseline/then - 1
		}
		if j.spec.loss(1+change, 1) > j.spec.loss(1+worst.Change, 1) {
			worst.Change = roundedChange(change)
			worst.Since = r.history[i+1].sample[0].Origin
			worst.Since.Order = 0 // It is not stored.
		}
	}
	return worst
}
