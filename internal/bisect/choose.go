package bisect

import "sweepbot/internal/lists"

// likeliestPair returns the two versions, with none but broken ones between them, that most likely enclose the step.
func (e evidence) likeliestPair(culprit []float64) (before, after int) {
	best, previous := -1.0, e.good
	for v := e.good + 1; v <= e.bad; v++ {
		if e.versions[v].broken() {
			continue
		}
		share := sum(culprit[previous+1 : v+1])
		if share > best {
			best = share
			before, after = previous, v
		}
		previous = v
	}
	return before, after
}

// mostTelling returns the version that comes nearest to halving the probability, and is likely to run.
func (e evidence) mostTelling(culprit []float64) int {
	chances := chancesToRun(e.versions)
	best, bestWorth, isBad := e.bad, 0.0, 0.0
	for v := e.good + 1; v < e.bad; v++ {
		isBad += culprit[v]
		worth := chances[v] * isBad * (1 - isBad)
		if worth > bestWorth {
			best, bestWorth = v, worth
		}
	}
	return best
}

// balanced replaces a version that has run often by an end, or by the other of its pair, that has not:
// no number of runs of one version clears up an outlier of another.
func (e evidence) balanced(choice, before, after int) int {
	lonely := e.unrepeated(e.good, e.bad)
	if len(e.versions[choice].fresh) > repeats && len(lonely) > 0 {
		return lonely[0]
	}
	other := e.lessMeasured(before, after)[0]
	isInPair := choice == before || choice == after
	if isInPair && e.versions[other].failures == 0 && len(e.versions[choice].fresh) > 2*len(e.versions[other].fresh)+1 {
		return other
	}
	return choice
}

// unrepeated returns those of two versions that have too few results for a claim.
func (e evidence) unrepeated(a, b int) []int {
	return lists.Filter([]int{a, b}, func(v int) bool { return len(e.versions[v].fresh) < repeats })
}

// lessMeasured returns the version with fewer results, or both.
func (e evidence) lessMeasured(a, b int) []int {
	fewest := min(len(e.versions[a].fresh), len(e.versions[b].fresh))
	return lists.Filter([]int{a, b}, func(v int) bool { return len(e.versions[v].fresh) == fewest })
}
