package sweep_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/sweep"
)

func retries(n int) step       { return func(s *sweep.Sweep) { s.MaxRetries = n } }
func autoRetry(s *sweep.Sweep) { s.AutoRetry(inPlace{}, noon) }

func TestRetry(t *testing.T) {
	halfFailed, allFailed := ran("failure", "passed failed"), ran("failure", "failed failed")
	uploadFailed := func(s *sweep.Sweep) { first(s).FailedJobs = []sweep.Job{{Conclusion: "failure"}} }
	for name, c := range map[string]struct {
		steps   steps
		backend sweep.Repacker
		groups  string
		// other is what has become of another sweep of the second task.
		other         steps
		want, refusal string
		jobs          int
	}{
		"a failed job":                  {steps: steps{halfFailed}, want: "pending(passed waiting)", jobs: 1},
		"a failed test":                 {steps: steps{halfFailed}, backend: exact{}, want: "finished(passed retried) pending(waiting)", jobs: 1},
		"a cancelled run":               {steps: steps{start, cancel, observe("cancelled", "passed cancelled")}, want: "pending(passed waiting)", jobs: 1},
		"a run that never started":      {steps: steps{cancel}, want: "pending(waiting waiting)", jobs: 2},
		"a lost run":                    {steps: steps{lose}, want: "pending(waiting waiting)", jobs: 2},
		"a job failed after its result": {steps: steps{ran("failure", "passed passed"), uploadFailed}, want: "pending(passed passed)"},
		"a chain while another runs":    {steps: steps{ran("", "failed")}, backend: exact{}, want: "running(retried waiting) pending(waiting)", jobs: 1},
		"one GPU of two":                {steps: steps{allFailed}, backend: exact{}, groups: "GB300", want: "finished(failed retried) pending(waiting)", jobs: 1},
		"another sweep covers a part":   {steps: steps{allFailed}, backend: exact{}, other: steps{start}, want: "finished(retried failed) pending(waiting)", jobs: 1},
		"another sweep failed too":      {steps: steps{halfFailed}, other: steps{ran("failure", "failed")}, want: "pending(passed waiting)", jobs: 1},
		"after a push":                  {steps: steps{halfFailed, push("GB300/a")}, want: "pending(passed waiting)", jobs: 1},

		"another sweep is running it": {steps: steps{halfFailed}, other: steps{start}, refusal: "other sweeps"},
		"another sweep has passed it": {steps: steps{halfFailed}, other: steps{ran("success", "passed")}, refusal: "other sweeps"},
		"nothing failed":              {steps: steps{ran("success", "passed passed")}, refusal: "nothing failed"},
		"the run goes on":             {steps: steps{ran("", "job-failed")}, refusal: "still running"},
		"its outcome is unknown":      {steps: steps{send}, refusal: "still running"},
		"asked twice":                 {steps: steps{halfFailed, retry(inPlace{})}, refusal: "nothing to retry"},
		"asked twice for a test":      {steps: steps{halfFailed, retry(exact{})}, backend: exact{}, refusal: "nothing to retry"},
		"results cannot be read":      {steps: steps{start, gap(sweep.ResultsMissing, 0), gap(sweep.ResultsMissing, time.Hour)}, refusal: "cannot be read"},
		"a part of a lost run":        {steps: steps{lose}, backend: exact{}, groups: "GB300", refusal: "remove --gpu"},
		"a run of other code":         {steps: steps{start, void("cancelled", "")}, refusal: "nothing to retry"},
		"a deleted run":               {steps: steps{start, fail(noSuchRun, 0), fail(noSuchRun, time.Hour)}, refusal: "nothing to retry"},
		"it waits for approval":       {steps: steps{hold}, refusal: "/sweep approve 1"},
		"it was cancelled unapproved": {steps: steps{hold, cancel}, refusal: "never allowed"},
		"a push made it void":         {steps: steps{hold, push("")}, refusal: "never allowed"},
		"the repository's own run":    {steps: steps{adopt, observe("failure", "failed")}, refusal: "re-run it on GitHub"},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.steps.on(queued(1, twoChains))
			sweeps := []*sweep.Sweep{s}
			if c.other != nil {
				sweeps = append(sweeps, c.other.on(queued(2, "GB300/a")))
			}
			before := runsOf(s)
			asked := sweep.Retry{Groups: strings.Fields(c.groups), Head: "pushed", RequestedAt: noon, Now: noon}
			_, err := s.Retry(asked, sweeps, cmp.Or[sweep.Repacker](c.backend, inPlace{}))
			refuses(t, err, c.refusal)
			equal(t, "runs", runsOf(s), cmp.Or(c.want, before))
			if err != nil {
				return
			}
			equal(t, "cost", s.PendingCost(), cost(c.jobs, float64(c.jobs)))
			equal(t, "status", s.Status(), sweep.Queued)
			equal(t, "reason to cancel", s.CancelReason, "")
			equal(t, "keeps its own commit", s.UpToDateWith(true, "pushed"), true)
		})
	}
}

func TestRetryableTasks(t *testing.T) {
	for name, c := range map[string]struct {
		steps steps
		want  int
	}{
		"one failed":                    {steps{ran("failure", "passed failed")}, 1},
		"it never started":              {steps{cancel}, 2},
		"it was never approved":         {steps{hold, cancel}, 0},
		"a result can be read again":    {steps{start, gap(sweep.ResultsMissing, 0), gap(sweep.ResultsMissing, time.Hour)}, 1},
		"a passed run cannot be re-run": {steps{ran("success", "passed no-result")}, 0},
	} {
		equal(t, name, len(c.steps.on(queued(1, "a b")).RetryableTasks()), c.want)
	}
}

func TestRetryWithNoNumberMeansTheLatestAndThoseOfThePresentHead(t *testing.T) {
	old, present, cancelled, latest, own := queued(1, "a"), queued(2, "a"), queued(3, "a"), queued(4, "a"), queued(5, "a")
	old.Head = "older"
	cancel(cancelled)
	cancel(latest)
	adopt(own)
	equal(t, "candidates", sweep.RetryCandidates([]*sweep.Sweep{old, present, cancelled, latest, own}, "head"), []*sweep.Sweep{latest, present})
}

func TestAutoRetry(t *testing.T) {
	failed := ran("failure", "passed failed")
	for name, c := range map[string]struct {
		steps   steps
		backend sweep.Repacker
		// want is "" where nothing is retried.
		want string
	}{
		"a failed job":                   {steps{failed}, inPlace{}, "pending(passed waiting)"},
		"no retries were asked for":      {steps{retries(0), failed}, inPlace{}, ""},
		"its one retry fails too":        {steps{failed, autoRetry, failed}, inPlace{}, ""},
		"the second of two":              {steps{retries(2), failed, autoRetry, failed}, inPlace{}, "pending(passed waiting)"},
		"the run goes on":                {steps{ran("", "failed")}, inPlace{}, ""},
		"a chain need not wait":          {steps{ran("", "failed")}, exact{}, "running(retried waiting) pending(waiting)"},
		"only failed tests run again":    {steps{ran("failure", "cancelled failed")}, exact{}, "finished(cancelled retried) pending(waiting)"},
		"a missing result is no failure": {steps{ran("success", "passed no-result")}, exact{}, ""},
		"a lost run is never sent again": {steps{lose}, exact{}, ""},
		"the sweep was cancelled":        {steps{start, cancel, observe("failure", "failed failed")}, inPlace{}, ""},
		"the chain was cancelled":        {steps{start, cancelGroup("GB200"), observe("failure", "failed passed")}, exact{}, ""},
		"a push changed another point":   {steps{start, push("GB200/a"), observe("failure", "passed failed")}, inPlace{}, ""},
		"a push changed none":            {steps{start, push(""), observe("failure", "passed failed")}, inPlace{}, "pending(passed waiting)"},
		"its retry was refused":          {steps{retries(3), failed, autoRetry, fail(rejected, 0), observe("failure", "passed failed")}, inPlace{}, ""},
	} {
		s := c.steps.on(steps{retries(1)}.on(queued(1, twoChains)))
		want := cmp.Or(c.want, runsOf(s))
		s.AutoRetry(c.backend, noon)
		equal(t, name, runsOf(s), want)
	}
}

func TestRetryOfAnOutdatedRunIsOutdated(t *testing.T) {
	s := steps{ran("", "failed waiting"), push("a"), retry(exact{})}.on(queued(1, "a b"))
	equal(t, "outdated", s.Runs[1].Outdated, true)
}

func TestRetryOfAForcedSweepYieldsOnlyToLaterSweeps(t *testing.T) {
	for number, refusal := range map[int]string{1: "", 3: "other sweeps"} {
		other, s := steps{ran("success", "passed")}.on(queued(number, "a")), steps{force, ran("failure", "failed")}.on(queued(2, "a"))
		_, err := s.Retry(sweep.Retry{Head: s.Head}, []*sweep.Sweep{other, s}, exact{})
		refuses(t, err, refusal)
	}
}
