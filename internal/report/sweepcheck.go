package report

import (
	"fmt"
	"slices"
	"strconv"

	"sweepbot/internal/commands"
	"sweepbot/internal/plan"
	"sweepbot/internal/regression"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

// SweepCheckName is the name of the check that asks for results.
const SweepCheckName = "sweep"

// OfficialButton identifies the button that starts the repository's own sweep.
const OfficialButton commands.Verb = "official"

var (
	officialButton = Button{"Official sweep", "Start the run that gets published", OfficialButton}
	runButton      = Button{"Run sweep", "Run the changed points with no result", commands.Run}
	retryButton    = Button{"Retry", "Run the failed jobs again", commands.Retry}
)

// Evidence is what the sweep check rests on.
type Evidence struct {
	plan.Coverage
	Comparison results.Comparison
	// Curves are those of the comparison, in the form that Acceptances cover.
	Curves      []regression.Curve
	Acceptances regression.Acceptances
	// Regressions says whether they fail the check.
	Regressions repo.Severity
	// BaseCanRun means that a missing or stale baseline can be measured.
	BaseCanRun bool
	// Queue means that the check is for a merge queue, where nobody can press a button.
	Queue bool
	// Gated means that only the repository's own runs count toward the merge.
	Gated bool
}

func (e Evidence) verdict() string {
	compared := 0
	for _, curve := range e.Comparison.Curves {
		if curve.Metric != results.Score {
			compared += len(curve.Points)
		}
	}
	// A point that has passed has no row of its own if it is video, or looks like another.
	measured, _, _ := e.Totals()
	return words.Sentence(view.VerdictLine(e.Comparison, compared >= measured)) + view.BaselineAdvice(e.unaccepted(), e.BaseCanRun)
}

func losesFrontier(c results.Comparison) bool {
	return slices.ContainsFunc(c.Curves, results.Curve.LosesFrontier) || c.LosesUnmeasuredFrontier()
}

// mayBeSlower reports whether a verdict was withheld from a loss, or from a stale baseline that could be measured.
func mayBeSlower(c results.Comparison, baseCanRun bool) bool {
	hasWithheldLoss := func(curve results.Curve) bool {
		return slices.ContainsFunc(curve.Findings(), results.Finding.IsWithheldLoss)
	}
	return slices.ContainsFunc(c.Curves, hasWithheldLoss) || view.BaselineAdvice(c, baseCanRun) != ""
}

func (e Evidence) baselineCommand() string {
	if len(e.Comparison.WantedBaselines()) == 0 {
		return commands.Trigger + " baseline --force"
	}
	return commands.Trigger + " baseline"
}

// againCommand measures a loss again, where so many points need a result.
func (e Evidence) againCommand(points int) string {
	confirm := view.ConfirmCommand(e.unaccepted())
	switch {
	case points == 0:
		return commands.Trigger + " baseline --force" // The loss rests on baselines alone.
	case e.BaseCanRun && confirm != "":
		return confirm
	}
	return commands.Trigger + " --force"
}

// adviseOnUnexplained gives the command that settles a doubt about unexplained files.
func (e Evidence) adviseOnUnexplained(p *page) {
	hasDoubt := func(c results.Curve) bool { return c.Unexplained != nil }
	if command := view.RerunCommand(e.Comparison); command != "" {
		p.paragraph("%s measures the pull request again, with the files that the base has now.", code(command))
	} else if e.BaseCanRun && slices.ContainsFunc(e.Comparison.Curves, hasDoubt) {
		p.paragraph("%s measures the base commit with the files that the pull request ran with.", code(commands.Trigger+" baseline"))
	}
}

// AwaitingMergeCheck is the sweep check while it is not known which code would be merged.
func AwaitingMergeCheck() Check {
	return Check{
		Name: SweepCheckName, Pending: true, Title: "Waiting for GitHub to merge the base into this head",
		Summary: Note("whether results hold depends on that test merge, which usually takes a few seconds"),
	}
}

// SweepCheck passes when every directly affected point has a result that still holds.
func SweepCheck(e Evidence, site Site) Check {
	measured, running, missing := e.Totals()
	total := measured + running + missing
	open := e.unaccepted()
	slower := (open.Regressed() || losesFrontier(open)) && e.Regressions == repo.Failure
	inDoubt := mayBeSlower(open, e.BaseCanRun) && e.Regressions == repo.Failure
	check := Check{Name: SweepCheckName, Passed: measured == total && !slower && !inDoubt, Pending: running > 0 && missing == 0 && !e.Queue}
	check.Warns = e.Comparison.Regressed() || view.IsOpen(e.Comparison)
	var p page
	switch {
	case total == 0 && e.AdvisoryKeys+len(e.Unreached) > 0 && !losesFrontier(e.Comparison):
		check.Title = "No point is affected directly" + unreachedFiles(e.Unreached)
		p.paragraph("Only directly affected points need a result, so this check says nothing of what the other changes do to speed.")
	case total == 0 && e.Dropped != nil:
		check.Title = "No point needs a result; " + words.Count(len(e.Dropped), "point") + " dropped" + view.LostPartClause(e.Comparison) + unreachedFiles(e.Unreached)
		p.paragraph("Its direct changes only take points away. What the frontier loses with them is told from their baselines.")
		p.lines("", bullets(pointChanges(e.Comparison)), 6000, "note")
		if e.BaseCanRun && e.Comparison.WantedBaselines() != nil {
			p.paragraph("%s measures those that are lacking.", code(e.baselineCommand()))
		}
	case total == 0:
		check.Title = "No benchmark is affected"
		p.paragraph("This change affects no point directly, so it needs no result.")
	case check.Pending:
		check.Title = fmt.Sprintf("Waiting for %d of %s", running, words.Count(total, "point"))
	case measured < total && e.Gated:
		check.Title = fmt.Sprintf("No result for %d of %s", total-measured, words.Count(total, "point"))
		p.paragraph("%s starts the run that this repository publishes, and its results count here. %s runs only the points that have no result and are not running, "+
			"but cannot be published.", code(commands.Trigger+" official"), code(commands.Trigger))
	case measured < total:
		check.Title = fmt.Sprintf("No result for %d of %s", total-measured, words.Count(total, "point"))
		p.paragraph("%s runs the points that have no result and are not running.", code(commands.Trigger))
	default:
		check.Title = e.verdict() + " " + words.Count(total, "point") + " measured" + view.UnjudgedVideo(e.VideoPoints) + unreachedFiles(e.Unreached)
	}
	check.Title = e.acceptedLead() + check.Title
	if slower {
		p.paragraph("This repository lets a regression, or a lost part of the frontier, fail the check. If you take it for noise, %s measures again.", code(e.againCommand(total)))
	}
	if inDoubt && !slower {
		p.paragraph("This repository lets a regression fail the check, and one cannot be ruled out. %s measures the base commit.", code(e.baselineCommand()))
	}
	e.writeAcceptances(&p, slower || inDoubt)
	e.adviseOnUnexplained(&p)
	var rows, sources []string
	var lacking []sweep.Task
	for _, key := range e.Keys {
		rows = append(rows, row(cell(key.Key), strconv.Itoa(key.Measured), strconv.Itoa(key.Running), strconv.Itoa(len(key.Missing))))
		lacking = append(lacking, key.Missing...)
	}
	for _, source := range view.OfReuse(e.Sources) {
		line := reusedLine(source, site)
		check.DetailsURL = site.Page(source.Sweep)
		if check.DetailsURL != "" {
			line += " " + link("Charts", check.DetailsURL)
		}
		sources = append(sources, line)
	}
	p.lines("| Key | Measured | Running | Missing |\n|---|--:|--:|--:|", rows, 14_000, "key")
	p.lines("", sources, 4000, "sweep")
	p.lines("**Missing results**\n", missingLines(view.OfMissing(lacking)), 6000, "key")
	if len(e.Comparison.Curves) > 0 {
		writeVerdicts(&p, e.Comparison, site.RepoURL)
	}
	check.Summary = p.String()
	if missing > 0 && !e.Queue {
		check.Buttons = []Button{runButton}
		if e.Gated {
			check.Buttons = []Button{officialButton, runButton}
		}
		if e.Retryable {
			check.Buttons = append(check.Buttons, retryButton)
		}
	}
	return check
}
