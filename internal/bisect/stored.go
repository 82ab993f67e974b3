package bisect

import (
	"math"
	"slices"
)

const (
	// storedTrust is the probability that stored results show the step where fresh ones would.
	storedTrust = 0.8
	// Stored results are noisier than fresh ones by this factor, and at least by leastStoredScale.
	storedNoise, leastStoredScale = 1.5, 0.01
	// The stored series may be offset from the fresh one, by up to this many times its scale.
	offsetReach = 30
)

// withStored weighs the candidates also by how well the stored results fit a step of this loss
// from this level. It rules none out, so fresh results can always overrule stored ones.
func withStored(culprit []float64, versions []version, level, loss, scale float64) []float64 {
	if !slices.ContainsFunc(versions, func(v version) bool { return len(v.stored) > 0 }) {
		return culprit
	}
	scale = max(storedNoise*scale, leastStoredScale)
	candidates := len(versions) - 1
	var logWeights []float64
	for i := -offsetReach; i <= offsetReach; i++ {
		offset := float64(i) * scale
		logWeight := math.Log(density(offset, scale))
		for _, v := range versions {
			logWeight += logLikelihood(v.stored, level+offset-loss, scale)
		}
		// Each later candidate moves one more version to the good level.
		for _, v := range versions[:candidates] {
			logWeight += logLikelihood(v.stored, level+offset, scale) - logLikelihood(v.stored, level+offset-loss, scale)
			logWeights = append(logWeights, logWeight)
		}
	}
	weighed := make([]float64, len(culprit))
	for i, weight := range fromLogs(logWeights) {
		weighed[1+i%candidates] += weight
	}
	for c := range weighed {
		weighed[c] = culprit[c] * (storedTrust*weighed[c] + (1-storedTrust)/float64(candidates))
	}
	normalize(weighed)
	return weighed
}

func logLikelihood(values []float64, level, scale float64) float64 {
	total := 0.0
	for _, value := range values {
		total += math.Log(density(value-level, scale))
	}
	return total
}
