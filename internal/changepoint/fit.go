package changepoint

import (
	"math"
	"slices"

	"sweepbot/internal/lists"
)

// What the parts of a fit cost, as shares of the penalty for a new segment. Two outliers in
// a row cost less than a step away and back, and three cost more. At suspect commits two will do.
const (
	outlierCost  = 0.8
	slopeCost    = 0.85
	suspectCost  = 0.75
	loneEndCost  = 0.75
	leastSloping = 4
)

const (
	// priorWeight is how many values the expected noise counts for.
	priorWeight = 10
	// maxSurprise bounds the cost of finding another noise, since one point may be quite unlike its curve.
	maxSurprise = 10
	// The noise is searched for from leastNoise times the expected upward, by factors of noiseFactor.
	leastNoise, noiseFactor = 0.7, 1.25
)

// segment is the values from start up to end, on a level or a slope.
type segment struct {
	start, end   int
	first, slope float64
}

func (s segment) len() int { return s.end - s.start }

func (s segment) at(i int) float64 { return s.first + s.slope*float64(i-s.start) }

// edgeVariance is that of the fitted value at either end, in units of one value's.
func (s segment) edgeVariance() float64 {
	if s.slope != 0 {
		return 4 / float64(s.len())
	}
	return 1 / float64(s.len())
}

// fit is a series in segments, given its noise.
type fit struct {
	Series
	noise    float64
	segments []segment
	cost     float64
}

// bestFit tries ever more noise, since what is a step under little noise is none under much.
func bestFit(s Series) fit {
	n := len(s.Values)
	medians := make([][]float64, n)
	for start := range n {
		medians[start] = prefixMedians(s.Values[start:])
	}
	best := fit{cost: math.Inf(1)}
	for noise := leastNoise * s.Noise; ; noise *= noiseFactor {
		ratio := noise / s.Noise
		surprise := priorWeight * (2*math.Log(ratio) + 1/(ratio*ratio) - 1)
		noiseCost := 2*float64(n)*math.Log(ratio) + min(surprise, maxSurprise)
		if ratio > 1 && noiseCost >= best.cost {
			return best
		}
		f := fit{Series: s, noise: noise}
		f.partition(medians)
		f.cost += noiseCost
		if f.cost < best.cost && f.isPlausible() {
			best = f
		}
	}
}

// prefixMedians has the median of the first value, of the first two, and so on.
func prefixMedians(values []float64) []float64 {
	var sorted, medians []float64
	for i, value := range values {
		at, _ := slices.BinarySearch(sorted, value)
		sorted = slices.Insert(sorted, at, value)
		medians = append(medians, (sorted[i/2]+sorted[(i+1)/2])/2)
	}
	return medians
}

// partition finds the cheapest segments by dynamic programming.
func (f *fit) partition(medians [][]float64) {
	n := len(f.Values)
	cleaned := f.withoutSpikes(medians)
	costs := make([]float64, n+1)
	last := make([]segment, n+1)
	// A segment hardly fits better for growing. So what it cost when last tried rules out most starts without a look at the values.
	levelCosts, slopeCosts := make([]float64, n), make([]float64, n)
	for end := 1; end <= n; end++ {
		costs[end] = math.Inf(1)
		try := func(s segment, before float64) float64 {
			misfit := f.misfit(s, s.start, s.end, f.outlierBound())
			if before+misfit < costs[end] {
				costs[end] = before + misfit
				last[end] = s
			}
			return misfit
		}
		tryFrom := func(start int) {
			isLoneInside := end-start == 1 && start > 0 && end < n
			if isLoneInside {
				return
			}
			before := costs[start] + f.boundaryCost(start)
			if before+levelCosts[start] < costs[end] {
				levelCosts[start] = try(f.level(start, end, medians[start][end-start-1]), before)
			}
			before += slopeCost * f.Penalty
			if end-start >= leastSloping && before+slopeCosts[start] < costs[end] {
				slopeCosts[start] = try(line(cleaned, start, end), before)
			}
		}
		// The likeliest start goes first, since it rules out the most.
		tryFrom(last[end-1].start)
		for start := range end {
			tryFrom(start)
		}
	}
	f.cost = costs[n]
	for end := n; end > 0; end = last[end].start {
		f.segments = append(f.segments, last[end])
	}
	slices.Reverse(f.segments)
}

// boundaryCost is that of starting a segment at a value.
func (f *fit) boundaryCost(i int) float64 {
	switch {
	case i == 0:
		return 0
	case i == 1 || i == len(f.Values)-1: // Nothing shows the first or last value to be an outlier.
		return loneEndCost * f.Penalty
	case f.Suspect[i]:
		return suspectCost * f.Penalty
	}
	return f.Penalty
}

// outlierBound is the distance past which a value is an outlier.
func (f *fit) outlierBound() float64 { return f.noise * math.Sqrt(outlierCost*f.Penalty) }

// misfit sums the squared distances of some values from a segment. Past a bound, all cost the same.
func (f *fit) misfit(s segment, start, end int, bound float64) float64 {
	sum := 0.0
	for i := start; i < end; i++ {
		distance := math.Abs(f.Values[i] - s.at(i))
		if distance > bound { // This is much faster than min, which allows for NaN.
			distance = bound
		}
		sum += distance * distance
	}
	return sum / (f.noise * f.noise)
}

// isPlausible rejects a fit that takes values which keep swinging for outliers and steps. They are noise.
func (f *fit) isPlausible() bool {
	outliers := f.outliers()
	// An outlier at the level of another segment casts doubt on the step to that.
	doubts := lists.Filter(outliers, func(value float64) bool {
		return slices.ContainsFunc(f.segments, func(s segment) bool { return math.Abs(value-s.first) <= f.outlierBound() })
	})
	n := len(f.Values)
	return len(outliers) <= max(2, n/4) && 2*len(doubts)+f.reversals() <= max(2, n/6)
}

// outliers leaves out a value that is on the way from one segment to the next.
func (f *fit) outliers() []float64 {
	var found []float64
	for _, s := range f.segments {
		for i := s.start; i < s.end; i++ {
			value := f.Values[i]
			isAtBoundary := i == s.start || i == s.end-1
			isOnTheWay := isAtBoundary && i > 0 && i+1 < len(f.Values) && (value-f.Values[i-1])*(f.Values[i+1]-value) > 0
			if !isOnTheWay && math.Abs(value-s.at(i)) > f.outlierBound() {
				found = append(found, value)
			}
		}
	}
	return found
}

// reversals counts the boundaries that go against the one before, with nothing known to have changed.
func (f *fit) reversals() int {
	count, previous := 0, 0.0
	for i, s := range f.segments[1:] {
		jump := s.first - f.segments[i].at(s.start-1)
		if jump*previous < 0 && !f.Suspect[s.start] {
			count++
		}
		previous = jump
	}
	return count
}

// level is the mean of the values that lie near their median.
func (f *fit) level(start, end int, median float64) segment {
	bound := f.outlierBound()
	sum, count := 0.0, 0.0
	for _, value := range f.Values[start:end] {
		if math.Abs(value-median) <= bound {
			sum += value - median
			count++
		}
	}
	return segment{start: start, end: end, first: median + sum/max(count, 1)}
}

// withoutSpikes replaces each value that is far from the median of the five around it, so that it tilts no line.
func (f *fit) withoutSpikes(medians [][]float64) []float64 {
	cleaned := slices.Clone(f.Values)
	for i, value := range cleaned {
		reach := min(2, i, len(cleaned)-1-i)
		if around := medians[i-reach][2*reach]; math.Abs(value-around) > f.outlierBound() {
			cleaned[i] = around
		}
	}
	return cleaned
}

// line is the least-squares line through some values.
func line(values []float64, start, end int) segment {
	n := float64(end - start)
	middle := (n - 1) / 2
	sum, moment := 0.0, 0.0
	for i, value := range values[start:end] {
		sum += value
		moment += (float64(i) - middle) * value
	}
	slope := 12 * moment / (n * (n*n - 1))
	return segment{start, end, sum/n - slope*middle, slope}
}
