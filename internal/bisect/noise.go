package bisect

import (
	"math"
	"slices"
)

const (
	// outlierShare of results are off by about outlierScale, however quiet the point usually is.
	outlierShare, outlierScale = 0.02, 0.1
	// noiseDoubt is the standard deviation of the logarithm of the real noise around the expected.
	noiseDoubt = 0.9
	// The expected noise is held within these bounds.
	leastNoise, mostNoise = 0.003, 0.5
)

// density is the likelihood of a result that lies this far from its level:
// Student's t with five degrees of freedom, and Cauchy outliers.
func density(distance, scale float64) float64 {
	z, far := distance/scale, distance/outlierScale
	t := 1 + z*z/5
	return (1-outlierShare)*0.3796/(scale*t*t*t) + outlierShare/(math.Pi*outlierScale*(1+far*far))
}

// grid holds the levels that a version may have, supposing one scale of the noise.
type grid struct {
	scale float64
	// weight is the probability of this scale.
	weight float64
	// A level is the middle of the cell between two edges.
	edges, levels []float64
}

// newGrids covers the scales around the expected noise, with their prior weights.
func newGrids(noise float64, values []float64) []grid {
	const ratio = 0.5
	sorted := slices.Sorted(slices.Values(values))
	var grids []grid
	for i := -4; i <= 4; i++ {
		shift := ratio * float64(i)
		g := newGrid(0.8*noise*math.Exp(shift), sorted)
		g.weight = math.Exp(-shift * shift / (2 * noiseDoubt * noiseDoubt))
		grids = append(grids, g)
	}
	return grids
}

// newGrid is fine near the values, and coarse far from them.
func newGrid(scale float64, sorted []float64) grid {
	margin := 3 * max(outlierScale, scale)
	edge := sorted[0] - margin
	g := grid{scale: scale, edges: []float64{edge}}
	for edge < sorted[len(sorted)-1]+margin {
		next, _ := slices.BinarySearch(sorted, edge)
		distance := min(math.Abs(edge-sorted[max(next-1, 0)]), math.Abs(edge-sorted[min(next, len(sorted)-1)]))
		width := max(scale/2, distance/3)
		g.levels = append(g.levels, edge+width/2)
		edge += width
		g.edges = append(g.edges, edge)
	}
	return g
}

// belief is the probability of each of a grid's levels.
type belief struct {
	shares []float64
	// logEvidence tells how well one level explains the values that were seen.
	logEvidence float64
}

// flat is the belief before any value.
func (g grid) flat() belief {
	shares := make([]float64, len(g.levels))
	for i := range shares {
		shares[i] = g.edges[i+1] - g.edges[i]
	}
	return belief{shares: shares}
}

func (g grid) update(before belief, values []float64) belief {
	after := belief{slices.Clone(before.shares), before.logEvidence}
	for _, value := range values {
		for i, level := range g.levels {
			after.shares[i] *= density(value-level, g.scale)
		}
		after.logEvidence += math.Log(normalize(after.shares))
	}
	return after
}

// chanceOfLoss is the probability that the level after lies at least this far below the level before.
func (g grid) chanceOfLoss(before, after belief, loss float64) float64 {
	chance, below, cell := 0.0, 0.0, 0
	for i, level := range g.levels {
		limit := level - loss
		for cell < len(g.levels) && g.edges[cell+1] <= limit {
			below += after.shares[cell]
			cell++
		}
		part := 0.0
		if cell < len(g.levels) && limit > g.edges[cell] {
			part = after.shares[cell] * (limit - g.edges[cell]) / (g.edges[cell+1] - g.edges[cell])
		}
		chance += before.shares[i] * (below + part)
	}
	return chance
}

// normalize scales the weights to a sum of 1, and returns the sum that they had.
func normalize(weights []float64) float64 {
	total := sum(weights)
	for i := range weights {
		weights[i] /= total
	}
	return total
}

// fromLogs turns the logarithms of weights into probabilities.
func fromLogs(logs []float64) []float64 {
	top := slices.Max(logs)
	weights := make([]float64, len(logs))
	for i, value := range logs {
		weights[i] = math.Exp(value - top)
	}
	normalize(weights)
	return weights
}

func sum(values []float64) float64 {
	total := 0.0
	for _, value := range values {
		total += value
	}
	return total
}

func boundedNoise(noise float64) float64 {
	if math.IsNaN(noise) {
		return mostNoise
	}
	return min(max(noise, leastNoise), mostNoise)
}
