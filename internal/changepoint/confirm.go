package changepoint

import (
	"math"

	"sweepbot/internal/lists"
)

const (
	// confirmCost is how much a confirmed step must explain, as a share of the penalty. A series
	// is searched again with each new value, and so noise gets many chances.
	confirmCost = 1.5
	// oddRunChance is how likely it may be that the values of a confirmed level are outliers in a row.
	oddRunChance = 0.001
	// rareSuspects is the share of suspect values up to which it tells something that a step came at one.
	rareSuspects = 1.0 / 3
)

// standardErrors is how far a confirmed step must be from none.
func (f *fit) standardErrors() float64 { return math.Sqrt(confirmCost * f.Penalty) }

// isConfirmed reports whether neither noise nor outliers explain the step to a segment.
func (f *fit) isConfirmed(index int, size float64) bool {
	before, after := f.segments[index-1], f.segments[index]
	noiseBefore := f.noiseOf(f.Values[max(0, after.start-reach):after.start])
	noiseAfter := f.noiseOf(f.Values[after.start:min(len(f.Values), after.start+reach)])
	standardError := math.Sqrt(noiseBefore*noiseBefore*before.edgeVariance() + noiseAfter*noiseAfter*after.edgeVariance())
	if math.Abs(size) < f.standardErrors()*standardError {
		return false
	}

	isTelling := f.isTellingSuspect(after.start)
	neededBefore := needed(f.oddShare(index, -size), isTelling || before.start == 0)
	neededAfter := needed(f.oddShare(index, size), isTelling)
	return f.support(index-1, -1, -size) >= neededBefore && f.support(index, 1, size) >= neededAfter
}

// needed is how many values must hold a level, where some share of the others have strayed toward it.
func needed(oddShare float64, twoWillDo bool) int {
	if oddShare > 0 {
		return max(settled, int(math.Ceil(math.Log(oddRunChance)/math.Log(oddShare))))
	}
	if twoWillDo {
		return settled - 1
	}
	return settled
}

// isTellingSuspect is false where most values are suspect, since bad luck would then come at a suspect too.
func (f *fit) isTellingSuspect(i int) bool {
	others := len(lists.Filter(f.Suspect, func(suspect bool) bool { return suspect })) - 1
	return f.Suspect[i] && float64(others) <= rareSuspects*float64(len(f.Values)-2)
}

// support counts the values that hold a segment's level, and those of the segments beyond it that have moved on in the same direction.
// Its own outliers count against it, since a few values of a noisy stretch will always agree.
func (f *fit) support(index, onward int, direction float64) int {
	count := 0
	for i := index; i >= 0 && i < len(f.segments); i += onward {
		s := f.segments[i]
		if (s.first-f.segments[index].first)*direction < 0 {
			break
		}
		for j := s.start; j < s.end; j++ {
			if math.Abs(f.Values[j]-s.at(j)) <= f.outlierBound() {
				count++
			} else if i == index {
				count--
			}
		}
	}
	return count
}

// oddShare is the share of the values that went at least half as far as a move, and came back.
// They are outliers, or brief segments other than the two of the step to an index.
func (f *fit) oddShare(index int, move float64) float64 {
	odd := 0
	for i, s := range f.segments {
		for j := s.start; j < s.end; j++ {
			distance := f.Values[j] - s.at(j)
			if math.Abs(distance) > f.outlierBound() && distance/move >= 0.5 {
				odd++
			}
		}
		isInside := i > 0 && i+1 < len(f.segments)
		if !isInside || s.len() >= settled || i == index-1 || i == index {
			continue
		}
		away := s.first - f.segments[i-1].at(s.start-1)
		back := s.first - f.segments[i+1].first
		if min(away/move, back/move) >= 0.5 {
			odd += s.len()
		}
	}
	return float64(odd) / float64(len(f.Values)+priorWeight)
}

// reach is how many values to either side of a step show the noise there.
const reach = 8

// noiseOf is the noise of the fit, unless some values are much rougher. A series may have been noisy for
// a while only. Outliers inflate the moves, and other steps the distances, but only noise both.
func (f *fit) noiseOf(values []float64) float64 {
	if len(values) < settled {
		return f.noise
	}
	middle := lists.Median(values)
	distances := lists.Map(values, func(value float64) float64 { return math.Abs(value - middle) })
	var moves []float64
	for i := 1; i < len(values); i++ {
		moves = append(moves, math.Abs(values[i]-values[i-1]))
	}
	scatter := min(lists.Median(moves), 2*lists.Median(distances))
	if scatter > 2*f.noise {
		return scatter
	}
	return f.noise
}
