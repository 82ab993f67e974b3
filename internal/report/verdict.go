package report

import (
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/results"
	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

const findingHeadings = "| Curve | Metric | Verdict | Change | Threshold | Baseline |\n|---|---|---|--:|--:|---|"

// writeVerdicts shows what got worse and folds the rest, within the page's room.
// Each part takes a share of what the parts before it have left.
func writeVerdicts(p *page, c results.Comparison, repoURL string) {
	worse, rest := view.SplitWorse(c)
	p.lines("**What got worse**\n\n"+findingHeadings, findingRows(worse, repoURL), p.room()/2, "curve")
	p.lines("**On the frontier**\n", bullets(frontierSentences(movedFrontiers(c.Curves))), p.room()/8, "curve")
	p.lines("**Notes on the comparison**\n", bullets(curveNotes(c.Curves)), p.room()/6, "note")
	p.lines("**Points that came or went**\n", bullets(pointChanges(c)), p.room()/6, "note")
	if rest != nil {
		p.fold(tally(rest), func() { p.lines(findingHeadings, findingRows(rest, repoURL), p.room()*2/3, "curve") })
	}
	omitted := len(c.Curves)
	if omitted > 0 {
		p.fold("Every point, before and now", func() {
			for _, curve := range c.Curves {
				if p.add(pointTable(curve)) {
					omitted--
				}
			}
		})
	}
	if omitted > 0 {
		p.paragraph("The points of %s are left out to fit GitHub's limit.", words.Count(omitted, "curve"))
	}
}

// tally is such as "14 curves: 2 improved, 12 unchanged".
func tally(curves []results.Curve) string {
	var counts []string
	for _, verdict := range []results.Verdict{results.Inconclusive, results.Improved, results.Unchanged, results.NoBaseline} {
		if n := (results.Comparison{Curves: curves}).Count(verdict); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, strings.Replace(string(verdict), "no-", "with no ", 1)))
		}
	}
	return words.Count(len(curves), "curve") + ": " + strings.Join(counts, ", ")
}

// findingRows has the rows of a table for each curve: its verdict, then what else moved.
func findingRows(curves []results.Curve, repoURL string) []string {
	var all []string
	for _, curve := range curves {
		name := cell(words.Clip(curve.Name, maxCurveName))
		baseline := baselineLink(curve.Baseline, repoURL)
		notable, more := notableFindings(curve)
		var rows []string
		for _, f := range notable {
			verdict := string(f.Verdict)
			if f.Verdict == results.Regressed {
				verdict = "**" + verdict + "**"
			}
			rows = append(rows, row(name, text(f.subject), verdict, f.change, f.threshold, baseline))
			name, baseline = "", ""
		}
		if more > 0 {
			rows = append(rows, row("", words.Count(more, "more finding")+" left out", "", "", "", ""))
		}
		all = append(all, strings.Join(rows, "\n"))
	}
	return all
}

// Bounds on one curve, so that it cannot crowd out the others.
const (
	maxCurveName     = 200
	maxCurveFindings = 8
	maxNamedPoints   = 12
)

// shownFinding is a finding as the cells of a table.
type shownFinding struct {
	results.Verdict
	subject, change, threshold string
}

func show(f results.CallOut) shownFinding {
	shown := shownFinding{f.Verdict, view.Subject(f), view.SignedPercent(f.Change), view.Percent(f.Threshold)}
	if !f.Learnt {
		shown.threshold += " (default)"
	}
	return shown
}

// notableFindings are a curve's own finding and the others that passed their
// threshold, regressions first, with the number of those that are left out.
func notableFindings(curve results.Curve) (notable []shownFinding, more int) {
	own := show(results.CallOut{Finding: curve.Finding})
	if curve.ByFrontier {
		own.subject += " on the frontier"
	}
	if !curve.HasChange() {
		own.change, own.threshold = "", ""
	}
	moved := slices.DeleteFunc(slices.Concat(curve.CallOuts, view.AsCallOuts(curve.Others)), func(f results.CallOut) bool { return f.Verdict == results.Unchanged })
	slices.SortStableFunc(moved, func(a, b results.CallOut) int { return view.ByRegression(b.Finding, a.Finding) })
	notable = []shownFinding{own}
	for _, f := range moved[:min(len(moved), maxCurveFindings-1)] {
		notable = append(notable, show(f))
	}
	return notable, len(moved) + 1 - len(notable)
}

// movedFrontiers are the curves whose frontier has news, or gives the verdict.
func movedFrontiers(curves []results.Curve) []results.Curve {
	return slices.DeleteFunc(slices.Clone(curves), func(c results.Curve) bool {
		return c.Frontier == nil || c.Frontier.Verdict == results.Unchanged && !c.ByFrontier
	})
}

func frontierSentences(curves []results.Curve) []string {
	var sentences []string
	for _, curve := range curves {
		if curve.Frontier != nil {
			sentences = append(sentences, words.Clip(curve.Name, maxCurveName)+": "+view.FrontierSentence(curve))
		}
	}
	return sentences
}

func curveNotes(curves []results.Curve) []string {
	var all []string
	for _, curve := range curves {
		if notes := view.CurveNotes(curve); notes != nil {
			all = append(all, words.Clip(curve.Name, maxCurveName)+": "+strings.Join(notes, " "))
		}
	}
	return all
}

func baselineLink(origin results.Origin, repoURL string) string {
	if origin.Commit == "" {
		return ""
	}
	return link(cell(fmt.Sprintf("%.7s", origin.Commit)), repoURL+"/commit/"+origin.Commit)
}
