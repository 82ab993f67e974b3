package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/commands"
	"sweepbot/internal/lists"
	"sweepbot/internal/results"
	"sweepbot/internal/words"
)

// VerdictLine is a comparison in a few words. Complete means that it has every point that should have been measured.
func VerdictLine(c results.Comparison, complete bool) string {
	unjudged := c.Count(results.NoBaseline)
	judged := len(c.Curves) - unjudged
	worse, rest := SplitWorse(c)
	doubtful := doubtfulCurves(rest)
	var line string
	switch {
	case c.Count(results.Regressed) > 0:
		line = regressedLine(worse, judged)
	case worse != nil:
		// A curve with no baseline for its leading metric may have one for another.
		judgedInPart := results.Comparison{Curves: worse}.Count(results.NoBaseline)
		unjudged -= judgedInPart
		line = partlyWorseLine(worse, judged+judgedInPart)
	case judged == 0:
		return "no baseline to compare with" + LostPartClause(c)
	case countOpen(doubtful) > 0:
		line = openLine(doubtful, judged)
	default:
		line = heldLine(c, doubtful, complete)
	}
	line += baseCaveat(worse)
	if open := countOpen(doubtful); worse != nil && open > 0 {
		line += fmt.Sprintf("; could not tell for %d more", open)
	}
	if unjudged > 0 {
		line += fmt.Sprintf("; no baseline for %d more", unjudged)
	}
	return line + confirmationClause(c) + LostPartClause(c)
}

// LostPartClause ends a line with the gravest loss that no curve tells of. It is "" for none.
func LostPartClause(c results.Comparison) string {
	if c.LostParts == nil {
		return ""
	}
	return "; " + DescribeLostPart(c.LostParts[0])
}

// baseCaveat is a clause for where the base, and not the change, may have made a curve worse.
func baseCaveat(worse []results.Curve) string {
	for _, curve := range worse {
		if doubt, found := curve.BaseMayHaveMoved(); found {
			return "; " + DescribeDoubt(curve, doubt)
		}
	}
	return ""
}

// doubtfulCurves lists the judged curves that have a doubt, the gravest first, and then the largest loss.
func doubtfulCurves(curves []results.Curve) []results.Curve {
	doubtful := slices.DeleteFunc(slices.Clone(curves), func(c results.Curve) bool { return c.Doubts == nil || c.Verdict == results.NoBaseline })
	gravity := func(c results.Curve) int { return slices.Index(results.DoubtKinds, c.Doubts[0].Kind) }
	slices.SortStableFunc(doubtful, func(a, b results.Curve) int { return cmp.Or(gravity(a)-gravity(b), cmp.Compare(b.Loss(), a.Loss())) })
	return doubtful
}

// IsOpen reports whether the change may have made something slower that no verdict shows.
func IsOpen(c results.Comparison) bool {
	return countOpen(doubtfulCurves(c.Curves)) > 0 || c.LosesUnmeasuredFrontier()
}

// mildDoubts are not about the change's effect on what there was.
var mildDoubts = []results.DoubtKind{
	results.UnverifiedBaseline, results.UnexplainedFiles, results.OlderBuild, results.PrebuiltBaseline, results.Drifted, results.UnjudgedPoints,
}

// countOpen leaves out the curves that have only mild doubts.
func countOpen(doubtful []results.Curve) int {
	open := 0
	for _, curve := range doubtful {
		if !slices.Contains(mildDoubts, curve.Doubts[0].Kind) {
			open++
		}
	}
	return open
}

func openLine(doubtful []results.Curve, judged int) string {
	open, first := countOpen(doubtful), doubtful[0]
	line := fmt.Sprintf("could not tell for %d of %s: ", open, words.Count(judged, "curve"))
	if open > 1 {
		line += "in one, "
	}
	return line + DescribeDoubt(first, first.Doubts[0])
}

// heldLine says that nothing got slower only where that is established of everything.
func heldLine(c results.Comparison, doubtful []results.Curve, complete bool) string {
	curves := words.Count(len(c.Curves)-c.Count(results.NoBaseline), "curve")
	line := "no slowdown found in " + curves
	if complete && c.Clear() {
		line = "nothing got slower in " + curves
	}
	if improved := c.Count(results.Improved); improved > 0 {
		line += fmt.Sprintf(", and %d improved", improved)
	}
	if len(doubtful) == 0 {
		return line
	}
	first := doubtful[0].Doubts[0]
	for _, curve := range doubtful[1:] {
		if curve.Doubts[0].Kind == first.Kind {
			first.Points += curve.Doubts[0].Points
		}
	}
	return line + ", but " + DescribeDoubt(doubtful[0], first)
}

// BaselineAdvice follows a verdict that a stale baseline has left open, where measuring the base would settle it. It is otherwise "".
func BaselineAdvice(c results.Comparison, baseCanRun bool) string {
	wouldSettle := func(curve results.Curve) bool { return curve.Stale != nil && curve.WantedBaselines != nil }
	if !baseCanRun || !slices.ContainsFunc(c.Curves, wouldSettle) {
		return ""
	}
	return fmt.Sprintf(" Comment %s baseline to find out.", commands.Trigger)
}

// maxRerunKeys is how many keys a suggested command names. With none, it runs those that the pull request changes.
const maxRerunKeys = 10

// RerunCommand measures the results again that may have run with other files than the base has. It is "" where there are none.
func RerunCommand(c results.Comparison) string {
	outdated := lists.Filter(c.Curves, func(curve results.Curve) bool { return curve.Unexplained != nil && curve.Unexplained.NeedsNewResult })
	if outdated == nil {
		return ""
	}
	command := []string{commands.Trigger}
	keys := lists.Distinct(slices.Concat(lists.Map(outdated, func(curve results.Curve) []string { return curve.Keys })...))
	if len(keys) <= maxRerunKeys {
		command = append(command, keys...)
	}
	if slices.ContainsFunc(outdated, func(curve results.Curve) bool { return curve.Metric == results.Score }) {
		command = append(command, "--evals")
	}
	return strings.Join(append(command, "--force"), " ")
}

func regressedLine(worse []results.Curve, judged int) string {
	regressed, worst := 0, 0.0
	for _, curve := range worse {
		if curve.Verdict == results.Regressed {
			regressed++
			worst = max(worst, curve.Loss())
		}
	}
	line := fmt.Sprintf("%d of %s regressed", regressed, words.Count(judged, "curve"))
	if regressed > 1 {
		line += ", the worst"
	}
	line += " by " + Percent(worst)
	if len(worse) > regressed {
		line += fmt.Sprintf(", and %d more got worse in part", len(worse)-regressed)
	}
	return line
}

func partlyWorseLine(worse []results.Curve, judged int) string {
	var findings []results.Finding
	for _, curve := range worse {
		findings = append(findings, curve.Findings()...)
	}
	worst := slices.MaxFunc(findings, ByRegression)
	return fmt.Sprintf("%d of %s got worse in part, %s by %s", len(worse), words.Count(judged, "curve"), worst.Metric, Percent(worst.Loss()))
}

// ByRegression orders findings by their loss, where that is more than noise.
func ByRegression(a, b results.Finding) int {
	loss := func(f results.Finding) float64 {
		if f.Verdict != results.Regressed {
			return 0
		}
		return f.Loss()
	}
	return cmp.Compare(loss(a), loss(b))
}

// SplitWorse parts the curves of which anything got worse from the rest.
func SplitWorse(c results.Comparison) (worse, rest []results.Curve) {
	for _, curve := range c.Curves {
		if curve.Regressed() {
			worse = append(worse, curve)
		} else {
			rest = append(rest, curve)
		}
	}
	return worse, rest
}

// Percent writes a fraction with one decimal.
func Percent(fraction float64) string { return Decimal(100*fraction) + "%" }

// SignedPercent is Percent with a sign, unless it rounds to nothing.
func SignedPercent(fraction float64) string {
	switch written := Percent(fraction); {
	case written == "0.0%" || written == "-0.0%":
		return "0.0%"
	case fraction > 0:
		return "+" + written
	default:
		return written
	}
}

// Decimal writes a number with one decimal, or an absurdly large one with an exponent.
func Decimal(value float64) string {
	if math.Abs(value) >= 1e9 {
		return strconv.FormatFloat(value, 'g', 3, 64)
	}
	return strconv.FormatFloat(value, 'f', 1, 64)
}
