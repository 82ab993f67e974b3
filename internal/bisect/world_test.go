package bisect

import (
	"encoding/json"
	"slices"
	"testing"
)

// world answers a job, given how often its version has run before.
type world func(version, earlierRuns int) Observation

func newSearch(candidates int, noise float64) Search {
	_, most := Jobs(candidates)
	return Search{Candidates: candidates, Noise: noise, LeastStep: 0.025, MaxJobs: most}
}

// play runs a search to its end, checks what every step promises, and returns the versions that ran.
func play(t testing.TB, s Search, w world) (last Step, ran []int) {
	t.Helper()
	runs := map[int]int{}
	for {
		step := s.Next()
		if _, err := json.Marshal(step); err != nil {
			t.Fatalf("%+v: %v", step, err)
		}
		isOpen := step.Status == Verifying || step.Status == Narrowing
		switch {
		case isOpen != (len(step.Run) > 0), len(ran)+len(step.Run) > s.MaxJobs:
			t.Fatalf("after %v, wrong runs: %+v", ran, step)
		case step.First < 1, step.First > step.Last, step.Last > s.Candidates, step.Status == Found && step.First != step.Last:
			t.Fatalf("after %v, wrong range: %+v", ran, step)
		case step.Low > step.Size, step.Size > step.High, step.Confidence < 0.94, step.Confidence > 1:
			t.Fatalf("after %v, wrong figures: %+v", ran, step)
		case (step.Status == Unsure) != (step.Why != ""):
			t.Fatalf("after %v, wrong reason: %+v", ran, step)
		case !isOpen:
			return step, ran
		}
		for _, v := range step.Run {
			if slices.Contains(s.Unrunnable, v) {
				t.Fatalf("version %d cannot be planned", v)
			}
			o := w(v, runs[v])
			o.Version = v
			s.Observations = append(s.Observations, o)
			runs[v]++
			ran = append(ran, v)
		}
	}
}

// levels is the true value of each version.
type levels func(version int) float64

// steps starts at 1000, and changes by a fraction at each of the given candidates.
func steps(changes map[int]float64) levels {
	return func(version int) float64 {
		value := 1000.0
		for c := 1; c <= version; c++ {
			value *= 1 + changes[c]
		}
		return value
	}
}

func (l levels) exact() world {
	return func(version, _ int) Observation { return Observation{Value: l(version)} }
}
