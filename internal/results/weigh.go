package results

import (
	"math"
	"slices"

	"sweepbot/internal/lists"
)

// weighing is what the rounds say of one suspicion. The figures have the metric's own sign.
type weighing struct {
	outcome                       Outcome
	change, low, high, baseChange float64
	rounds                        int
	obstacle                      Obstacle
	// second is the one that decided, or nil.
	second *Suspicion
}

func (s Suspicion) weigh(rounds []freshRound) weighing {
	spec := specs[s.Metric]
	var ratios, baseRatios []float64
	for _, round := range rounds {
		if ratio, baseRatio, measured := s.ratiosIn(round); measured {
			ratios = append(ratios, ratio)
			baseRatios = append(baseRatios, baseRatio)
		}
	}
	w := weighing{outcome: ConfirmationOpen, rounds: len(ratios)}
	if ratios == nil {
		return w
	}
	ratios = withoutOutliers(ratios, s.Noise)
	centre, margin := mean(ratios), marginOf(ratios, s.Noise)
	w.change = roundedChange(math.Expm1(centre))
	w.low = roundedChange(math.Expm1(centre - margin))
	w.high = roundedChange(math.Expm1(centre + margin))
	w.baseChange = roundedChange(math.Expm1(median(baseRatios)))
	if len(ratios) < leastRounds {
		return w
	}
	loss := func(ratio float64) float64 { return spec.loss(math.Exp(ratio), 1) }
	bounds := []float64{loss(centre - margin), loss(centre + margin)}
	withoutOne := lists.Map(meansWithoutOne(ratios), loss)
	switch {
	case slices.Min(withoutOne) > s.Threshold && slices.Min(bounds) > s.leastProven():
		w.outcome = ConfirmationConfirmed
	case slices.Max(withoutOne) > s.Threshold || slices.Max(bounds) >= ruleOutShare*s.RuleOut:
	case slices.ContainsFunc(s.Pairs, func(pair Pair) bool { return s.timesMeasured(pair, rounds) < leastRounds }):
	case s.Seen > s.Threshold && loss(median(baseRatios)) > max(s.Threshold, s.Seen/2):
		w.outcome = ConfirmationBaseSlower
	default:
		w.outcome = ConfirmationWithdrawn
	}
	return w
}

// leastProven is the loss that the interval must exceed. It is not 0, since every round and suspicion is another chance of a fluke.
// A doubt, which the first result did not prove, needs more.
func (s Suspicion) leastProven() float64 {
	if s.Regressed {
		return provenShare * s.Threshold
	}
	return s.Threshold
}

// roundsFor keeps a mere doubt from prolonging the question about a regression.
func (q Question) roundsFor(s Suspicion) int {
	if q.Suspicions[0].Regressed && !s.Regressed {
		return min(q.Rounds, sideDoubtRounds)
	}
	return q.Rounds
}

// keepsFailing reports whether some pair has given nothing in the latest rounds.
func (s Suspicion) keepsFailing(rounds []freshRound) bool {
	return len(rounds) >= mostFailedRounds && slices.ContainsFunc(s.Pairs, func(pair Pair) bool {
		return s.timesMeasured(pair, rounds[len(rounds)-mostFailedRounds:]) == 0
	})
}

// withoutOutliers pulls in the values that lie far from their median. Where over a quarter lie very far, that is how the values vary.
func withoutOutliers(values []float64, noise float64) []float64 {
	middle := median(values)
	reach := outlierDeviations * max(noise, median(distances(values))/normalMedian)
	veryFar := lists.Filter(distances(values), func(distance float64) bool { return distance > 2*reach })
	if 4*len(veryFar) > len(values) {
		return values
	}
	return lists.Map(values, func(value float64) float64 { return min(max(value, middle-reach), middle+reach) })
}

// marginOf is half of the 95% interval of the values' mean. Their variance is pooled with the expected one.
func marginOf(values []float64, noise float64) float64 {
	centre := mean(values)
	squares := priorRounds * noise * noise
	for _, value := range values {
		squares += square(value - centre)
	}
	freedom := float64(priorRounds + len(values) - 1)
	student := 1.96 + 2.4/freedom + 3/(freedom*freedom) // Student's t, to within 1%.
	return student * math.Sqrt(squares/freedom/float64(len(values)))
}

func meansWithoutOne(values []float64) []float64 {
	count := float64(len(values))
	sum := count * mean(values)
	return lists.Map(values, func(value float64) float64 { return (sum - value) / (count - 1) })
}
