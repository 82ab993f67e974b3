package sweep_test

import (
	"slices"
	"testing"
	"time"

	"sweepbot/internal/sweep"
)

var (
	outage    = sweep.CallError{Message: "GitHub answered 502"}
	throttled = sweep.CallError{Message: "rate limit", RetryAfter: time.Hour}
	rejected  = sweep.CallError{Message: "GitHub answered 422", Permanent: true}
	notFound  = sweep.CallError{Message: "GitHub answered 404", Permanent: true, NotFound: true}
	noSuchRun = sweep.CallError{Message: "GitHub answered 404", Permanent: true, NotFound: true, RunNotFound: true}
)

func fail(err sweep.CallError, after time.Duration) step {
	return func(s *sweep.Sweep) { first(s).RecordError(err, at(after)) }
}

func search(after time.Duration) step {
	return func(s *sweep.Sweep) { first(s).RecordNotFound(at(after)) }
}

func dropToken(s *sweep.Sweep) { first(s).Token = "" }

func TestErrors(t *testing.T) {
	gone, stillGone := fail(noSuchRun, 0), fail(noSuchRun, time.Hour)
	lasting := slices.Repeat(steps{fail(outage, 0)}, 20)
	for name, c := range map[string]struct {
		steps steps
		want  sweep.RunStatus
		told  string
	}{
		"one 404 proves nothing":             {steps{start, gone}, sweep.RunRunning, ""},
		"nor do a few in one minute":         {steps{start, gone, fail(noSuchRun, time.Second), fail(noSuchRun, time.Minute)}, sweep.RunRunning, "404"},
		"nor two with an answer in between":  {steps{start, gone, observe("", ""), stillGone}, sweep.RunRunning, ""},
		"nor two with an outage in between":  {steps{start, gone, fail(outage, time.Minute), stillGone}, sweep.RunRunning, "404"},
		"nor 404s about something else":      {steps{start, fail(notFound, 0), fail(notFound, time.Hour)}, sweep.RunRunning, "404"},
		"a run that stays missing has ended": {steps{start, gone, stillGone}, sweep.RunFinished, ""},
		"a short outage is not told":         {steps{start, fail(outage, 0), fail(outage, 0)}, sweep.RunRunning, ""},
		"a lasting one is":                   {steps{start, func(s *sweep.Sweep) { lasting.on(s) }}, sweep.RunRunning, "502"},
		"until it ends":                      {steps{start, func(s *sweep.Sweep) { lasting.on(s) }, observe("", "")}, sweep.RunRunning, ""},
		"a rejected dispatch never started":  {steps{admit, fail(rejected, 0)}, sweep.RunNotStarted, ""},
		"a dispatch gets one 404":            {steps{admit, fail(notFound, 0)}, sweep.RunAdmitted, ""},
		"and another after its search":       {steps{admit, fail(notFound, 0), search(0), fail(notFound, 0)}, sweep.RunNotStarted, ""},
		"a throttled dispatch is sent again": {steps{admit, fail(throttled, 0)}, sweep.RunAdmitted, ""},
		"a refused search refunds nothing":   {steps{send, fail(rejected, 0)}, sweep.RunSending, ""},
		"not found after nine minutes":       {steps{send, search(9 * time.Minute)}, sweep.RunSending, ""},
		"not found after eleven":             {steps{send, search(11 * time.Minute)}, sweep.RunLost, ""},
		"only a search can give a run up":    {steps{send, fail(outage, time.Hour)}, sweep.RunSending, ""},
	} {
		t.Run(name, func(t *testing.T) {
			run := first(c.steps.on(queued(1, "a")))
			equal(t, "status", run.Status, c.want)
			says(t, run.LastError, c.told)
		})
	}
}

func TestPauseAfterErrorsGrowsUpToAMinute(t *testing.T) {
	run := first(steps{start}.on(queued(1, "a")))
	var pauses []time.Duration
	for range 100 {
		run.RecordError(outage, noon)
		pauses = append(pauses, run.RetryAt.Sub(noon))
	}
	if pauses[0] != time.Second || !slices.IsSorted(pauses) || pauses[99] != time.Minute {
		t.Errorf("got %v", pauses)
	}
}

func TestNextPoll(t *testing.T) {
	const never = -1
	running, passed := ran("", ""), ran("success", "passed passed")
	runEvent := func(s *sweep.Sweep) { first(s).RunEventAt = at(time.Second) }
	jobEvent := func(s *sweep.Sweep) { first(s).JobEventAt = at(time.Second) }
	large := func(s *sweep.Sweep) { first(s).JobsTotal = 250 }
	missing := gap(sweep.ResultsMissing, 0)
	for name, c := range map[string]struct {
		steps steps
		want  time.Duration
	}{
		"an unsent run":                   {steps{admit}, never},
		"a send with an unknown outcome":  {steps{send}, 2 * time.Second},
		"searches slow down":              {steps{send, search(5 * time.Minute)}, 6 * time.Minute},
		"a run that was never read":       {steps{start}, 0},
		"no event comes":                  {steps{running}, time.Minute},
		"nor for hundreds of jobs":        {steps{running, large}, 260 * time.Second},
		"a job has ended":                 {steps{running, jobEvent}, 0},
		"one of hundreds has":             {steps{running, large, jobEvent}, 50 * time.Second},
		"the run itself has news":         {steps{running, large, runEvent}, 0},
		"news waits for a rate limit":     {steps{running, runEvent, fail(throttled, 0)}, time.Hour},
		"it has ended":                    {steps{passed}, never},
		"an ended run has news":           {steps{passed, runEvent}, 0},
		"results lag":                     {steps{start, missing}, time.Second},
		"they are read after the end too": {steps{start, missing, gap(sweep.ResultsMissing, time.Minute)}, 121 * time.Second},
		"but not for ever":                {steps{start, missing, gap(sweep.ResultsMissing, time.Hour)}, never},
	} {
		want := at(c.want)
		if c.want == never {
			want = time.Time{}
		}
		equal(t, name, first(c.steps.on(queued(1, "a b"))).NextPollAt(), want)
	}
}

func TestNeedsSearch(t *testing.T) {
	const before, after = -time.Hour, time.Hour
	for name, c := range map[string]struct {
		steps        steps
		started, now time.Duration
		want         bool
	}{
		"a run that this process planned":      {steps{admit}, before, 0, false},
		"one that may come from a backup":      {steps{admit}, after, after, true},
		"which has been looked for since":      {steps{admit, search(after)}, after, after, false},
		"a send with an unknown outcome":       {steps{send}, before, 0, true},
		"the same without a token":             {steps{dropToken, send}, before, 0, true},
		"a lost run":                           {steps{lose}, before, after, true},
		"without a token it could be anyone's": {steps{dropToken, lose}, before, after, false},
		"one that was lost two days ago":       {steps{lose}, before, 48 * time.Hour, false},
		"the repeat of a lost run":             {steps{lose, retry(inPlace{})}, before, after, true},
		"a re-run that a person may start":     {steps{dropToken, ran("failure", "failed"), retry(inPlace{})}, before, 0, true},
		"a run that the platform has shown":    {steps{start}, after, after, false},
	} {
		equal(t, name, first(c.steps.on(queued(1, "a"))).NeedsSearch(at(c.started), at(c.now)), c.want)
	}
}

func TestSearchAllowsForAClockThatIsAhead(t *testing.T) {
	for name, how := range map[string]steps{"with a token": {send}, "without": {dropToken, send}} {
		s := how.on(queued(1, "a"))
		if from := s.SearchFrom(first(s)); from.After(at(-90 * time.Second)) {
			t.Errorf("%s: searches from %v", name, from)
		}
	}
}

func TestSearchWithoutATokenDoesNotReachTheLostSend(t *testing.T) {
	s := steps{dropToken, lose, retry(inPlace{}), admit}.on(queued(1, "a"))
	first(s).MarkSending(at(11 * time.Minute))
	if from := s.SearchFrom(first(s)); !from.After(noon) {
		t.Errorf("searches from %v", from)
	}
}

func TestWorthRereading(t *testing.T) {
	for name, c := range map[string]struct {
		steps steps
		want  bool
	}{
		"all passed":           {steps{ran("success", "passed passed")}, false},
		"a result is missing":  {steps{ran("success", "passed no-result")}, true},
		"a person may re-run":  {steps{ran("failure", "passed failed")}, true},
		"it is still running":  {steps{ran("", "failed")}, false},
		"it has been deleted":  {steps{start, fail(noSuchRun, 0), fail(noSuchRun, time.Hour)}, false},
		"it was of other code": {steps{start, void("cancelled", "")}, false},
	} {
		equal(t, name, first(c.steps.on(queued(1, "a b"))).WorthRereading(), c.want)
	}
}

func TestOne404AfterAnOutageDropsNoRun(t *testing.T) {
	s := steps{admit, fail(outage, 0), fail(notFound, 0)}.on(queued(1, "a"))
	equal(t, "status", first(s).Status, sweep.RunAdmitted)
}

func TestLostRerunThatWasRetriedAndCancelledIsStillLookedFor(t *testing.T) {
	s := steps{ran("failure", "failed"), retry(inPlace{}), lose, retry(inPlace{}), cancel}.on(queued(1, "a"))
	equal(t, "searched for", first(s).NeedsSearch(noon, at(time.Hour)), true)
}

func TestOnlyCancellingFreesTheSlotOfARunThatMayNotBeRead(t *testing.T) {
	s := steps{start}.on(queued(1, "a"))
	for range 100 {
		fail(rejected, 0)(s)
	}
	equal(t, "holds a slot", s.HoldsSlot(), true)
	steps{cancel, fail(rejected, 0)}.on(s)
	equal(t, "before the cancellation is sent", s.HoldsSlot(), true)
	first(s).MarkStopSent(noon)
	fail(rejected, 0)(s)
	equal(t, "afterwards", s.HoldsSlot(), false)
}
