package sweep_test

import (
	"testing"

	"sweepbot/internal/sweep"
)

func TestRunTransitions(t *testing.T) {
	drop := func(s *sweep.Sweep) { first(s).Drop("Dropped.") }
	abandon := func(s *sweep.Sweep) { first(s).Abandon("Abandoned.") }
	unsend := func(s *sweep.Sweep) { first(s).MarkUnsent() }
	turnUp := func(s *sweep.Sweep) { first(s).MarkStarted(sweep.Match{ID: 100}) }
	for name, c := range map[string]struct {
		steps   steps
		want    string
		charged int
	}{
		"planned":                         {nil, "pending(waiting waiting)", 2},
		"a send that had no effect":       {steps{send, unsend}, "admitted(waiting waiting)", 2},
		"a dropped run is refunded":       {steps{admit, drop}, "not-started(cancelled cancelled)", 0},
		"a lost one may have run":         {steps{lose}, "lost(cancelled cancelled)", 2},
		"a lost one turns up":             {steps{lose, turnUp}, "running(waiting waiting)", 2},
		"its dropped repeat is lost too":  {steps{lose, retry(inPlace{}), drop}, "lost(cancelled cancelled)", 0},
		"a dropped re-run keeps results":  {steps{ran("failure", "passed failed"), retry(inPlace{}), drop}, "finished(passed cancelled)", 0},
		"abandoned before it was sent":    {steps{admit, abandon}, "not-started(cancelled cancelled)", 0},
		"abandoned halfway":               {steps{ran("", "passed waiting"), abandon}, "finished(passed no-result)", 2},
		"the repository's own costs none": {steps{adopt}, "running(waiting waiting)", 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.steps.on(queued(1, "a b"))
			equal(t, "runs", runsOf(s), c.want)
			equal(t, "cost", first(s).Cost, sweep.Cost{Jobs: c.charged, GPUHours: float64(c.charged)})
		})
	}
}

func TestOlderOfTwoRunsWithOneTokenIsKept(t *testing.T) {
	equal(t, "a first send may have a duplicate", first(steps{start}.on(queued(1, "a"))).MayHaveDuplicate(), false)
	for duplicate, kept := range map[int64]int64{99: 99, 101: 100} {
		run := first(steps{lose, retry(inPlace{}), start}.on(queued(1, "a")))
		equal(t, "a repeat may have a duplicate", run.MayHaveDuplicate(), true)
		run.KeepOlderDuplicate(sweep.Match{ID: duplicate})
		equal(t, "followed", run.ExternalID, kept)
		says(t, run.Note, "the newer of the two runs was cancelled")
	}
}

func TestTasksOfOneJobCostOneJob(t *testing.T) {
	three := tasks("a b c")
	three[1].Job = three[0].Job
	equal(t, "cost", sweep.CostOf(three), sweep.Cost{Jobs: 2, GPUHours: 3})
}
