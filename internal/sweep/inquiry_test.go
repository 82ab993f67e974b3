package sweep_test

import (
	"testing"

	"sweepbot/internal/lists"
	"sweepbot/internal/sweep"
)

// inquire makes the sweep an open confirmation of what it has.
func inquire(s *sweep.Sweep) {
	s.Purpose = sweep.Confirm
	s.Inquiry = &sweep.Inquiry{Open: true}
	for _, run := range s.Runs {
		run.Probe = &sweep.Probe{Commit: "head"}
	}
}

func TestInquiryIsActiveBetweenItsRounds(t *testing.T) {
	passed := ran(sweep.ConclusionSuccess, "passed")
	closed := func(s *sweep.Sweep) { s.Inquiry.Open = false }
	again := func(s *sweep.Sweep) { s.AddRound([]*sweep.Run{first(s).InRound(1)}, noon) }
	for name, c := range map[string]struct {
		steps steps
		want  sweep.Status
	}{
		"a round has ended":  {steps{inquire, passed}, sweep.Running},
		"the next one waits": {steps{inquire, passed, again}, sweep.Queued},
		"it has its answer":  {steps{inquire, passed, closed}, sweep.Finished},
		"it is cancelled":    {steps{inquire, passed, again, cancel}, sweep.Cancelled},
	} {
		if got := c.steps.on(queued(1, "a")).Status(); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestEachRoundHasATokenOfItsOwn(t *testing.T) {
	s := steps{inquire}.on(queued(1, "a"))
	s.AddRound([]*sweep.Run{first(s).InRound(1), first(s).InRound(1)}, noon)
	s.AddRound([]*sweep.Run{first(s).InRound(2)}, noon)
	repeated := planOf("a")
	repeated.Repeat(3)
	for _, runs := range [][]*sweep.Run{s.Runs, sweep.New(2, sweep.Request{}, repeated, noon).Runs} {
		for _, run := range runs {
			if found := lists.Filter(runs, func(other *sweep.Run) bool { return run.TokenIn(other.Token) }); len(found) != 1 {
				t.Errorf("%s finds %d runs", run.Token, len(found))
			}
		}
	}
}

func TestResultOfAnInquiryStandsForNoSweep(t *testing.T) {
	s := steps{inquire, ran(sweep.ConclusionSuccess, "passed")}.on(queued(1, "a"))
	for _, purpose := range []sweep.Purpose{sweep.Measure, sweep.Baseline} {
		if sweep.NewLedger([]*sweep.Sweep{s}, purpose).Covers(tasks("a")[0]) {
			t.Errorf("it covers a task to %s", purpose)
		}
	}
}

func TestWhichSweepIsConfirmedUnasked(t *testing.T) {
	ended := func(s *sweep.Sweep) {
		ran(sweep.ConclusionSuccess, "passed")(s)
		s.Verdict = "regressed"
		s.UpdateEndTime(noon)
	}
	closed := func(s *sweep.Sweep) { s.Inquiry.Open = false }
	for name, c := range map[string]struct {
		sweeps []steps
		want   int
	}{
		"the last doubtful one":       {[]steps{{ended}, {ended}}, 2},
		"not while another runs":      {[]steps{{ended}, {start}}, 0},
		"a held one holds up nothing": {[]steps{{ended}, {hold}}, 1},
		"not twice":                   {[]steps{{ended}, {inquire, ended, closed}}, 0},
		"but again after a new sweep": {[]steps{{ended}, {inquire, ended, closed}, {ended}}, 3},
		"not after a cancellation":    {[]steps{{ended, cancel}}, 0},
		"not on another's approval":   {[]steps{{ended, func(s *sweep.Sweep) { s.ApprovedBy = "writer" }}}, 0},
		"not of an earlier head":      {[]steps{{ended, func(s *sweep.Sweep) { s.Head = "earlier" }}}, 0},
	} {
		var sweeps []*sweep.Sweep
		for i, history := range c.sweeps {
			sweeps = append(sweeps, history.on(queued(i+1, "a")))
		}
		got := sweep.ToConfirm(sweeps, "head", at(-1), func(*sweep.Sweep) bool { return true })
		if got != sweep.Numbered(sweeps, c.want) {
			t.Errorf("%s: got %+v, want sweep %d", name, got, c.want)
		}
	}
}

func TestUnsentRunsAreNotYetSpent(t *testing.T) {
	s := steps{inquire, ran(sweep.ConclusionSuccess, "passed")}.on(queued(1, "a"))
	s.AddRound([]*sweep.Run{first(s).InRound(1)}, noon)
	if sent, all := s.SentCost().Jobs, s.Spent().Jobs; sent != 1 || all != 2 {
		t.Errorf("want 1 of 2 jobs sent, got %d of %d", sent, all)
	}
}
