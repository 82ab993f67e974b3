package sweep_test

import (
	"strings"
	"testing"

	"sweepbot/internal/sweep"
)

func fingerprint(f sweep.Fingerprint) step {
	return func(s *sweep.Sweep) { first(s).Tasks[0].Fingerprint = f }
}

func baseline(s *sweep.Sweep) { s.Purpose = sweep.Baseline }

func TestLedger(t *testing.T) {
	const none, running, result = "not covered", "running", "has a result"
	passed := ran("success", "passed")
	alter := func(s *sweep.Sweep) { first(s).Tasks[0].Altered = true }
	unknownCode := fingerprint(sweep.Fingerprint{Fallback: "head"})
	for name, c := range map[string]struct {
		steps steps
		want  string
	}{
		"passed":                          {steps{passed}, result},
		"passed in a run that failed":     {steps{ran("failure", "passed")}, result},
		"passed in a cancelled sweep":     {steps{start, cancel, observe("cancelled", "passed")}, result},
		"passed in the repository's run":  {steps{adopt, observe("success", "passed")}, result},
		"passed on other code":            {steps{fingerprint(sweep.Fingerprint{Whole: "older"}), passed}, none},
		"passed on the base commit":       {steps{baseline, passed}, none},
		"passed, but shortened":           {steps{passed, alter}, none},
		"passed after the branch moved":   {steps{start, void("success", "passed")}, none},
		"passed on code that is unknown":  {steps{unknownCode, passed}, none},
		"running on code that is unknown": {steps{unknownCode, start}, running},
		"running with no fingerprint":     {steps{fingerprint(sweep.Fingerprint{}), start}, none},
		"queued":                          {nil, running},
		"waiting for approval":            {steps{hold}, none},
		"sent with an unknown outcome":    {steps{send}, running},
		"running through a 404":           {steps{start, fail(noSuchRun, 0)}, running},
		"being cancelled":                 {steps{start, cancel}, none},
		"its chain is being cancelled":    {steps{start, cancelGroup("GB200")}, none},
		"its job passed before a cancel":  {steps{ran("", "job-passed"), cancel}, running},
		"failed":                          {steps{ran("failure", "failed")}, none},
		"failed and retried":              {steps{ran("failure", "failed"), retry(exact{})}, running},
		"lost":                            {steps{lose}, none},
	} {
		task := tasks("GB200/a")[0]
		task.Fingerprint.Fallback = "head"
		reuse, found := sweep.NewLedger([]*sweep.Sweep{c.steps.on(queued(1, "GB200/a"))}, sweep.Measure).Find(task)
		got := none
		if found {
			got = map[bool]string{true: running, false: result}[reuse.Running]
		}
		equal(t, name, got, c.want)
	}
}

func TestBaselineReusesOnlyBaselines(t *testing.T) {
	passed := ran("success", "passed")
	ledger := sweep.NewLedger([]*sweep.Sweep{steps{passed}.on(queued(1, "a")), steps{baseline, passed}.on(queued(2, "b"))}, sweep.Baseline)
	equal(t, "the pull request's result", ledger.Covers(tasks("a")[0]), false)
	equal(t, "the base's result", ledger.Covers(tasks("b")[0]), true)
}

func TestNewestResultIsReused(t *testing.T) {
	passed := steps{ran("success", "passed")}
	ledger := sweep.NewLedger([]*sweep.Sweep{passed.on(queued(1, "a")), passed.on(queued(2, "a")), queued(3, "a")}, sweep.Measure)
	reuse, _ := ledger.Find(tasks("a")[0])
	equal(t, "reuse", reuse, sweep.Reuse{Task: "a", Kind: sweep.Benchmark, Sweep: 2})
}

func TestPlanSaysWhatItRunsAgainBecauseOfTheBase(t *testing.T) {
	ledger := sweep.NewLedger([]*sweep.Sweep{steps{ran("success", "passed")}.on(queued(1, "a"))}, sweep.Measure)
	moved := tasks("a")
	moved[0].Fingerprint.Whole = "moved"
	moved[0].Fingerprint.Shared = "moved"
	plan := sweep.Plan{Runs: []*sweep.Run{sweep.NewRun(sweep.RunSpec{}, moved)}}
	plan.RecordReuse(moved, ledger)
	equal(t, "warnings", plan.Warnings, []string{"This runs 1 point again, as the base branch has changed shared code since the last run."})
}

func TestPlanOwnsUpToWhatItReusesAndRepeats(t *testing.T) {
	ledger := sweep.NewLedger([]*sweep.Sweep{queued(1, "a b")}, sweep.Measure)
	plan := planOf("b c")
	plan.RecordReuse(tasks("a a b c"), ledger)
	equal(t, "reused", plan.Reused, []sweep.Reuse{{Task: "a", Kind: sweep.Benchmark, Sweep: 1, Running: true}})
	equal(t, "saved", plan.SavedGPUHours, 1)
	equal(t, "repeats", plan.Repeats, 1)
	says(t, strings.Join(plan.Warnings, " "), "repeats 1 point")
}

func TestRecheckReuse(t *testing.T) {
	toldOfOne := func(s *sweep.Sweep) { s.Repeats = 1 }
	recheck := func(s *sweep.Sweep) { s.RecheckReuse([]*sweep.Sweep{steps{start}.on(queued(2, "a"))}, noon) }
	for name, c := range map[string]struct {
		steps steps
		other *sweep.Sweep
		want  sweep.Status
	}{
		"another sweep runs all of it":    {nil, steps{start}.on(queued(2, "a b")), sweep.Finished},
		"so does the repository's run":    {nil, steps{adopt}.on(queued(2, "a b")), sweep.Finished},
		"another runs a part":             {nil, steps{start}.on(queued(2, "a")), sweep.Held},
		"which the plan had told":         {steps{toldOfOne}, steps{start}.on(queued(2, "a")), sweep.Queued},
		"which a writer has approved":     {steps{recheck, approve}, steps{start}.on(queued(2, "a")), sweep.Queued},
		"another has yet to start":        {nil, queued(2, "a b"), sweep.Queued},
		"it is forced":                    {steps{force}, steps{start}.on(queued(2, "a b")), sweep.Queued},
		"another runs what a retry would": {steps{ran("failure", "passed failed"), retry(inPlace{})}, steps{start}.on(queued(2, "b")), sweep.Finished},
	} {
		s := c.steps.on(queued(1, "a b"))
		s.RecheckReuse([]*sweep.Sweep{s, c.other}, noon)
		equal(t, name, s.Status(), c.want)
	}
}

func TestTasksLeftToAnotherSweepAreUnsettledUntilTheyPass(t *testing.T) {
	for name, c := range map[string]struct {
		steps steps
		want  int
	}{
		"they are running": {steps{start}, 2},
		"one failed":       {steps{ran("failure", "passed failed")}, 1},
		"it was cancelled": {steps{cancel}, 2},
		"both passed":      {steps{ran("success", "passed passed")}, 0},
	} {
		other, s := queued(1, "a b"), queued(2, "c")
		s.RecordReuse(tasks("a b c"), sweep.NewLedger([]*sweep.Sweep{other}, sweep.Measure))
		equal(t, name, s.ReusedWithoutResult([]*sweep.Sweep{c.steps.on(other), s}), c.want)
	}
}

func TestVerdictDependsOnReusedSweepsAndBaselines(t *testing.T) {
	s, base := queued(4, "c"), steps{baseline}.on(queued(3, "c"))
	s.Reused = []sweep.Reuse{{Sweep: 1}}
	equal(t, "a reused sweep", s.DependsOn(queued(1)), true)
	equal(t, "another sweep", s.DependsOn(queued(2)), false)
	equal(t, "a baseline, before any result", s.DependsOn(base), false)
	s.Verdict = "same"
	equal(t, "a baseline", s.DependsOn(base), true)
}

func TestAlteredResultSettlesNothing(t *testing.T) {
	other, s := queued(1, "a"), queued(2, "c")
	s.RecordReuse(tasks("a c"), sweep.NewLedger([]*sweep.Sweep{other}, sweep.Measure))
	ran("success", "passed")(other)
	first(other).Tasks[0].Altered = true
	equal(t, "unsettled", s.ReusedWithoutResult([]*sweep.Sweep{other, s}), 1)
}

func TestRepeatedTaskIsMeasuredIfHalfOfItsEndedRoundsPassed(t *testing.T) {
	for rounds, want := range map[string]bool{
		"passed failed":           true,
		"failed passed passed":    true,
		"passed waiting waiting":  true,
		"passed failed failed":    false,
		"no-result failed passed": false,
	} {
		statuses := strings.Fields(rounds)
		repeated := planOf("a")
		repeated.Repeat(len(statuses))
		s := sweep.New(1, sweep.Request{}, repeated, noon)
		for i, run := range s.Runs {
			run.Status = sweep.RunFinished
			run.Tasks[0].Status = sweep.TaskStatus(statuses[i])
		}
		covered := sweep.NewLedger([]*sweep.Sweep{s}, sweep.Measure).Covers(tasks("a")[0])
		if covered != want || (s.Unmeasured() == nil) != want {
			t.Errorf("%s: want measured %v, got %v with %d missing", rounds, want, covered, len(s.Unmeasured()))
		}
	}
}
