package bisect

import (
	"math"

	"sweepbot/internal/lists"
)

// fit explains the fresh results by one step between two unknown levels, in noise of an unknown scale.
type fit struct {
	// grids are weighted by what the results show of the noise.
	grids []grid
	// culprit is the probability of each candidate, if there is a step.
	culprit []float64
	// chanceOfStep is the probability that there is one.
	chanceOfStep float64
}

// newFit needs results at the versions good and bad, and ignores those outside them.
func newFit(versions []version, good, bad int, noise, leastLoss float64) fit {
	var measured []int
	var values []float64
	for v := good; v <= bad; v++ {
		if len(versions[v].fresh) > 0 {
			measured = append(measured, v)
			values = append(values, versions[v].fresh...)
		}
	}
	f := fit{grids: newGrids(noise, values), culprit: make([]float64, len(versions))}

	// The candidates in a gap between measured versions are alike, so each scale and gap is one hypothesis.
	gaps := len(measured) - 1
	var logWeights, chancesOfLoss []float64
	for _, g := range f.grids {
		after := make([]belief, gaps+1)
		after[gaps] = g.flat()
		for gap := gaps - 1; gap >= 0; gap-- {
			after[gap] = g.update(after[gap+1], versions[measured[gap+1]].fresh)
		}
		before := g.flat()
		for gap := range gaps {
			before = g.update(before, versions[measured[gap]].fresh)
			prior := g.weight * float64(measured[gap+1]-measured[gap])
			logWeights = append(logWeights, math.Log(prior)+before.logEvidence+after[gap].logEvidence)
			chancesOfLoss = append(chancesOfLoss, max(g.chanceOfLoss(before, after[gap], leastLoss), 1e-100))
		}
	}

	weights := fromLogs(logWeights)
	for gap := range gaps {
		share := 0.0
		for i := gap; i < len(weights); i += gaps {
			share += weights[i] * chancesOfLoss[i]
		}
		for c := measured[gap] + 1; c <= measured[gap+1]; c++ {
			f.culprit[c] = share / float64(measured[gap+1]-measured[gap])
		}
	}
	f.chanceOfStep = normalize(f.culprit)
	for i := range f.grids {
		f.grids[i].weight = sum(weights[i*gaps : (i+1)*gaps])
	}
	return f
}

// scale is the likely scale of the noise.
func (f fit) scale() float64 {
	logScale := 0.0
	for _, g := range f.grids {
		logScale += g.weight * math.Log(g.scale)
	}
	return math.Exp(logScale)
}

// comparison tells how two versions differ by their own results. It takes only the noise
// from the others, so it holds where there is more than one step.
type comparison struct {
	grids         []grid
	before, after []belief
	// level is the median of the results before, and runs the lesser number of results.
	level float64
	runs  int
}

func compare(grids []grid, before, after version) comparison {
	c := comparison{level: lists.Median(before.fresh), runs: min(len(before.fresh), len(after.fresh))}
	for _, g := range grids {
		if g.weight < 1e-4 {
			continue
		}
		c.grids = append(c.grids, g)
		c.before = append(c.before, g.update(g.flat(), before.fresh))
		c.after = append(c.after, g.update(g.flat(), after.fresh))
	}
	return c
}

// chanceOfLoss is the probability of at least this loss.
func (c comparison) chanceOfLoss(loss float64) float64 {
	chance := 0.0
	for i, g := range c.grids {
		chance += g.weight * g.chanceOfLoss(c.before[i], c.after[i], loss)
	}
	return chance
}

// loss returns the loss that is passed with this probability.
func (c comparison) loss(chance float64) float64 {
	edges := c.grids[len(c.grids)-1].edges
	high := edges[len(edges)-1] - edges[0]
	low := -high
	for high-low > 1e-4 {
		middle := (low + high) / 2
		if c.chanceOfLoss(middle) > chance {
			low = middle
		} else {
			high = middle
		}
	}
	return (low + high) / 2
}
