package sweep_test

import (
	"testing"
	"time"

	"sweepbot/internal/sweep"
)

// gap observes that run 1 has passed, and that its second result cannot be read.
func gap(kind sweep.Gap, after time.Duration) step {
	return func(s *sweep.Sweep) {
		r := report(first(s), "success", "passed no-result")
		r.Gap = kind
		s.Observe(first(s), r, at(after))
	}
}

// attempt observes that run 1 is under way in an attempt.
func attempt(n int) step {
	return func(s *sweep.Sweep) {
		r := report(first(s), "", "passed waiting")
		r.Attempt = n
		s.Observe(first(s), r, noon)
	}
}

// void observes that run 1 is of other code than was planned.
func void(conclusion sweep.Conclusion, statuses string) step {
	return func(s *sweep.Sweep) {
		r := report(first(s), conclusion, statuses)
		r.WrongCode = "The branch moved."
		s.Observe(first(s), r, noon)
	}
}

func TestObserve(t *testing.T) {
	missing, unreachable := gap(sweep.ResultsMissing, 0), gap(sweep.ResultsUnreachable, 0)
	givenUp := gap(sweep.ResultsMissing, time.Minute)
	failed := observe("failure", "passed failed")
	for name, c := range map[string]struct {
		steps    steps
		want     string
		stopping bool
	}{
		"one job has ended":                  {steps: steps{observe("", "job-passed")}, want: "running(job-passed waiting)"},
		"a report leaves tasks out":          {steps: steps{observe("", "passed"), observe("", "")}, want: "running(passed waiting)"},
		"it ends with a task unreported":     {steps: steps{observe("success", "passed")}, want: "finished(passed no-result)"},
		"a passed job is no result":          {steps: steps{observe("success", "job-passed job-passed")}, want: "finished(no-result no-result)"},
		"the artifacts lag":                  {steps: steps{missing}, want: "collecting(passed job-passed)"},
		"and then come":                      {steps: steps{missing, observe("success", "passed passed")}, want: "finished(passed passed)"},
		"an artifact stays missing":          {steps: steps{missing, givenUp}, want: "finished(passed no-result)"},
		"and comes after the end":            {steps: steps{missing, givenUp, observe("success", "passed passed")}, want: "finished(passed passed)"},
		"an outage does not revive an end":   {steps: steps{missing, givenUp, gap(sweep.ResultsUnreachable, time.Hour)}, want: "finished(passed no-result)"},
		"an outage of an hour is waited out": {steps: steps{unreachable, gap(sweep.ResultsUnreachable, time.Hour)}, want: "collecting(passed job-passed)"},
		"one of a day is not":                {steps: steps{unreachable, gap(sweep.ResultsUnreachable, 24*time.Hour)}, want: "finished(passed no-result)"},
		"a person re-runs it":                {steps: steps{failed, attempt(2)}, want: "running(passed waiting)"},
		"a person re-runs a cancelled run":   {steps: steps{cancel, observe("cancelled", ""), attempt(2)}, want: "running(passed waiting)"},
		"a reply about an earlier attempt":   {steps: steps{attempt(2), failed, attempt(1)}, want: "finished(passed failed)"},
		"a cancellation outlasts a read":     {steps: steps{cancel, attempt(1)}, want: "running(passed waiting)", stopping: true},
		"it runs other code":                 {steps: steps{void("", "")}, want: "running(waiting waiting)", stopping: true},
		"a retried task stays retried": {
			steps: steps{observe("", "failed waiting"), retry(exact{}), observe("failure", "failed passed")},
			want:  "finished(retried passed) pending(waiting)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.steps.on(steps{start}.on(queued(1, "a b")))
			equal(t, "runs", runsOf(s), c.want)
			_, stopping := first(s).PendingStop(noon)
			equal(t, "stopping", stopping, c.stopping)
		})
	}
}

func TestReplanKeepsWhatIsKnownOfATask(t *testing.T) {
	s := steps{adopt, observe("", "passed")}.on(queued(1, "a"))
	later := planOf("b a").Runs[0]
	later.Tasks[1].Fingerprint.Whole = "later code"
	first(s).Replan(later)
	equal(t, "runs", runsOf(s), "running(waiting passed)")
	equal(t, "fingerprint", first(s).Tasks[1].Fingerprint.Whole, "code")
}

func TestOneLaggingListAfterAnOutageEndsNoRun(t *testing.T) {
	s := steps{start, gap(sweep.ResultsUnreachable, 0), gap(sweep.ResultsMissing, time.Minute)}.on(queued(1, "a b"))
	equal(t, "runs", runsOf(s), "collecting(passed job-passed)")
}

func TestEventFromAClockThatIsAheadIsReadOnce(t *testing.T) {
	s := steps{start}.on(queued(1, "a"))
	first(s).RunEventAt = at(90 * time.Second)
	observe("", "")(s)
	equal(t, "due at once", first(s).NextPollAt().After(noon), true)
}
