package sweep_test

import (
	"testing"
	"time"

	"sweepbot/internal/sweep"
)

func overDay(s *sweep.Sweep) { s.Hold(nil, sweep.Overruns{Day: []string{"The day is spent."}}) }

func approve(s *sweep.Sweep) {
	if err := s.Approve("writer", s.Head, noon); err != nil {
		panic(err)
	}
}

func TestApprove(t *testing.T) {
	heldAgain := func(after time.Duration) step {
		return func(s *sweep.Sweep) { s.Apply(sweep.Decision{Overruns: []string{"The day is spent."}}, at(after)) }
	}
	for name, c := range map[string]struct {
		steps         steps
		head, refusal string
		want          sweep.Status
	}{
		"a held sweep":                       {steps{hold}, "head", "", sweep.Queued},
		"one that needs no approval":         {nil, "head", "does not wait", sweep.Queued},
		"a second approval":                  {steps{hold, approve, start}, "head", "does not wait", sweep.Running},
		"a cancelled request":                {steps{hold, cancel}, "head", "does not wait", sweep.Cancelled},
		"a push that is not handled yet":     {steps{hold}, "pushed", "void", sweep.Held},
		"a push that changed no task":        {steps{hold, push("")}, "pushed", "void", sweep.Finished},
		"a push that was undone":             {steps{hold, push("")}, "head", "void", sweep.Finished},
		"a reason came after the approval":   {steps{heldAgain(time.Second)}, "head", "another reason", sweep.Held},
		"the approval came after the reason": {steps{heldAgain(-time.Second)}, "head", "", sweep.Queued},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.steps.on(queued(1, "a"))
			refuses(t, s.Approve("approver", c.head, noon), c.refusal)
			equal(t, "status", s.Status(), c.want)
			equal(t, "on record", s.ApprovedBy == "approver", c.refusal == "")
		})
	}
}

func TestApprovalWaivesTheDailyBudgetOnlyIfThatWasNamed(t *testing.T) {
	overSweep := func(s *sweep.Sweep) { s.Hold(nil, sweep.Overruns{Sweep: []string{"It is large."}}) }
	failed := ran("failure", "failed")
	for name, c := range map[string]struct {
		steps steps
		want  bool
	}{
		"held for the day's budget": {steps{overDay, approve}, true},
		"held for a fork":           {steps{hold, approve}, false},
		"held for its own size":     {steps{overSweep, approve}, false},
		"a retry is not covered":    {steps{overDay, approve, failed, retry(inPlace{})}, false},
		"nor is an automatic one":   {steps{retries(1), overDay, approve, failed, autoRetry}, false},
	} {
		equal(t, name, c.steps.on(queued(1, "a")).OverDailyBudget, c.want)
	}
}

func TestLateCommandReachesOnlyTheSweepsBeforeIt(t *testing.T) {
	sweeps := []*sweep.Sweep{queued(1), queued(2), queued(3)}
	sweeps[2].RequestedAt = at(time.Second)
	equal(t, "known", sweep.RequestedBefore(sweeps, noon), sweeps[:2])
}
