package inquiry_test

import (
	"testing"
	"time"

	"sweepbot/internal/inquiry"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

func TestRoundThatNeverStartedIsNotCounted(t *testing.T) {
	pair := results.Pair{Head: "a", Base: []string{"a"}}
	q := results.Question{Rounds: 6, Suspicions: []results.Suspicion{{Metric: results.Throughput, Pairs: []results.Pair{pair}}}}
	c := inquiry.Confirm{Curves: []inquiry.Curve{{Confirmation: q.Answer(nil)}}}
	run := sweep.NewRun(sweep.RunSpec{}, nil)
	run.Probe = &sweep.Probe{}
	run.Status = sweep.RunFinished
	dropped := run.InRound(1)
	dropped.Drop("It was cancelled.")
	s := sweep.New(1, sweep.Request{}, sweep.Plan{Runs: []*sweep.Run{run, dropped}}, time.Time{})
	next := c.Advance(s, nil)
	if got := c.Curves[0]; next != nil || got.RoundsRun != 1 || got.Stopped != inquiry.Interrupted {
		t.Errorf("want it interrupted after 1 round, got %q after %d, and %d more runs", got.Stopped, got.RoundsRun, len(next))
	}
}
