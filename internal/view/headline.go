package view

import (
	"cmp"
	"fmt"

	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

// Tone is how much reason to worry a sweep gives.
type Tone string

// The tones.
const (
	Good Tone = "good"
	// Unjudged has all its results, and for some nothing to compare them with.
	Unjudged   Tone = "unjudged"
	Waiting    Tone = "waiting"
	Busy       Tone = "busy"
	Unsure     Tone = "unsure"
	Incomplete Tone = "incomplete"
	Slower     Tone = "slower"
	Failed     Tone = "failed"
)

// Headline is a sweep in one line.
type Headline struct {
	Tone Tone
	Text string
}

// ExactPlaces is how many places in the queue a comment keeps up with. Further back
// it states a bound, which stays true, or each start would rewrite every comment.
const ExactPlaces = 2

// taskCounts is how a sweep's tasks have fared.
type taskCounts struct {
	planned, passed, video int
	// reused have a result from another sweep, and awaited were left to one that has none for them.
	reused, awaited int
	leftOutKeys     int
	// rounds is how often each task runs.
	rounds int
	// unmeasured means that some that passed gave no figures.
	unmeasured bool
}

func countTasks(s *sweep.Sweep, siblings []*sweep.Sweep) taskCounts {
	counts := taskCounts{awaited: s.ReusedWithoutResult(siblings), leftOutKeys: len(s.LeftOut), rounds: s.Rounds()}
	counts.reused = len(s.Reused) - counts.awaited
	for _, task := range s.Tasks() {
		counts.planned++
		if task.Status == sweep.TaskPassed {
			counts.passed++
		}
		if task.Kind == sweep.Video {
			counts.video++
		}
	}
	for _, reuse := range s.Reused {
		if reuse.Kind == sweep.Video {
			counts.video++
		}
	}
	return counts
}

// headline puts the verdict first. It judges by tasks and results, since a run's
// own conclusion can be green with no results and red with all of them.
func (v *Sweep) headline(counts taskCounts, summary string) Headline {
	name := fmt.Sprint("Sweep ", v.Number)
	switch {
	case v.Status == sweep.Held:
		return Headline{Waiting, name + " waits for approval"}
	case v.Place > ExactPlaces:
		return Headline{Busy, fmt.Sprintf("%s waits for other sweeps to end: place %d in line or better", name, v.Place)}
	case v.Place > 0:
		return Headline{Busy, fmt.Sprintf("%s waits for other sweeps to end: place %d in line", name, v.Place)}
	case v.Active:
		return Headline{Busy, v.busyLine(name, summary)}
	case v.allRuns(sweep.RunNotStarted):
		return Headline{Failed, name + " did not start"}
	case !v.anyStarted():
		return Headline{Unsure, name + " may not have started"}
	}
	return v.endedHeadline(name, counts, summary)
}

// labelHeadline is that of a sweep which starts the repository's own. That one has the verdict.
func (v *Sweep) labelHeadline(label *sweep.Run) Headline {
	name := fmt.Sprint("Sweep ", v.Number)
	switch {
	case label.Is(sweep.RunFinished):
		return Headline{Unjudged, name + " has started the repository's own run"}
	case label.Is(sweep.RunSending):
		return Headline{Busy, name + " is starting the repository's own run"}
	case !v.Active && v.anyStarted():
		return Headline{Failed, name + " did not start the repository's own run"}
	}
	return v.Headline
}

func (v *Sweep) busyLine(name, summary string) string {
	line := fmt.Sprintf("%s: %d of %s done", name, v.JobsDone, words.Count(v.JobsTotal, "job"))
	switch {
	case v.CancelReason != "":
		line = name + " is being cancelled"
	case summary != "":
		line = name + ": " + summary
	case v.JobsTotal == 0:
		line = name + " is starting"
	}
	if v.Comparison.Regressed() {
		line += ". So far " + VerdictLine(v.Comparison, false)
	}
	return line
}

func (v *Sweep) endedHeadline(name string, counts taskCounts, summary string) Headline {
	outcome := cmp.Or(summary, v.countsLine(counts))
	ended := name + " finished: " + outcome
	if v.Status == sweep.Cancelled {
		ended = name + " was cancelled: " + outcome
	}
	measured := counts.passed > 0
	if summary != "" {
		// A pipeline's test can pass and give no figures, which is enough only if all of them pass.
		measured = len(v.Comparison.Curves) > 0 || measured && counts.passed == counts.planned
	}
	isIncomplete := counts.passed < counts.planned || counts.awaited+counts.leftOutKeys+len(v.Failed)+len(v.Cancelled) > 0
	hasUnjudged := counts.video+len(v.Unmatched) > 0 || counts.unmeasured
	tone := Good
	verdict := words.Sentence(VerdictLine(v.Comparison, !isIncomplete && !hasUnjudged)) + BaselineAdvice(v.Comparison, v.baseCanRun)
	switch {
	case v.Comparison.Regressed():
		return Headline{Slower, verdict + " " + ended}
	case !measured && v.Status != sweep.Cancelled && summary == "":
		return Headline{Failed, name + " ended with no results: " + outcome}
	case !measured:
		return Headline{Failed, ended}
	case v.Purpose == sweep.Baseline:
		verdict = "The base commit is measured."
	case IsOpen(v.Comparison):
		tone = Unsure
	case !v.Comparison.Clear(), hasUnjudged:
		tone = Unjudged
	}
	if isIncomplete {
		tone = Incomplete
	}
	return Headline{tone, verdict + " " + ended}
}

func (v *Sweep) countsLine(c taskCounts) string {
	line := fmt.Sprintf("%d of %s measured", c.passed, words.Count(c.planned, "point"))
	if c.rounds > 1 {
		line = fmt.Sprintf("%s measured %d times, with %d of %d results", words.Count(c.planned/c.rounds, "point"), c.rounds, c.passed, c.planned)
	}
	if c.reused > 0 {
		line += fmt.Sprintf(", %d reused", c.reused)
	}
	if c.awaited > 0 {
		line += fmt.Sprintf(", %d expected from other sweeps, with no result yet", c.awaited)
	}
	if len(v.Failed) > 0 {
		line += ", " + words.Count(len(v.Failed), "job") + " failed"
	}
	if len(v.Cancelled) > 0 {
		line += ", " + words.Count(len(v.Cancelled), "job") + " cancelled"
	}
	if len(v.Flaky) > 0 {
		line += fmt.Sprintf(", %d flaky", len(v.Flaky))
	}
	line += UnjudgedVideo(c.video)
	if c.leftOutKeys > 0 {
		line += ", " + words.Count(c.leftOutKeys, "key") + " left out in whole or part"
	}
	return line
}

// UnjudgedVideo ends a line that would otherwise seem to judge video points too.
func UnjudgedVideo(points int) string {
	if points == 0 {
		return ""
	}
	return ", " + words.Count(points, "video point") + " not judged"
}
