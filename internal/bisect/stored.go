package bisect

import (
	"math"
	"slices"

	"sweepbot/internal/lists"
)

const (
	// storedTrust is the probability that stored results show the step where fresh ones would.
	storedTrust = 0.8
	// Stored results are noisier than fresh ones by this factor, and at least by leastStoredScale.
	storedNoise, leastStoredScale = 1.5, 0.01
	// The stored series may be offset from the fresh one, by up to this many times its scale.
	offsetReach = 20
	// suspectsShare is how often the cause is taken to be among the suspects for that reason.
	suspectsShare = 0.6
)

// withSuspects gives the suspects together suspectsShare of the weight, on top of their part of the rest.
func withSuspects(culprit []float64, versions []version) []float64 {
	suspects := len(lists.Filter(versions, func(v version) bool { return v.suspect }))
	weighed := slices.Clone(culprit)
	for c, v := range versions {
		if v.suspect {
			weighed[c] *= 1 + suspectsShare/(1-suspectsShare)*float64(len(versions)-1)/float64(suspects)
		}
	}
	normalize(weighed)
	return weighed
}

// withStored weighs the candidates also by how well the stored results fit a step of this loss
// from this level. It rules none out, so fresh results can always overrule stored ones.
func withStored(culprit []float64, versions []version, level, loss, scale float64) []float64 {
	if !slices.ContainsFunc(versions, func(v version) bool { return len(v.stored) > 0 }) {
		return culprit
	}
	scale = max(storedNoise*scale, leastStoredScale)
	candidates := len(versions) - 1
	gains := make([]float64, len(versions))
	logWeights := make([]float64, 0, (2*offsetReach+1)*candidates)
	for i := -offsetReach; i <= offsetReach; i++ {
		offset := float64(i) * scale
		// Each later candidate moves one more version from the bad level to the good one.
		allBad, gain := math.Log(density(offset, scale)), 0.0
		for v := range versions {
			for _, value := range versions[v].stored {
				asBad := math.Log(density(value-level-offset+loss, scale))
				allBad += asBad
				gain += math.Log(density(value-level-offset, scale)) - asBad
			}
			gains[v] = gain
		}
		for _, gain := range gains[:candidates] {
			logWeights = append(logWeights, allBad+gain)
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
