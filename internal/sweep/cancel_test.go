package sweep_test

import (
	"strings"
	"testing"
	"time"

	"sweepbot/internal/sweep"
)

const twoChains = "GB200/a GB300/a"

func cancelGroup(group string) step {
	return func(s *sweep.Sweep) {
		if _, err := s.CancelBy(sweep.Cancellation{Groups: []string{group}, RequestedAt: noon, Now: noon}, exact{}); err != nil {
			panic(err)
		}
	}
}

func TestCancel(t *testing.T) {
	const running = "running(waiting waiting)"
	retriedLater := func(s *sweep.Sweep) { s.RetryRequestedAt = at(time.Second) }
	for name, c := range map[string]struct {
		steps                 steps
		groups, want, refusal string
		cancelling            bool
	}{
		"a queued sweep":           {want: "not-started(cancelled cancelled)"},
		"results are kept":         {steps: steps{ran("", "passed")}, want: "running(passed waiting)", cancelling: true},
		"it may have been sent":    {steps: steps{send}, want: "sending(waiting waiting)", cancelling: true},
		"a lost run may turn up":   {steps: steps{lose}, want: "lost(cancelled cancelled)", cancelling: true},
		"and is cancelled once":    {steps: steps{lose, cancel}, want: "lost(cancelled cancelled)", cancelling: true, refusal: "has ended"},
		"it has ended":             {steps: steps{ran("success", "passed passed")}, want: "finished(passed passed)", refusal: "has ended"},
		"the repository's own run": {steps: steps{adopt}, want: running, refusal: "never cancels"},
		"it arrives after a retry": {steps: steps{start, retriedLater}, want: running, refusal: "retried after"},
		"one running chain":        {steps: steps{start}, groups: "gb_200", want: running},
		"one queued chain":         {groups: "GB200", want: "not-started(cancelled retried) pending(waiting)"},
		"one admitted chain":       {steps: steps{admit}, groups: "GB200", want: "not-started(cancelled retried) admitted(waiting)"},
		"each queued chain":        {groups: "GB200 GB300", want: "not-started(cancelled cancelled)"},
		"a chain of a lost send":   {steps: steps{lose, retry(exact{})}, groups: "GB200", want: "lost(cancelled cancelled)", cancelling: true},
		"a chain that has ended":   {steps: steps{ran("", "passed")}, groups: "GB200", want: "running(passed waiting)", refusal: "have ended"},
		"an unknown GPU":           {steps: steps{start}, groups: "H100", want: running, refusal: "H100"},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.steps.on(queued(1, twoChains))
			_, err := s.CancelBy(sweep.Cancellation{By: "writer", Groups: strings.Fields(c.groups), RequestedAt: noon, Now: noon}, exact{})
			refuses(t, err, c.refusal)
			equal(t, "runs", runsOf(s), c.want)
			equal(t, "cancelling", first(s).Cancelling, c.cancelling)
		})
	}
}

func TestCancellingAChainOfAHeldSweepDoesNotApproveTheRest(t *testing.T) {
	s := steps{hold, cancelGroup("GB200")}.on(queued(1, twoChains))
	equal(t, "status", s.Status(), sweep.Held)
	equal(t, "cost", s.PendingCost(), cost(1, 1))
}

func TestOnlyAPipelineHasChainsToCancel(t *testing.T) {
	_, err := queued(1, "a").CancelBy(sweep.Cancellation{Groups: []string{"GB200"}, RequestedAt: noon}, exact{})
	refuses(t, err, "remove it")
}

func TestPendingStop(t *testing.T) {
	sent := func(s *sweep.Sweep) { first(s).MarkStopSent(noon) }
	turnUp := func(s *sweep.Sweep) { first(s).MarkStarted(sweep.Match{ID: 100}) }
	unwanted := func(s *sweep.Sweep) { first(s).UnwantedGroups = []string{"H100"} }
	for name, c := range map[string]struct {
		steps steps
		after time.Duration
		want  *sweep.Stop
	}{
		"nobody cancelled":              {steps{start}, 0, nil},
		"a running run":                 {steps{start, cancel}, 0, &sweep.Stop{}},
		"one that has yet to show":      {steps{send, cancel}, 0, nil},
		"a cancelled chain turns up":    {steps{lose, cancelGroup("GB200"), turnUp}, 0, &sweep.Stop{Groups: []string{"GB200"}}},
		"a lost one turns up":           {steps{lose, cancel, turnUp}, 0, &sweep.Stop{}},
		"so does one that was retried":  {steps{lose, retry(exact{}), cancel, turnUp}, 0, &sweep.Stop{}},
		"it was asked four minutes ago": {steps{start, cancel, sent}, 4 * time.Minute, nil},
		"by force after five":           {steps{start, cancel, sent}, 6 * time.Minute, &sweep.Stop{Force: true}},
		"it has stopped":                {steps{start, cancel, sent, observe("cancelled", "")}, time.Hour, nil},
		"one chain":                     {steps{start, cancelGroup("GB300")}, 0, &sweep.Stop{Groups: []string{"GB300"}}},
		"which has stopped":             {steps{start, cancelGroup("GB300"), observe("", "waiting cancelled")}, 0, nil},
		"a chain runs unasked":          {steps{start, unwanted}, 0, &sweep.Stop{Groups: []string{"H100"}}},
	} {
		var got *sweep.Stop
		if stop, pending := first(c.steps.on(queued(1, twoChains))).PendingStop(at(c.after)); pending {
			got = &stop
		}
		equal(t, name, got, c.want)
	}
}
