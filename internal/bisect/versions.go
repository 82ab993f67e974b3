package bisect

import (
	"math"
	"slices"

	"sweepbot/internal/lists"
)

const (
	// attempts is how many failures in a row make a version count as broken.
	attempts = 2
	// standInReach is how far from a broken end a version may be to stand in for it.
	standInReach = 2
	// stretchFailures versions that failed, with no result among them, show that all between them are broken.
	stretchFailures = 8
	// zeroShare of the best result stands for a result of zero, which has no logarithm.
	zeroShare = 1e-6
)

// version holds the results of one version as logarithms, in which noise and steps are the same at any level.
type version struct {
	fresh, stored []float64
	// failures counts the jobs that failed since the last result.
	failures            int
	unrunnable, suspect bool
}

func (v version) broken() bool { return v.unrunnable || v.failures >= attempts }

func (o Observation) hasValue() bool {
	return !o.Failed && o.Value >= 0 && !math.IsInf(o.Value, 0)
}

func (s Search) versions() []version {
	versions := make([]version, max(s.Candidates, 1)+1)
	exists := func(v int) bool { return v >= 0 && v < len(versions) }
	best := 0.0
	for _, o := range lists.Filter(s.Observations, Observation.hasValue) {
		best = max(best, o.Value)
	}
	zero := max(best*zeroShare, 1e-300)
	for _, o := range s.Observations {
		if !exists(o.Version) {
			continue
		}
		v := &versions[o.Version]
		switch {
		case o.hasValue() && o.Stored:
			v.stored = append(v.stored, math.Log(max(o.Value, zero)))
		case o.hasValue():
			v.fresh = append(v.fresh, math.Log(max(o.Value, zero)))
			v.failures = 0
		case !o.Stored:
			v.failures++
		}
	}
	for _, v := range lists.Filter(s.Unrunnable, exists) {
		versions[v].unrunnable = true
	}
	for _, v := range lists.Filter(s.Suspects, exists) {
		versions[v].suspect = true
	}
	return versions
}

// ends returns the outermost versions that are not broken, if they are near enough to the real ends.
func ends(versions []version) (good, bad int, ok bool) {
	last := len(versions) - 1
	good = slices.IndexFunc(versions, func(v version) bool { return !v.broken() })
	bad = last
	for bad > 0 && versions[bad].broken() {
		bad--
	}
	return good, bad, good >= 0 && good < bad && good <= standInReach && last-bad <= standInReach
}

// isBrokenStretch tells whether many failures, and no result, span nearly all of the versions.
func isBrokenStretch(versions []version) bool {
	var failed []int
	for i, v := range versions {
		if len(v.fresh) > 0 {
			return false
		}
		if v.failures > 0 {
			failed = append(failed, i)
		}
	}
	return len(failed) >= stretchFailures && float64(failed[len(failed)-1]-failed[0]+1) >= 0.9*float64(len(versions))
}

// chancesToRun guesses for each version how likely a job is to give a result. Commits often break
// in stretches, so the further apart failures lie with no result between them, the wider the berth.
func chancesToRun(versions []version) []float64 {
	const afterFailure = 0.05
	chances := slices.Repeat([]float64{1}, len(versions))
	for start := 0; start < len(versions); {
		end := start + 1
		for end < len(versions) && len(versions[end].fresh) == 0 {
			end++
		}
		var failed []int
		for v := start + 1; v < end; v++ {
			if versions[v].failures > 0 {
				failed = append(failed, v)
			}
		}
		for v := start + 1; v < end && len(failed) > 1; v++ {
			first, last := failed[0], failed[len(failed)-1]
			distance := float64(max(first-v, v-last, 0))
			inside := 1 / float64(len(failed)*len(failed))
			chances[v] = max(inside, distance/(distance+float64(last-first)))
		}
		start = end
	}
	for v, version := range versions {
		if version.broken() {
			chances[v] = 0
		} else if version.failures > 0 {
			chances[v] *= afterFailure
		}
	}
	return chances
}
