package reconcile

import (
	"testing"

	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

func TestOnlyResultsOfABranchAreBaselines(t *testing.T) {
	ofPull := sweep.Request{Pull: 7, Head: "head"}
	for name, c := range map[string]struct {
		request  sweep.Request
		plan     sweep.Plan
		standing results.Standing
		origin   results.Origin
	}{
		"a pull request's sweep":        {ofPull, sweep.Plan{Purpose: sweep.Measure}, results.Proposed, results.Origin{Commit: "head", Pull: 7}},
		"a pull request's own run":      {ofPull, sweep.Plan{Purpose: sweep.Adopted}, results.Proposed, results.Origin{Commit: "head", Pull: 7}},
		"its baseline":                  {ofPull, sweep.Plan{Purpose: sweep.Baseline}, results.DefaultBranch, results.Origin{Commit: "ran"}},
		"the baseline of a stacked one": {ofPull, sweep.Plan{Purpose: sweep.Baseline, Stacked: true}, results.StackedBase, results.Origin{Commit: "ran", Pull: 7}},
		"the default branch's own run":  {sweep.Request{}, sweep.Plan{Purpose: sweep.Adopted}, results.DefaultBranch, results.Origin{Commit: "ran"}},
		"a sweep of any other commit":   {sweep.Request{}, sweep.Plan{Purpose: sweep.Measure}, results.Proposed, results.Origin{Commit: "ran"}},
	} {
		c.plan.Commit = "ran"
		if standing, origin := standingOf(&sweep.Sweep{Request: c.request, Plan: c.plan}); standing != c.standing || origin != c.origin {
			t.Errorf("%s: got %v and %+v, want %v and %+v", name, standing, origin, c.standing, c.origin)
		}
	}
}
