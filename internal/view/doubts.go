package view

import (
	"fmt"
	"math"
	"slices"

	"sweepbot/internal/results"
	"sweepbot/internal/words"
)

// maxNamedFiles is how many of the files that the base has changed are named.
const maxNamedFiles = 3

// maxNamedCurve is how much of a curve's name a clause has.
const maxNamedCurve = 100

// DescribeDoubt says what could not be told of a curve, as a clause.
func DescribeDoubt(curve results.Curve, d results.Doubt) string {
	points, size := words.Count(d.Points, "point"), Percent(math.Abs(d.Change))
	switch d.Kind {
	case results.StaleBaseline:
		return describeStale(curve)
	case results.NoMainMetric, results.LostMetric:
		return fmt.Sprintf("there is no %s for %s", d.Metric, points)
	case results.FailedRequests:
		return "requests failed in " + points
	case results.UnsteadyBaseline:
		return describeUnsteady(curve)
	case results.LostPeak:
		return fmt.Sprintf("the peak throughput is %s lower, as its point is gone", size)
	case results.LostRange:
		return fmt.Sprintf("the highest interactivity is %s lower, as its point is gone", size)
	case results.LostMiddle:
		return fmt.Sprintf("throughput at %.4g %s is %s lower, as its point is gone", d.Interactivity, results.Interactivity.Unit(), size)
	case results.UnmeasuredDrops:
		return "the change drops " + points + ", and baselines are lacking to tell what the frontier loses"
	case results.UnverifiedBaseline:
		return "it is not known which code ran for the baseline of " + points
	case results.OlderBuild:
		return "the base has had commits since the baseline, and their effect is not known"
	case results.PrebuiltBaseline:
		return "the baseline measured a ready-made library, which may be of another commit"
	case results.MissingPoints:
		return "there is no result for " + points + " that the baseline has"
	case results.UnexplainedFiles:
		return describeUnexplained(curve.Unexplained)
	case results.LookAlikes:
		return fmt.Sprintf("rows that nothing tells apart disagree in %s, and the worst is %s off in %s", points, size, d.Metric)
	case results.Noisy:
		return fmt.Sprintf("%s is %s, but only a loss of over %s is sure to show", curve.Metric, SignedPercent(curve.Change), size)
	case results.FallenPoints:
		return fmt.Sprintf("%s is up to %s off in %s, which noise may explain", d.Metric, size, points)
	case results.ReturnedPoints:
		return fmt.Sprintf("%s is up to %s off in %s that the latest runs left out", d.Metric, size, points)
	case results.Drifted:
		return fmt.Sprintf("the base branch has drifted by %s in %s since %.7s", SignedPercent(d.Change), d.Metric, curve.Drift.Since.Commit)
	case results.UnjudgedPoints:
		return "there is no baseline for " + points
	}
	return string(d.Kind)
}

// DescribeLostPart says what a curve loses with points that no result takes the place of, as a clause.
func DescribeLostPart(lost results.LostPart) string {
	return fmt.Sprintf("in %s, %s", words.Clip(lost.Curve, maxNamedCurve), DescribeDoubt(results.Curve{}, lost.Doubt))
}

// largestOpenFinding names the largest loss that did not count, or else the curve's own change.
func largestOpenFinding(curve results.Curve) string {
	shown := results.CallOut{Finding: curve.Finding}
	if curve.Loss() <= curve.Threshold {
		for _, f := range slices.Concat(curve.CallOuts, AsCallOuts(curve.Others)) {
			if f.Verdict == results.Inconclusive && f.Loss() > max(shown.Loss(), 0) {
				shown = f
			}
		}
	}
	return Subject(shown) + " is " + SignedPercent(shown.Change)
}

func describeUnsteady(curve results.Curve) string {
	return largestOpenFinding(curve) + ", but the base's own recent runs disagree by as much"
}

func describeStale(curve results.Curve) string {
	stale := curve.Stale
	what := "the point's config or scripts"
	switch {
	case stale.Image != nil:
		what = fmt.Sprintf("the image from %s to %s", stale.Image.From, stale.Image.To)
	case stale.Files != nil:
		what = words.List(stale.Files, maxNamedFiles)
	case stale.Shared:
		what = "shared files"
	}
	since := fmt.Sprintf("the base has changed %s since its baseline %.7s", what, stale.Commit)
	if !curve.HasChange() || curve.Regressed() {
		return since
	}
	return largestOpenFinding(curve) + ", but " + since
}

func describeUnexplained(u *results.Unexplained) string {
	switch {
	case u.Files == nil && u.NeedsNewResult:
		return "it is not known which of the base's changes this run had"
	case u.Files == nil:
		return fmt.Sprintf("it is not known which other files differed for the baseline %.7s", u.Commit)
	}
	return fmt.Sprintf("the baseline %.7s ran with another version of %s, whose effect is not known", u.Commit, words.List(u.Files, maxNamedFiles))
}

// CurveNotes are sentences on what a curve's figures do not show: what it was compared with, and what could not be told.
func CurveNotes(curve results.Curve) []string {
	var notes []string
	for _, d := range curve.Replaces {
		notes = append(notes, fmt.Sprintf("Compared with the %s %s, which %s replaces.", d.What, d.From, d.To))
	}
	if curve.Confirmation != nil {
		notes = append(notes, confirmationNote(*curve.Confirmation))
	}
	for _, d := range curve.Doubts {
		notes = append(notes, words.Sentence(DescribeDoubt(curve, d)))
	}
	return notes
}

// FrontierSentence is such as "18% more throughput at 50 tok/s/user", or "" for a curve with no frontier.
func FrontierSentence(curve results.Curve) string {
	f := curve.Frontier
	if f == nil {
		return ""
	}
	amount := fmt.Sprintf("%.0f%% more", 100*f.ChangeAt)
	switch {
	case math.Abs(f.ChangeAt) < 0.005:
		amount = "The same"
	case f.ChangeAt < 0:
		amount = fmt.Sprintf("%.0f%% less", -100*f.ChangeAt)
	}
	sentence := fmt.Sprintf("%s throughput at %.4g %s", amount, f.At, results.Interactivity.Unit())
	if f.From < f.To {
		sentence += fmt.Sprintf(", and %s overall from %s to %s", SignedPercent(f.Change), Decimal(f.From), Decimal(f.To))
	}
	return sentence + "."
}

// AsCallOuts makes findings on a whole curve fit among those on its parts.
func AsCallOuts(findings []results.Finding) []results.CallOut {
	callOuts := make([]results.CallOut, len(findings))
	for i, f := range findings {
		callOuts[i].Finding = f
	}
	return callOuts
}

// Subject is such as "TTFT" or "throughput at TP8 conc 4".
func Subject(f results.CallOut) string {
	if f.Part() == "" {
		return string(f.Metric)
	}
	return fmt.Sprintf("%s at %s", f.Metric, f.Part())
}
