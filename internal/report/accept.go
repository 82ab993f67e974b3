package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/commands"
	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/regression"
	"sweepbot/internal/results"
	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

const acceptCommand = commands.Trigger + " accept REASON"

func (e Evidence) accepted() []regression.Curve {
	return lists.Filter(e.Curves, func(c regression.Curve) bool { return e.Acceptances.Covering(c) != nil })
}

// unaccepted is the comparison without what has been accepted. It tells what fails the check, never what is clear.
func (e Evidence) unaccepted() results.Comparison {
	open := results.Comparison{Curves: slices.Clone(e.Comparison.Curves), LostParts: slices.Clone(e.Comparison.LostParts)}
	for _, accepted := range e.accepted() {
		if accepted.FromBaselines {
			open.LostParts = slices.DeleteFunc(open.LostParts, func(p results.LostPart) bool { return p.Curve == accepted.Title })
		} else {
			open.Curves = slices.DeleteFunc(open.Curves, func(c results.Curve) bool { return c.Name == accepted.Title })
		}
	}
	return open
}

// acceptedLead starts the check's title. It is "" where nothing is accepted, or results are lacking.
func (e Evidence) acceptedLead() string {
	accepted := e.accepted()
	_, running, missing := e.Totals()
	if accepted == nil || running+missing > 0 {
		return ""
	}
	who := words.List(lists.Distinct(lists.Map(accepted, func(c regression.Curve) string { return e.Acceptances.Covering(c).By })), 2)
	if len(accepted) < len(lists.Filter(e.Curves, regression.Curve.HasLoss)) {
		return "Accepted only in part, by " + who + ": "
	}
	return "Accepted by " + who + ": "
}

// writeAcceptances says who has accepted what and why and, where a loss fails the check, how to accept it.
func (e Evidence) writeAcceptances(p *page, fails bool) {
	isOpen := func(c regression.Curve) bool { return c.HasLoss() && e.Acceptances.Covering(c) == nil }
	if fails && slices.ContainsFunc(e.Curves, isOpen) {
		p.paragraph("If the loss is intended, %s puts that on record.", code(acceptCommand))
	}
	if lapsed := lists.Filter(e.Curves, e.Acceptances.Lapsed); lapsed != nil {
		names := lists.Map(lapsed, func(c regression.Curve) string { return c.Title })
		p.paragraph("The acceptance of %s no longer holds: the points or their code have changed, or the loss is clearly larger.", codes(names, 5))
	}
	for _, curves := range matrix.GroupBy(e.accepted(), func(c regression.Curve) regression.Consent { return *e.Acceptances.Covering(c) }) {
		consent := e.Acceptances.Covering(curves[0])
		p.lines(acceptedBy(*consent), lists.Map(curves, lossLine), p.room()/8, "curve")
	}
}

func acceptedBy(consent regression.Consent) string {
	return fmt.Sprintf("Accepted by **%s**: %s\n", text(consent.By), text(consent.Reason))
}

func lossLine(c regression.Curve) string {
	const maxNamed = 3
	losses := c.Losses()
	slices.SortStableFunc(losses, func(a, b results.CallOut) int { return cmp.Compare(len(a.Part()), len(b.Part())) })
	clauses := lists.Map(losses, func(f results.CallOut) string { return view.Subject(f) + " " + view.SignedPercent(f.Change) })
	if len(clauses) > maxNamed {
		clauses = append(clauses[:maxNamed], words.Count(len(clauses)-maxNamed, "more finding"))
	}
	for _, lost := range c.Lost {
		clauses = append(clauses, view.DescribeDoubt(results.Curve{}, lost))
	}
	return "- " + code(words.Clip(c.Title, maxCurveName)) + ": " + text(strings.Join(clauses, "; "))
}

// Accepted is the reply to an acceptance on an open pull request. Unseen are the curves whose results came after it was written.
func Accepted(a regression.Acceptance, unseen []regression.Curve) string {
	var p page
	if a.Curves != nil {
		p.lines(acceptedBy(a.Consent), lists.Map(a.Curves, lossLine), p.room()/2, "curve")
		p.paragraph("That holds while these points run the same code, and their loss is not clearly larger. It is not reported again after the merge.")
	}
	heading := "**Not accepted**, since results or baselines of these came after that was written. Ask again if you mean them:\n"
	p.lines(heading, lists.Map(unseen, lossLine), p.room()/2, "curve")
	return p.String()
}

// AcceptedSteps is the reply to an acceptance on a merged pull request.
func AcceptedSteps(consent regression.Consent, steps []regression.Step) string {
	var p page
	p.lines(acceptedBy(consent), lists.Map(steps, func(s regression.Step) string { return "- " + stepSummary(s) }), p.room(), "step")
	return p.String()
}
