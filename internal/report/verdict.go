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
	for _, verdict := range []results.Verdict{results.Improved, results.Unchanged, results.NoBaseline} {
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
			rows = append(rows, row(name, text(subject(f)), verdict, changeOf(f.Finding), thresholdOf(f.Finding), baseline))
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

// notableFindings are a curve's own finding and the others that passed their
// threshold, regressions first, with the number of those that are left out.
func notableFindings(curve results.Curve) (notable []results.CallOut, more int) {
	moved := slices.Clone(curve.CallOuts)
	for _, f := range curve.Others {
		if f.Verdict != results.Unchanged {
			moved = append(moved, results.CallOut{Finding: f})
		}
	}
	slices.SortStableFunc(moved, func(a, b results.CallOut) int { return view.ByRegression(b.Finding, a.Finding) })
	notable = append([]results.CallOut{{Finding: curve.Finding}}, moved...)
	shown := min(len(notable), maxCurveFindings)
	return notable[:shown], len(notable) - shown
}

// subject is such as "TTFT" or "throughput at TP8 conc 4".
func subject(f results.CallOut) string {
	if f.Place == (results.Place{}) {
		return string(f.Metric)
	}
	return fmt.Sprintf("%s at %s", f.Metric, f.Place)
}

func signedPercent(fraction float64) string {
	switch written := view.Percent(fraction); {
	case written == "0.0%" || written == "-0.0%":
		return "0.0%"
	case fraction > 0:
		return "+" + written
	default:
		return written
	}
}

func changeOf(f results.Finding) string {
	if f.Verdict == results.NoBaseline {
		return ""
	}
	return signedPercent(f.Change)
}

func thresholdOf(f results.Finding) string {
	switch {
	case f.Verdict == results.NoBaseline:
		return ""
	case f.Learnt:
		return "±" + view.Percent(f.Threshold)
	}
	return "±" + view.Percent(f.Threshold) + " (default)"
}

func baselineLink(origin results.Origin, repoURL string) string {
	if origin.Commit == "" {
		return ""
	}
	return link(cell(fmt.Sprintf("%.7s", origin.Commit)), repoURL+"/commit/"+origin.Commit)
}
