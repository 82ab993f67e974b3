package results

import "math"

const (
	// driftRuns is the fewest values that can show a drift.
	driftRuns = 5
	// A move of more than this is a step, which had its own verdict.
	largestDriftMove = 0.05
)

// Drift is a loss that the base branch has built up over many commits, none of which stood out.
type Drift struct {
	// Change is from the best level in the history to the baseline.
	Change float64 `json:"change"`
	// Since is where that level was last measured.
	Since Origin `json:"since"`
}

// drift returns nil where the curve has lost no more than twice its noise, or than a verdict would show.
func (j judge) drift(readings []reading, threshold float64) *Drift {
	var changes []float64
	var since Origin
	for _, r := range readings {
		if len(r.history) < driftRuns {
			continue
		}
		change, from := j.driftOf(r)
		changes = append(changes, change)
		if since.Commit == "" || from.compare(since) < 0 {
			since = from
		}
	}
	change := median(changes)
	if j.spec.loss(1+change, 1) <= max(Sensitivity, 2*threshold) {
		return nil
	}
	since.Order = 0 // It is not stored.
	return &Drift{roundedChange(change), since}
}

// driftOf counts a point's loss only as far as it came in small moves.
func (j judge) driftOf(r reading) (change float64, since Origin) {
	values := each(r.history, func(o observation) float64 { return o.value })
	smallMoves := 0.0
	for i, size := range movesOf(values[:len(values)-1]) {
		if math.Abs(size) <= largestDriftMove {
			smallMoves += size
		}
		then := median(values[i : i+3]) // One lucky run is no level.
		lesser := math.Expm1(smallMoves)
		if j.spec.loss(r.baseline, then) < j.spec.loss(1+lesser, 1) {
			lesser = r.baseline/then - 1
		}
		if j.spec.loss(1+lesser, 1) > j.spec.loss(1+change, 1) {
			change = lesser
			since = r.history[i+1].sample[0].Origin
		}
	}
	return change, since
}
