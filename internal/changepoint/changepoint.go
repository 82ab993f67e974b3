// Package changepoint finds steps and drifts in a series of numbers. It fits the series with
// levels and slopes, and each further one must explain more than noise could.
package changepoint

import (
	"math"
	"slices"
)

const (
	// settled values in a row confirm a level. Two may do where the step to it was suspected, and outliers call for more.
	settled = 3
	// LeastValues is the fewest that can confirm a step with no suspect.
	LeastValues = 2 + settled
	// deviations makes an interval of about 95%, allowing for noise that is itself estimated.
	deviations = 2.3
	// placeCost is how much worse another place for a step may fit, and still be possible.
	placeCost = 8
)

// Series is at least one finite value, oldest first, and what is known of them.
type Series struct {
	Values []float64
	// Suspect tells for each value whether something is known to have changed just before it.
	Suspect []bool
	// Noise is the expected standard deviation of a value, above 0. The values may show another.
	Noise float64
	// Penalty is how much a step must explain, in variances. It is the square of a test's critical value.
	Penalty float64
	// Changes are left out below these sizes, however certain they are.
	LeastStep, LeastUnconfirmed, LeastDrift float64
}

// Kind tells how a change came about.
type Kind string

const (
	// Step is a sudden move to a level that has held.
	Step Kind = "step"
	// Unconfirmed is a step with too few values on one side, or too much scatter, to tell it from noise and outliers.
	Unconfirmed Kind = "unconfirmed step"
	// Drift has built up in moves that are no steps.
	Drift Kind = "drift"
)

// Change is a step or a drift. Its places are indexes of values.
type Change struct {
	Kind Kind
	// It came after the value Before, and by the value After. A step's are neighbours unless its place is uncertain.
	Before, After int
	// The values from First to Before show the old level, and those from After to Last the new one.
	First, Last int
	// Margin is half the width of the size's interval.
	Size, Margin float64
}

// Find lists the steps and then the drifts. A step that is smaller than detectable might not have shown.
func Find(s Series) (changes []Change, detectable float64) {
	f := bestFit(s)
	// gradual is the fitted series without its steps.
	gradual := make([]float64, len(s.Values))
	stepped := 0.0
	for i, after := range f.segments {
		if i > 0 {
			step := f.stepTo(i)
			counts := f.counts(step)
			if counts {
				changes = append(changes, step)
			}
			if counts || step.Kind == Unconfirmed {
				stepped += step.Size
			}
		}
		for j := after.start; j < after.end; j++ {
			gradual[j] = after.at(j) - stepped
		}
	}
	// The hardest step to find is one that has only just settled.
	standardError := f.noise * math.Sqrt(1.0/settled+1/float64(max(1, len(s.Values)-settled)))
	return append(changes, f.drifts(gradual)...), max(s.LeastStep, (f.standardErrors()+1)*standardError)
}

// stepTo is the step from the segment before to that of an index.
func (f *fit) stepTo(index int) Change {
	before, after := f.segments[index-1], f.segments[index]
	earliest, latest := f.places(before, after)
	step := Change{
		Kind: Step, First: before.start, Before: earliest - 1, After: latest, Last: after.end - 1,
		Size:   after.first - before.at(before.end-1) - (before.slope+after.slope)/2,
		Margin: deviations * f.noise * math.Sqrt(before.edgeVariance()+after.edgeVariance()),
	}
	if !f.isConfirmed(index, step.Size) {
		step.Kind = Unconfirmed
	}
	return step
}

// counts also asks for significance, since a boundary may be no more than the bend where a slope starts.
func (f *fit) counts(step Change) bool {
	least := f.LeastStep
	if step.Kind == Unconfirmed {
		least = f.LeastUnconfirmed
	}
	return math.Abs(step.Size) >= max(least, math.Sqrt(suspectCost*f.Penalty)*step.Margin/deviations)
}

// places is the range of the values that may be the first of the later segment.
func (f *fit) places(before, after segment) (earliest, latest int) {
	// A value that is barely an outlier of its segment is still far likelier of that than of the other.
	far := 1.5 * f.outlierBound()
	cost := func(i int) float64 {
		return f.misfit(before, before.start, i, far) + f.boundaryCost(i) + f.misfit(after, i, after.end, far)
	}
	bound := cost(after.start) + placeCost
	earliest, latest = after.start, after.start
	for i := before.start + 1; i < after.end; i++ {
		if cost(i) <= bound {
			earliest = min(earliest, i)
			latest = max(latest, i)
		}
	}
	return earliest, latest
}

// drifts finds the largest swing of a fitted series that has no steps, and then those before and after it.
func (f *fit) drifts(gradual []float64) []Change {
	var within func(start, end int) []Change
	within = func(start, end int) []Change {
		low, high := slices.Min(gradual[start:end]), slices.Max(gradual[start:end])
		if high-low < f.LeastDrift {
			return nil
		}
		from, to := swing(gradual[start:end], low, high)
		from += start
		to += start
		third := (to - from) / 3
		drift := Change{
			Kind: Drift, Before: from, After: to, First: max(0, from-third), Last: min(len(gradual)-1, to+third),
			Size:   gradual[to] - gradual[from],
			Margin: deviations * f.noise * math.Sqrt(12/float64(to-from+1)),
		}
		return slices.Concat(within(start, from+1), []Change{drift}, within(to, end))
	}
	return within(0, len(gradual))
}

// swing is from the last value at one extreme to the first at the other.
func swing(values []float64, low, high float64) (from, to int) {
	const rounding = 1e-9
	isAt := func(extreme float64) func(float64) bool {
		return func(value float64) bool { return math.Abs(value-extreme) < rounding }
	}
	to = max(slices.IndexFunc(values, isAt(low)), slices.IndexFunc(values, isAt(high)))
	for i, value := range values[:to] {
		if isAt(low)(value) || isAt(high)(value) {
			from = i
		}
	}
	return from, to
}
