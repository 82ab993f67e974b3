package report

import (
	"fmt"
	"slices"

	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

// Tone is how much reason to worry a sweep gives.
type Tone int

// The tones.
const (
	Good Tone = iota
	// Unjudged has all its results, and nothing to compare them with.
	Unjudged
	Waiting
	Busy
	Unsure
	Incomplete
	Slower
	Failed
)

var icons = map[Tone]string{Good: "✅", Unjudged: "☑️", Waiting: "✋", Busy: "⏳", Unsure: "❓", Incomplete: "⚠️", Slower: "🔻", Failed: "❌"}

// Headline is a sweep in one line, as plain text with no text of others in it.
type Headline struct {
	Tone Tone
	Text string
}

func (h Headline) String() string { return icons[h.Tone] + " " + h.Text }

func all(runs []sweep.Run, states ...sweep.State) bool {
	return !slices.ContainsFunc(runs, func(r sweep.Run) bool { return !slices.Contains(states, r.State) })
}

// HeadlineOf puts the verdict first. It judges by jobs and results, since a run's
// own conclusion can be green with no results and red with all of them.
func HeadlineOf(s *sweep.Sweep) Headline {
	name := fmt.Sprintf("Sweep %d", s.Number)
	switch {
	case s.AwaitsApproval():
		return Headline{Waiting, name + " waits for approval"}
	case s.AwaitsAdmission() && s.Place > 0:
		return Headline{Busy, fmt.Sprintf("%s waits for other sweeps to end: place %d in line", name, s.Place)}
	case s.Active():
		return busyHeadline(s, name)
	case all(s.Runs, sweep.Rejected):
		return Headline{Failed, name + " did not start"}
	case all(s.Runs, sweep.Rejected, sweep.Lost):
		return Headline{Unsure, name + " may not have started"}
	}
	ended := " finished: "
	if s.Cancelled != "" {
		ended = " was cancelled: "
	}
	counts, measured, whole := harvestOf(s)
	tone, verdict := Good, sentence(verdictLine(s.Comparison))+" "
	switch {
	case s.Comparison.Regressed():
		return Headline{Slower, verdict + name + ended + counts}
	case !measured && s.Cancelled == "" && s.Plan.Pipeline() == nil:
		return Headline{Failed, name + " ended with no results: " + counts}
	case !measured:
		return Headline{Failed, name + ended + counts}
	case s.Plan.Purpose == sweep.Baseline:
		verdict = "The base commit is measured. "
	case s.Comparison.Count(results.NoBaseline) == len(s.Comparison.Curves), s.VideoPoints() > 0:
		tone = Unjudged
	}
	if !whole {
		tone = Incomplete
	}
	return Headline{tone, verdict + name + ended + counts}
}

func busyHeadline(s *sweep.Sweep, name string) Headline {
	done, total := s.Progress()
	line := fmt.Sprintf("%s: %d of %s done", name, done, words.Count(total, "job"))
	switch {
	case s.Cancelled != "":
		line = name + " is being cancelled"
	case s.Chains() != nil:
		line = name + ": " + chainsHeadline(*s.Plan.Pipeline(), s.Chains())
	case total == 0:
		line = name + " is starting"
	}
	if s.Comparison.Regressed() {
		line += ". So far " + verdictLine(s.Comparison)
	}
	return Headline{Busy, line}
}

// harvestOf counts what an ended sweep measured, and tells whether that is anything, and everything.
func harvestOf(s *sweep.Sweep) (counts string, anything, everything bool) {
	if pipeline := s.Plan.Pipeline(); pipeline != nil {
		chains := s.Chains()
		passed := pipeline.Passed(chains)
		return chainsHeadline(*pipeline, chains), passed || len(s.Comparison.Curves) > 0, passed
	}
	missing, planned := s.Missing()
	failed, flaky := 0, 0
	for _, run := range s.Runs {
		failed, flaky = failed+len(run.Failed), flaky+len(run.Flaky)
	}
	counts = fmt.Sprintf("%d of %s measured", planned-len(missing), words.Count(planned, "point"))
	if reused := s.Reused(); reused > 0 {
		counts += fmt.Sprintf(", %d reused", reused)
	}
	if s.Unsettled > 0 {
		counts += fmt.Sprintf(", %d left to other sweeps and not measured so far", s.Unsettled)
	}
	if failed > 0 {
		counts += ", " + words.Count(failed, "job") + " failed or cancelled"
	}
	if flaky > 0 {
		counts += fmt.Sprintf(", %d flaky", flaky)
	}
	counts += unjudgedVideo(s.VideoPoints())
	if left := len(s.Plan.LeftOut); left > 0 {
		counts += ", " + words.Count(left, "key") + " left out in whole or part"
	}
	return counts, len(missing) < planned, missing == nil && failed == 0 && s.Unsettled == 0 && s.Plan.LeftOut == nil
}

func unjudgedVideo(points int) string {
	if points == 0 {
		return ""
	}
	return ", " + words.Count(points, "video point") + " not judged"
}
