package faults

import (
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/fake"
	"sweepbot/internal/report"
)

type findings []string

func (f *findings) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

// broken lists the promises that are broken for good.
func (s *scene) broken() (f findings) {
	for _, c := range s.commands {
		if replies := s.replies(c); len(replies) > 1 {
			f.add("%s has %d replies", c, len(replies))
		}
	}
	for _, summary := range s.summaries {
		if summary.says("deleted") || strings.Contains(summary.headline, "deleted") {
			f.add("nobody deletes a run, and yet: %s", summary)
		}
	}
	f = append(f, s.brokenByPipelines()...)
	for at, runs := range s.started {
		if len(runs) > 1 {
			f.add("%s was started %d times, as the runs %d and %d", at, len(runs), runs[0].ID, runs[1].ID)
		}
		// Whose run it is shows only once its summary is there, and unsettled waits for that.
		summary, summarised := s.summaries[at.sweepID]
		if !summarised {
			continue
		}
		run := runs[0]
		if !s.approved(summary, s.heads[run.Plan.Commit]) {
			f.add("%s runs %.7s, which no writer had before them: %s", at, run.Plan.Commit, summary)
		}
		if allowed := s.rerunsAllowed(summary); run.RerunRequests > allowed || run.RerunRequests != run.Attempt-1 {
			f.add("%s is at attempt %d after %d requests to re-run it, of %d allowed: %s", at, run.Attempt, run.RerunRequests, allowed, summary)
		}
	}
	return f
}

// approved reports whether a writer, with head before them, asked for the sweep or approved it. A fork needs the approval.
func (s *scene) approved(sweep summary, head string) bool {
	vouches := func(c command) bool { return c.pull == sweep.pull && c.byWriter() && c.head == head }
	approval := fmt.Sprint("/sweep approve ", sweep.number)
	return vouches(sweep.command) && !s.PullRequest(sweep.pull).Fork ||
		slices.ContainsFunc(s.commands, func(c command) bool { return c.line == approval && vouches(c) })
}

// rerunsAllowed counts the sweep's own retries, and those of writers that were, or may yet be, answered as being of it.
func (s *scene) rerunsAllowed(sweep summary) int {
	allowed := number(retriesFlag, sweep.command.line) + len(s.answered(sweep.sweepID, "Retrying"))
	for _, c := range s.commands {
		if c.pull == sweep.pull && c.byWriter() && strings.HasPrefix(c.line, "/sweep retry") && s.replies(c) == nil {
			allowed++
		}
	}
	return allowed
}

// overdue lists what the bot could tell at once and has not. Each finding keeps its words for as long as it lasts.
func (s *scene) overdue() (f findings) {
	for _, c := range s.commands {
		if s.replies(c) == nil && (c.byWriter() || !s.outsiderSilenced(c.pull)) {
			f.add("%s has no reply", c)
		}
	}
	for at, runs := range s.started {
		run, line := runs[0], s.summaries[at.sweepID].line(at.position)
		switch {
		case int64(number(runLink, line)) != run.ID:
			f.add("%s is in no summary", at)
		case run.Status == fake.Completed && !tellsEnd(line, run):
			f.add("%s has ended its attempt %d, and its summary does not say so", at, run.Attempt)
		}
	}
	return f
}

func (s *scene) outsiderSilenced(pull int) bool {
	return slices.ContainsFunc(s.posted[pull], func(c fake.Comment) bool { return strings.HasSuffix(c.Body, report.Flood(outsider)) })
}

func tellsEnd(line string, run fake.Run) bool {
	return max(number(attemptName, line), 1) == run.Attempt && containsAny(line, "ended ("+run.Conclusion+")", " again", "its re-run is sent")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// unsettled lists all that keeps the scene from being an end state.
func (s *scene) unsettled(activeSweeps int) findings {
	f := append(s.overdue(), s.unsettledPipelines()...)
	for _, run := range s.Runs {
		if run.Status != fake.Completed {
			f.add("%s is under way", slotOf(run))
		}
	}
	for _, pull := range s.PullRequests {
		if pull.Closed.IsZero() && s.Check(pull.HeadSHA, report.CheckName).Status != fake.Completed {
			f.add("#%d has no check of its head", pull.Number)
		}
		for _, comment := range s.posted[pull.Number] {
			answers := func(c command) bool { return c.pull == pull.Number && strings.HasPrefix(comment.Body, c.marker) }
			if !slices.ContainsFunc(s.commands, answers) && !strings.HasPrefix(comment.Body, "<!-- sweepbot:notice-") {
				f.add("#%d has a comment that answers nothing: %.200q", pull.Number, comment.Body)
			}
		}
	}
	places := activeSweeps
	for _, summary := range s.summaries {
		if summary.unconfirmed() {
			places--
		}
	}
	for _, summary := range s.summaries {
		if why := s.whyUnsettled(summary, places > 0); why != "" {
			f.add("%s: %s", why, summary)
		}
	}
	return f
}

// whyUnsettled is "" for a summary that has reached an end state which agrees with its runs.
func (s *scene) whyUnsettled(sweep summary, placeIsFree bool) string {
	pull := s.PullRequest(sweep.pull)
	switch {
	case sweep.awaitsApproval() && (!pull.Closed.IsZero() || !strings.Contains(sweep.origin, pull.HeadSHA[:7])):
		return "it offers an approval that would be void"
	case sweep.awaitsApproval() && s.answered(sweep.sweepID, "Approved") != nil:
		return "its approval was lost"
	case sweep.awaitsApproval(), sweep.unconfirmed(), sweep.inLine() && !placeIsFree:
		return ""
	case !sweep.ended():
		return "it has not ended"
	case sweep.isPipeline():
		return s.whyPipelinesDisagree(sweep)
	}
	measured, lastStart := 0, sweep.command.at
	for i, line := range sweep.runs {
		runs := s.started[slot{sweep.sweepID, i + 1}]
		switch {
		case runs != nil:
			measured += pointsMeasured(runs[0])
			if runs[0].Started.After(lastStart) {
				lastStart = runs[0].Started
			}
		case whyAbsent(sweep, line) != "":
			return whyAbsent(sweep, line)
		}
	}
	retries := s.answered(sweep.sweepID, "Retrying")
	switch {
	case number(measuredCount, sweep.headline) != measured:
		return fmt.Sprintf("its runs have measured %d points", measured)
	case retries != nil && lastStart.Before(retries[len(retries)-1].at) && !sweep.excusesRetry():
		return "its retry was lost"
	}
	return ""
}

// whyAbsent is "" for a line that accounts for a run which does not exist.
func whyAbsent(sweep summary, line string) string {
	switch {
	case !containsAny(line, "not started.", "no run has turned up"):
		return "it tells of a run that does not exist"
	case strings.HasSuffix(line, "not started.") && !sweep.stopped():
		return "it gives no reason why a run did not start"
	}
	return ""
}

// pointsMeasured holds for single-node jobs, which have one point each.
func pointsMeasured(run fake.Run) (points int) {
	for _, job := range run.Jobs {
		if job.Measures && job.Conclusion == fake.Success {
			points++
		}
	}
	return points
}
