package sweep_test

import (
	"testing"
	"time"

	"sweepbot/internal/sweep"
)

func TestStatus(t *testing.T) {
	for name, c := range map[string]struct {
		steps steps
		want  sweep.Status
		slot  bool
	}{
		"just asked for":                   {nil, sweep.Queued, false},
		"from a fork":                      {steps{hold}, sweep.Held, false},
		"admitted":                         {steps{admit}, sweep.Running, true},
		"sent with an unknown outcome":     {steps{send}, sweep.Running, true},
		"started":                          {steps{start}, sweep.Running, true},
		"the repository's own run":         {steps{adopt}, sweep.Running, false},
		"passed":                           {steps{ran("success", "passed passed")}, sweep.Finished, false},
		"failed":                           {steps{ran("failure", "failed failed")}, sweep.Finished, false},
		"never turned up":                  {steps{lose}, sweep.Finished, false},
		"cancelled while held":             {steps{hold, cancel}, sweep.Cancelled, false},
		"cancelled, but still on the GPUs": {steps{start, cancel}, sweep.Running, true},
		"cancelled and stopped":            {steps{start, cancel, observe("cancelled", "")}, sweep.Cancelled, false},
		"retried after its end":            {steps{ran("failure", "failed failed"), retry(inPlace{})}, sweep.Queued, false},
		"retried while a chain runs":       {steps{ran("", "failed waiting"), retry(exact{})}, sweep.Queued, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.steps.on(queued(1, "a b"))
			equal(t, "status", s.Status(), c.want)
			equal(t, "holds a slot", s.HoldsSlot(), c.slot)
		})
	}
}

func TestNeedsNotice(t *testing.T) {
	passed := ran("success", "passed")
	for name, c := range map[string]struct {
		steps steps
		took  time.Duration
		want  bool
	}{
		"a long sweep":    {steps{passed}, time.Hour, true},
		"a short one":     {steps{passed}, time.Minute, false},
		"a cancelled one": {steps{cancel}, time.Hour, false},
		"one that runs":   {steps{start}, time.Hour, false},
		"a quiet one":     {steps{passed, func(s *sweep.Sweep) { s.Quiet = true }}, time.Hour, false},
	} {
		s := c.steps.on(queued(1, "a"))
		s.UpdateEndTime(at(c.took))
		equal(t, name, s.NeedsNotice(), c.want)
	}
}

func TestEachEndIsNewsOnce(t *testing.T) {
	s := steps{ran("failure", "failed")}.on(queued(1, "a"))
	equal(t, "the end", s.UpdateEndTime(at(time.Hour)), true)
	equal(t, "the same end", s.UpdateEndTime(at(2*time.Hour)), false)
	equal(t, "ended at", s.EndedAt, at(time.Hour))

	s.Observe(first(s), sweep.Report{Observation: sweep.Observation{Attempt: 2}}, at(3*time.Hour))
	equal(t, "a re-run", s.UpdateEndTime(at(3*time.Hour)), true)
	equal(t, "active since", s.ActiveSince, at(3*time.Hour))
	equal(t, "ended at", s.EndedAt, time.Time{})
}

func TestProgressLeavesOutRunsThatNeverStarted(t *testing.T) {
	s := steps{start}.on(queued(1, "a b", "c d e", "f"))
	first(s).JobsDone = 1
	s.Runs[1].Drop("")
	done, total := s.Progress()
	equal(t, "done and total", []int{done, total}, []int{1, 3})
}
