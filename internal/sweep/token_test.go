package sweep_test

import (
	"regexp"
	"testing"
	"time"

	"sweepbot/internal/sweep"
)

func TestTokenFindsOnlyTheSameRequestOnTheSameCode(t *testing.T) {
	original := queued(1, "a")
	title := "e2e Test - " + first(original).Inputs()["test-name"]
	for name, c := range map[string]struct {
		change func(*sweep.Request, *sweep.Plan)
		want   bool
	}{
		"planned again from a backup, under another number": {func(*sweep.Request, *sweep.Plan) {}, true},

		"another comment":      {func(r *sweep.Request, _ *sweep.Plan) { r.Source = "comment-2" }, false},
		"another pull request": {func(r *sweep.Request, _ *sweep.Plan) { r.Pull = 8 }, false},
		"a baseline":           {func(_ *sweep.Request, p *sweep.Plan) { p.Purpose = sweep.Baseline }, false},
		"other tasks":          {func(_ *sweep.Request, p *sweep.Plan) { *p = planOf("b") }, false},
		"other code":           {func(_ *sweep.Request, p *sweep.Plan) { p.Runs[0].Tasks[0].Fingerprint.Whole = "edited" }, false},
		"no input for a token": {func(_ *sweep.Request, p *sweep.Plan) { p.Runs[0].Spec.TokenInput = "" }, false},
	} {
		request, plan := original.Request, planOf("a")
		c.change(&request, &plan)
		equal(t, name, first(sweep.New(5, request, plan, at(time.Hour))).TokenIn(title), c.want)
	}
}

func TestEachRunHasATokenOfItsOwnThatIsSafeInAShell(t *testing.T) {
	s := steps{ran("failure", "failed"), retry(exact{})}.on(queued(1, "a", "a"))
	safe := regexp.MustCompile(`^[A-Za-z0-9._-]+$`)
	for _, run := range s.Runs {
		equal(t, run.Token+" is safe", safe.MatchString(run.Token), true)
		for _, other := range s.Runs {
			equal(t, run.Token+" in "+other.Token, run.TokenIn(other.Token), run == other)
		}
	}
}

func TestLostRunIsSentAgainUnderItsToken(t *testing.T) {
	s := queued(1, "a")
	token := first(s).Token
	equal(t, "token", first(steps{lose, retry(exact{})}.on(s)).Token, token)
}
