package bisect

import (
	"math"
	"slices"

	"sweepbot/internal/lists"
)

const (
	// plateauRuns neighbouring results make a plateau.
	plateauRuns = 3
	// clearPlateau is how likely a plateau must be to differ from each end.
	clearPlateau = 0.95
	// acrossSteps is the share of neighbouring results that may lie on either side of some step.
	acrossSteps = 0.15
)

// result is one fresh result, as a logarithm.
type result struct {
	version int
	value   float64
}

func (e evidence) results() []result {
	var results []result
	for v := e.good; v <= e.bad; v++ {
		for _, value := range e.versions[v].fresh {
			results = append(results, result{v, value})
		}
	}
	return results
}

// largerPart looks for a plateau between the levels of the ends, which one step cannot explain.
// It returns the side of it that loses more, with the plateau.
func (e evidence) largerPart() (part evidence, ok bool) {
	first, last := e.versions[e.good], e.versions[e.bad]
	top, bottom := lists.Median(first.fresh), lists.Median(last.fresh)
	results := e.results()
	inner := results[len(first.fresh) : len(results)-len(last.fresh)]
	var plateau []result
	widest := e.leastLoss / 2
	for i := 0; i+plateauRuns <= len(inner); i++ {
		margin := math.Inf(1)
		for _, r := range inner[i : i+plateauRuns] {
			margin = min(margin, top-r.value, r.value-bottom)
		}
		if margin > widest {
			widest, plateau = margin, inner[i:i+plateauRuns]
		}
	}
	if plateau == nil {
		return evidence{}, false
	}

	good, bad := plateau[0].version, plateau[plateauRuns-1].version
	var middle version
	for _, v := range e.versions[good : bad+1] {
		middle.fresh = append(middle.fresh, v.fresh...)
	}
	grids := localNoise(e.noise, results)
	isClear := func(before, after version) bool {
		return compare(grids, before, after).chanceOfLoss(e.leastLoss/2) >= clearPlateau
	}
	if !isClear(first, middle) || !isClear(middle, last) {
		return evidence{}, false
	}
	if lists.Median(middle.fresh) < (top+bottom)/2 {
		return newEvidence(e.versions, e.good, bad, e.noise, e.leastLoss), true
	}
	return newEvidence(e.versions, good, e.bad, e.noise, e.leastLoss), true
}

// localNoise weighs the scales by the moves between neighbouring results.
// The fit of one step would take a drift or a second step for noise.
func localNoise(noise float64, results []result) []grid {
	values := make([]float64, len(results))
	for i, r := range results {
		values[i] = r.value
	}
	span := slices.Max(values) - slices.Min(values)
	grids := newGrids(noise, values)
	logWeights := make([]float64, len(grids))
	for i, g := range grids {
		logWeights[i] = math.Log(g.weight)
		for j := 1; j < len(values); j++ {
			logWeights[i] += math.Log((1-acrossSteps)*density(values[j]-values[j-1], math.Sqrt2*g.scale) + acrossSteps/(2*span))
		}
	}
	for i, weight := range fromLogs(logWeights) {
		grids[i].weight = weight
	}
	return grids
}
