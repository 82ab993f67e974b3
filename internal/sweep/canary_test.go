package sweep_test

import (
	"testing"

	"sweepbot/internal/sweep"
)

func TestCanary(t *testing.T) {
	const noResult = "The canary of a gave no result, so its other 2 jobs did not run."
	failed := ran("failure", "failed passed")
	for name, c := range map[string]struct {
		// other is what has become of another sweep of the same canary.
		steps, other steps
		wait         bool
		refusal      string
	}{
		"it has yet to start":            {steps: steps{admit}, wait: true},
		"it is running":                  {steps: steps{start}, wait: true},
		"it passed":                      {steps: steps{ran("success", "passed passed")}},
		"only another key's failed":      {steps: steps{ran("failure", "passed failed")}},
		"it failed":                      {steps: steps{failed}, refusal: noResult},
		"it passed with no result":       {steps: steps{ran("success", "no-result passed")}, refusal: noResult},
		"it was lost":                    {steps: steps{lose}, refusal: noResult},
		"an automatic retry is due":      {steps: steps{retries(1), failed}, wait: true},
		"that retry is queued":           {steps: steps{retries(1), failed, autoRetry}, wait: true},
		"it passed on that retry":        {steps: steps{retries(1), failed, autoRetry, ran("success", "passed passed")}},
		"that retry is not possible":     {steps: steps{retries(1), ran("success", "failed passed"), autoRetry}, refusal: noResult},
		"another sweep is running it":    {steps: steps{failed}, other: steps{start}, wait: true},
		"it passed in another sweep":     {steps: steps{failed}, other: steps{ran("success", "passed")}},
		"a forced sweep trusts no other": {steps: steps{force, failed}, other: steps{ran("success", "passed")}, refusal: noResult},
	} {
		t.Run(name, func(t *testing.T) {
			s := queued(1, "a1 b1", "a2 a3")
			rest := s.Runs[1]
			rest.Spec.After = []sweep.TaskID{"a1"}
			sweeps := []*sweep.Sweep{c.steps.on(s)}
			if c.other != nil {
				sweeps = append(sweeps, c.other.on(queued(2, "a1")))
			}
			wait, refusal := s.CheckCanary(rest, sweeps)
			equal(t, "wait", wait, c.wait)
			equal(t, "refusal", refusal, c.refusal)
		})
	}
}
