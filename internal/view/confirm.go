package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/commands"
	"sweepbot/internal/inquiry"
	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

// NothingMeasured is why a confirmation has nothing to go by.
const NothingMeasured = "No such point has a result that still holds, so there is no verdict to confirm. " +
	commands.Trigger + " measures the present head. Shortened runs and pipelines are measured again with --repeat."

var unaskedReasons = map[results.UnaskedReason]string{
	results.AlreadyAsked:  "it has been measured again, or is being; add --force to ask once more",
	results.PipelineTest:  "it is a pipeline's test; " + commands.Trigger + " disagg --repeat 2 runs those again",
	results.LacksBaseline: "it lacks a baseline, which " + commands.Trigger + " baseline measures",
	results.NoCounterpart: "its points have none on the base to be set beside; --repeat runs whole curves again",
	results.NotNoise:      "its doubt would stay however often it ran",
}

// NothingToConfirm says why a confirmation has no question.
func NothingToConfirm(c *inquiry.Confirm) string {
	reasons := leftOut(c)
	if reasons == nil {
		return "No such curve has regressed or is in doubt."
	}
	return strings.Join(reasons, " ")
}

// leftOut has a sentence for each reason why curves are not measured again.
func leftOut(c *inquiry.Confirm) []string {
	curves := slices.Clone(c.Unplanned)
	for _, unasked := range c.Unasked {
		curves = append(curves, inquiry.Unplanned{Curve: unasked.Curve, Problem: unaskedReasons[unasked.Why]})
	}
	var sentences []string
	for _, same := range matrix.GroupBy(curves, func(u inquiry.Unplanned) string { return u.Problem }) {
		names := lists.Map(same, func(u inquiry.Unplanned) string { return words.Clip(u.Curve, maxNamedCurve) })
		why := cmp.Or(same[0].Problem, "it is past the limit of one confirmation; "+commands.Trigger+" confirm takes it next")
		sentences = append(sentences, fmt.Sprintf("Not measured again: %s, as %s.", words.List(names, 3), why))
	}
	return sentences
}

var outcomeWords = map[results.Outcome]string{
	results.ConfirmationConfirmed:  "confirmed",
	results.ConfirmationWithdrawn:  "withdrawn as noise",
	results.ConfirmationBaseSlower: "the base was already slower",
	results.ConfirmationUnsettled:  "could not tell",
}

func confirmBlocks(p *sweep.Plan, c *inquiry.Confirm) []Block {
	table := Block{Noun: "curve", Columns: []Column{
		{Title: "Curve"}, {Title: "Outcome"}, {Title: "Head against base"}, {Title: "95% interval"}, {Title: "Rounds", Align: Right}, {Title: "Node"},
	}}
	runs := Block{Fold: "Points and runs", Noun: "curve"}
	for i, curve := range c.Curves {
		var change, bounds string
		if curve.RoundsUsed > 0 {
			change = SignedPercent(curve.Change) + " " + confirmedSubject(curve.Confirmation)
			bounds = interval(curve.Low, curve.High)
		}
		name := Code(words.Clip(curve.Curve, maxNamedCurve))
		table.Rows = append(table.Rows, []Text{
			name, outcomeText(curve, p.MayAddRound()), Plain(change), Plain(bounds), Plain(strconv.Itoa(curve.RoundsRun)), Plain(describeNodes(p.RunsAbout(i))),
		})
		runs.Items = append(runs.Items, Format("%s: %s", name, describeRounds(p.RunsAbout(i))))
	}
	return []Block{table, {Items: PlainItems(leftOut(c)), Noun: "note"}, runs}
}

func describeNodes(runs []*sweep.Run) string {
	return strings.Join(lists.Distinct(lists.Map(runs, func(r *sweep.Run) string { return cmp.Or(r.Probe.Node, "any") })), ", ")
}

var obstacleWords = map[results.Obstacle]string{
	results.HeadFails: ", as the head failed in every round while the base passed",
	results.OtherPool: ", as it ran in another pool than the loss was seen in, and the pull request may change that pool's launcher",
}

func describeOutcome(c results.Confirmation) string {
	return outcomeWords[c.Outcome] + obstacleWords[c.Obstacle]
}

func outcomeText(curve inquiry.Curve, goesOn bool) Text {
	switch {
	case curve.Outcome == results.ConfirmationConfirmed:
		return Strong(Plain(outcomeWords[curve.Outcome]))
	case curve.Outcome == results.ConfirmationBaseSlower:
		return Plain(outcomeWords[curve.Outcome] + ": " + describeBaseChange(curve.Confirmation))
	case curve.Outcome != results.ConfirmationOpen:
		return Plain(describeOutcome(curve.Confirmation))
	case curve.Stopped != "":
		return Plain("stopped, as " + stopReasons[curve.Stopped])
	case goesOn:
		return Plain("open")
	}
	return Plain("stopped")
}

// describeBaseChange names the node, which may be what is slow.
func describeBaseChange(c results.Confirmation) string {
	change := SignedPercent(c.BaseChange) + " against its baseline"
	if !c.SameNode || c.Node == "" {
		return change
	}
	return change + ", on " + c.Node
}

func confirmedSubject(c results.Confirmation) string {
	if c.Part == "" {
		return string(c.Metric)
	}
	return fmt.Sprintf("%s at %s", c.Metric, c.Part)
}

// describeRounds names the points of a question, and links its runs.
func describeRounds(runs []*sweep.Run) Text {
	var points []string
	var links Text
	for _, run := range runs {
		points = append(points, lists.Map(run.Tasks, func(t sweep.Task) string { return t.Label })...)
		side := "head"
		if run.Probe.OnBase {
			side = "base"
		}
		if run.URL != "" {
			links = links.Append(Plain(" ")).Append(Link(fmt.Sprint(side, " ", run.Round+1), run.URL))
		}
	}
	return Plain(words.List(lists.Distinct(points), 6) + ".").Append(links)
}

func confirmFinding(c *inquiry.Confirm, goesOn bool) Headline {
	byOutcome := map[results.Outcome][]inquiry.Curve{}
	for _, curve := range c.Curves {
		byOutcome[curve.Outcome] = append(byOutcome[curve.Outcome], curve)
	}
	open := len(byOutcome[results.ConfirmationOpen])
	if goesOn {
		return Headline{Busy, fmt.Sprintf("measuring %d of %s again", open, words.Count(len(c.Curves), "curve"))}
	}
	// It speaks only of the losses that it asked about. Whether nothing got slower is for their sweep to say.
	finding := Headline{Tone: Unjudged}
	var clauses []string
	if confirmed := byOutcome[results.ConfirmationConfirmed]; confirmed != nil {
		worst := slices.MaxFunc(confirmed, func(a, b inquiry.Curve) int { return cmp.Compare(math.Abs(a.Change), math.Abs(b.Change)) })
		clauses = append(clauses, fmt.Sprintf("confirmed for %s, with %s %s (%s)",
			words.Count(len(confirmed), "curve"), SignedPercent(worst.Change), worst.Metric, interval(worst.Low, worst.High)))
		finding.Tone = Slower
	}
	for _, outcome := range []results.Outcome{results.ConfirmationWithdrawn, results.ConfirmationBaseSlower} {
		if curves := byOutcome[outcome]; curves != nil {
			clauses = append(clauses, outcomeWords[outcome]+" for "+words.Count(len(curves), "curve"))
		}
	}
	untold := open + len(byOutcome[results.ConfirmationUnsettled])
	if untold > 0 {
		clauses = append(clauses, "could not tell for "+words.Count(untold, "curve"))
	}
	if untold > 0 && finding.Tone != Slower {
		finding.Tone = Unsure
	}
	finding.Text = strings.Join(clauses, "; ")
	return finding
}

// confirmationNote says what measuring a curve again has shown.
func confirmationNote(c results.Confirmation) string {
	if c.Outcome == results.ConfirmationOpen {
		return fmt.Sprintf("Sweep %d is measuring it again.", c.Sweep)
	}
	note := fmt.Sprintf("Sweep %d measured it again: %s.", c.Sweep, describeOutcome(c))
	if c.RoundsUsed == 0 {
		return note
	}
	note += fmt.Sprintf(" The head is at %s %s against the base (%s).", SignedPercent(c.Change), confirmedSubject(c), interval(c.Low, c.High))
	if c.Outcome == results.ConfirmationBaseSlower {
		note += " The base is at " + describeBaseChange(c) + "."
	}
	return note
}

// confirmationClause ends a verdict with what has been measured again. It is "" where nothing has.
func confirmationClause(c results.Comparison) string {
	var clause strings.Builder
	for _, outcome := range []results.Outcome{results.ConfirmationConfirmed, results.ConfirmationWithdrawn, results.ConfirmationBaseSlower} {
		curves := lists.Filter(c.Curves, func(curve results.Curve) bool {
			return curve.Confirmation != nil && curve.Confirmation.Outcome == outcome
		})
		if curves != nil {
			fmt.Fprintf(&clause, "; %s for %d", outcomeWords[outcome], len(curves))
		}
	}
	return clause.String()
}

// ConfirmCommand measures again the losses of a comparison that may be noise. It is "" where there are none, or that is under way.
func ConfirmCommand(c results.Comparison) string {
	mayBeNoise := func(d results.Doubt) bool {
		return d.Kind == results.FallenPoints || d.Kind == results.UnsteadyBaseline
	}
	losses := lists.Filter(c.Curves, func(curve results.Curve) bool {
		isUnderway := curve.Confirmation != nil && curve.Confirmation.Outcome == results.ConfirmationOpen
		return curve.Keys != nil && !isUnderway && (curve.Regressed() || slices.ContainsFunc(curve.Doubts, mayBeNoise))
	})
	switch {
	case losses == nil:
		return ""
	case slices.ContainsFunc(losses, func(curve results.Curve) bool { return curve.Confirmation == nil }):
		return commands.Trigger + " confirm"
	}
	return commands.Trigger + " confirm --force"
}
