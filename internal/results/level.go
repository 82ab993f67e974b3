package results

import (
	"math"
	"slices"

	"sweepbot/internal/lists"
)

const (
	// levelRuns is how many of a point's newest values are searched for its level.
	levelRuns = 7
	// settledRuns in a row make a new level, though no code is known to have changed.
	settledRuns = 3
	// trendRuns in a row that each move the same way, and by about as much, are a trend.
	trendRuns = 4
)

// level is where a point has been running.
type level struct {
	baseline float64
	// rival is the other level that its recent runs support. It is the baseline where they agree.
	rival float64
}

// levelOf finds the level of some values, newest first. Where the base has been to other
// code and back, the earlier runs of its present code count too, if they did better.
func levelOf(spec metricSpec, past []observation, n noise) level {
	recent := recentLevel(spec, past, n)
	same := withoutDetours(past)
	if len(same) == len(past) {
		return recent
	}
	if ofCode := recentLevel(spec, same, n); spec.loss(recent.baseline, ofCode.baseline) > n.gap(spec) {
		return ofCode
	}
	return recent
}

// withoutDetours leaves out the runs of other code that lie between two of the newest run's.
func withoutDetours(past []observation) []observation {
	var kept, detour []observation
	for _, o := range past {
		switch o.likenessTo(past[0]) {
		case otherCode:
			detour = append(detour, o)
		case sameCode:
			detour = nil
			kept = append(kept, o)
		default:
			kept = slices.Concat(kept, detour, []observation{o})
			detour = nil
		}
	}
	return append(kept, detour...)
}

// recentLevel is the level of the newest runs.
//
// A step that came with a change of code is the level at once. Otherwise the newest run or two may
// have been odd, and the level before them is kept. Where that cannot be told, the better one counts.
func recentLevel(spec metricSpec, past []observation, n noise) level {
	gap := n.gap(spec)
	past = sinceLastStep(past[:min(len(past), levelRuns)], min(gap/2, 2*spec.usual))
	values := lists.Map(past, func(o observation) float64 { return o.value })
	if isTrend(spec, values) {
		return level{values[0], values[0]}
	}
	agrees := func(value float64) bool { return near(value, values[0], gap) }
	streak := slices.IndexFunc(values, func(value float64) bool { return !agrees(value) })
	if streak >= settledRuns {
		values = values[:streak]
	}
	recent := lists.Filter(values, agrees)
	other := largestCluster(slices.DeleteFunc(slices.Clone(values), agrees), gap)
	newest, usual := median(recent), median(other)
	isSameCode := len(past) > 1 && past[0].likenessTo(past[1]) == sameCode
	isOtherCode := len(past) > 1 && past[0].likenessTo(past[1]) == otherCode
	// The median evens out runs that swing. Where they do not, it would lag behind the small steps of changing code.
	if n.isSteady(spec) && !isSameCode || !n.curveLearnt && isOtherCode {
		newest = values[0]
	}
	switch {
	case other == nil, len(recent) >= settledRuns && len(recent) > len(other):
		return level{newest, newest}
	case spec.loss(newest, usual) > 0:
		return level{usual, newest}
	case len(recent) > len(other), streak > 1 && !isSameCode:
		return level{newest, newest}
	case streak == 1 && len(other) > len(recent) && isSameCode:
		return level{usual, newest}
	}
	return level{newest, usual}
}

// latestLevel is where a point is if its last change was a real one, however small. A baseline that is
// a median lags behind that. The newest run counts as lucky only beside others that are known to be of its code.
func latestLevel(spec metricSpec, past []observation) float64 {
	newest := past[0]
	values := []float64{newest.value}
	for _, o := range past[1:min(len(past), levelRuns)] {
		if o.likenessTo(newest) != sameCode {
			break
		}
		values = append(values, o.value)
	}
	if spec.loss(newest.value, median(values)) > 0 {
		return newest.value
	}
	return median(values)
}

// sinceLastStep leaves out the runs from before a change of code that moved the value by more than a gap.
func sinceLastStep(past []observation, gap float64) []observation {
	var since []float64
	for i, o := range past {
		if i > 0 && o.likenessTo(past[i-1]) == otherCode && !near(o.value, since[i-1], gap) && !near(o.value, median(since), gap) {
			return past[:i]
		}
		since = append(since, o.value)
	}
	return past
}

// isTrend reports whether the newest values move steadily, so that their median would lag behind.
// Steep falls are bad nights, since no drift would tell of them.
func isTrend(spec metricSpec, values []float64) bool {
	if len(values) < trendRuns {
		return false
	}
	moves := movesOf(values[:trendRuns])
	typical := median(moves)
	if typical*float64(spec.better) < 0 && slices.ContainsFunc(moves, spec.isSteep) {
		return false
	}
	return !slices.ContainsFunc(moves, func(move float64) bool { return move*typical <= 0 || !near(math.Abs(move), math.Abs(typical), 2) })
}

// movesOf lists the changes from each value to the next newer one. They are
// logarithms, so that a fall and the rise that undoes it have the same size.
func movesOf(values []float64) []float64 {
	moves := make([]float64, len(values)-1)
	for i := range moves {
		moves[i] = math.Log(values[i] / values[i+1])
	}
	return moves
}

// largestCluster is the most values that agree with one of them. A tie goes to the first.
func largestCluster(values []float64, gap float64) []float64 {
	var largest []float64
	for _, centre := range values {
		cluster := lists.Filter(values, func(value float64) bool { return near(value, centre, gap) })
		if len(cluster) > len(largest) {
			largest = cluster
		}
	}
	return largest
}
