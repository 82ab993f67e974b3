package report

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/sweep"
	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

// Progress alone rewrites a sweep's comment this often, and the start of its runs
// this often. GitHub limits writes, and a sweep can have thousands of jobs.
const progressSteps, startSteps = 12, 3

// Digest changes whenever a sweep's comment is worth writing again.
func Digest(s view.Sweep) string {
	hash := sha256.New()
	var states []string
	started := 0
	for _, run := range s.Runs {
		if run.URL != "" {
			started++
		}
		states = append(states, fmt.Sprint(run.Status, run.Attempt, run.Remark != ""))
	}
	slices.Sort(states)
	fmt.Fprintln(hash, s.Status, s.ApprovalReasons, min(s.Place, view.ExactPlaces+1), s.CancelReason, slices.Compact(states), s.Progress)
	fmt.Fprintln(hash, s.Comparison.Regressed(), s.Failed != nil, s.JobsDone*progressSteps/max(s.JobsTotal, 1), started*startSteps/max(len(s.Runs), 1))
	if !s.Active {
		comparison, _ := json.Marshal(s.Comparison) // It was stored as JSON.
		fmt.Fprintln(hash, s.Headline, s.Runs, s.Failed, s.Problems, string(comparison))
	}
	return fmt.Sprintf("%.12x", hash.Sum(nil))
}

var icons = map[view.Tone]string{
	view.Good: view.SignPassed, view.Unjudged: "☑️", view.Waiting: "✋", view.Busy: view.SignRunning,
	view.Unsure: "❓", view.Incomplete: view.SignWarning, view.Slower: "🔻", view.Failed: view.SignFailed,
}

func sweepHeadline(h view.Headline) string { return icons[h.Tone] + " " + text(h.Text) }

// Sweep is the comment of a sweep: its plan and progress while it runs, then its results.
// Footer is a line about the pull request as a whole, in Markdown, or "".
func Sweep(s view.Sweep, footer string, site Site) string {
	var p page
	p.paragraph("### %s", sweepHeadline(s.Headline))
	p.paragraph("%s", origin(s, site))
	if s.Status == sweep.Held {
		writeApproval(&p, s)
	} else {
		p.lines("", runLines(s.Runs), 5000, "run")
	}
	if footer != "" {
		p.paragraph("%s", footer)
	}
	if s.ShowsPlan() {
		writeFailures(&p, s)
		writePlan(&p, s.Plan, site)
		return p.String()
	}
	p.blocks(s.Progress, p.room()/2)
	// Regressions come first, but what is folded after them must leave room for what went wrong.
	var troubles page
	writeFailures(&troubles, s)
	writeGaps(&troubles, s)
	troubles.lines("", reusedLines(s.Plan, site), 2000, "sweep")
	troubles.block(view.Block{Text: s.NextSteps}, 0)
	p.around(troubles.text.String(), s.Comparison.Regressed(), func() {
		if len(s.Comparison.Curves) > 0 {
			writeVerdicts(&p, s.Comparison, site.RepoURL)
		}
	})
	return p.String()
}

// origin says who asked for what, on which commit.
func origin(s view.Sweep, site Site) string {
	line := fmt.Sprintf("%s, asked by %s", code(s.Command), text(s.Requester))
	if s.ParentID != 0 {
		line = fmt.Sprintf("%s, started by the settings after a sweep of %s", code(s.Command), text(s.Requester))
	}
	tested := short(s.Plan.Commit)
	switch {
	case s.Purpose == sweep.Baseline:
		tested = "the base commit " + tested
	case s.Purpose == sweep.Bisect:
		tested = "the commits up to " + tested
	case s.Purpose == sweep.Adopted:
		line = "The repository's own run, started by " + text(s.Requester)
		tested = short(s.Head)
	case s.Plan.Commit != s.Head:
		tested = short(s.Head) + ", merged with its base as " + tested
	}
	if s.ApprovedBy != "" {
		line += " and approved by " + text(s.ApprovedBy)
	}
	line += ", on " + tested + "."
	if s.CancelReason != "" {
		line += " " + text(s.CancelReason)
	}
	if address := site.Page(s.Number); address != "" && s.Purpose != sweep.Confirm && s.Purpose != sweep.Bisect {
		line += " " + link("Charts and all figures", address)
	}
	return line
}

func writeApproval(p *page, s view.Sweep) {
	p.lines("", bullets(s.ApprovalReasons), 3000, "reason")
	if s.Purpose == sweep.Bisect {
		p.paragraph("Someone with write permission who has read the commits in question can let it go on by commenting:\n\n%s", block("", s.ApproveCommand()))
		return
	}
	what := "exactly the plan below"
	switch {
	case s.HeldForRetry && s.Purpose == sweep.Confirm:
		what = "its next round"
	case s.HeldForRetry:
		what = "its retry"
	}
	p.paragraph("Someone with write permission who has read commit %s can start %s by commenting:\n\n%s\n\nA push makes this request void.",
		code(s.Head), what, block("", s.ApproveCommand()))
}

func runLines(runs []view.Run) []string {
	lines := make([]string, len(runs))
	for i, run := range runs {
		lines[i] = fmt.Sprintf("- %s: %s", link(text(run.Name), run.URL), text(run.Text()))
	}
	return lines
}

// logExcerpt keeps each line on one, so that none can leave the list item that holds them.
func logExcerpt(lines []string) string {
	flat := make([]string, len(lines))
	for i, line := range lines {
		flat[i] = oneLine(line)
	}
	return strings.Join(flat, "\n")
}

func jobLines(jobs []view.Job) []string {
	lines := make([]string, len(jobs))
	for i, job := range jobs {
		lines[i] = "- " + link(text(job.Name), job.URL)
		if !job.Conclusion.Passed() {
			lines[i] += ": " + text(string(job.Conclusion))
		}
		if job.Log != nil {
			lines[i] += "\n  " + strings.ReplaceAll(block("text", logExcerpt(job.Log)), "\n", "\n  ")
		}
	}
	return lines
}

func writeFailures(p *page, s view.Sweep) {
	p.lines("**Failed jobs**\n", jobLines(s.Failed), 12_000, "failed job")
	p.lines("**Flaky: failed, and passed on a retry**\n", jobLines(s.Flaky), 2000, "flaky job")
	if s.Cancelled != nil {
		p.fold(words.Count(len(s.Cancelled), "cancelled job"), func() { p.lines("", jobLines(s.Cancelled), 2000, "job") })
	}
}

// writeGaps names the points that have no result, and the results that have no point.
func writeGaps(p *page, s view.Sweep) {
	p.lines("", bullets(s.Problems), 2000, "problem")
	p.lines("**Missing results**\n", missingLines(s.Missing), 5000, "key")
	var failedRows []string
	for _, row := range s.FailedRows {
		failedRows = append(failedRows, view.DescribeFailedRow(row))
	}
	p.lines("**Rows of failed jobs, which do not count**\n", bullets(failedRows), 2000, "row")
	var rows []string
	for _, result := range s.Unmatched {
		fits, throughput := "no job", "–"
		if result.Ambiguous {
			fits = "several jobs"
		}
		if result.Throughput != 0 {
			throughput = view.Decimal(result.Throughput)
		}
		rows = append(rows, row(text(result.Name), fits, throughput))
	}
	if rows != nil {
		p.fold(words.Count(len(rows), "result")+" that could not be given to one planned job", func() {
			p.lines("| Result | Fits | Throughput per GPU (tok/s) |\n|---|---|--:|", rows, 3000, "result")
		})
	}
}

func missingLines(missing []view.MissingKey) []string {
	lines := make([]string, len(missing))
	for i, key := range missing {
		lines[i] = "- " + code(key.Key) + ": " + text(words.List(key.Points, 6))
	}
	return lines
}
