package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"sweepbot/internal/results"
	"sweepbot/internal/words"
)

// VerdictLine is a comparison in a few words.
func VerdictLine(c results.Comparison) string {
	unjudged := c.Count(results.NoBaseline)
	judged := len(c.Curves) - unjudged
	worse, _ := SplitWorse(c)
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
		return "no baseline to compare with"
	default:
		line = "nothing got slower in " + words.Count(judged, "curve")
		if improved := c.Count(results.Improved); improved > 0 {
			line += fmt.Sprintf(", and %d improved", improved)
		}
	}
	if unjudged > 0 {
		line += fmt.Sprintf("; no baseline for %d more", unjudged)
	}
	return line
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

// Decimal writes a number with one decimal, or an absurdly large one with an exponent.
func Decimal(value float64) string {
	if math.Abs(value) >= 1e9 {
		return strconv.FormatFloat(value, 'g', 3, 64)
	}
	return strconv.FormatFloat(value, 'f', 1, 64)
}
