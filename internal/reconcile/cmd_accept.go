package reconcile

import (
	"context"
	"slices"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/regression"
	"sweepbot/internal/report"
	"sweepbot/internal/results"
)

// handleAccept puts the present regressions on record as intended.
func (p *pullPass) handleAccept(ctx context.Context, c call) (outcome, error) {
	consent := regression.Consent{Pull: p.pull.Number, By: c.Actor, Reason: c.Reason, At: c.ReceivedAt}
	switch {
	case p.pull.Open:
		return p.acceptLosses(ctx, c, consent)
	case p.pull.Merged():
		return p.acceptSteps(ctx, c, consent)
	}
	return note("this pull request was closed without a merge, so there is no regression to accept")
}

// writtenBy is the latest time at which a command can have been written. GitHub tells it in whole seconds.
func writtenBy(c call) time.Time { return earliest(c.ReceivedAt, c.AskedAt.Add(time.Second)) }

func (p *pullPass) acceptLosses(ctx context.Context, c call, consent regression.Consent) (outcome, error) {
	target, err := p.target(ctx)
	if err != nil {
		return outcome{}, err
	}
	if p.mergeLags(target) && p.mergeIsComing(target) && p.age(c.Request) < catchUpTime {
		return outcome{}, errCatchingUp
	}
	losses, err := p.presentLosses(ctx, target)
	if err != nil {
		return outcome{}, err
	}
	if losses == nil {
		return note("there is no regression to accept")
	}
	earlier, err := p.Store.Acceptances(ctx, p.lease.Repository.ID, p.pull.Number)
	if err != nil {
		return outcome{}, err
	}
	// This request may have been cut short after its acceptance was stored.
	earlier = slices.DeleteFunc(earlier, func(a regression.Acceptance) bool { return a.Source == c.Source })
	losses = lists.Filter(losses, func(loss regression.Curve) bool { return earlier.Covering(loss) == nil })
	if losses == nil {
		return note("every present regression has been accepted already")
	}
	fresh, err := p.Store.CurvesStoredAfter(ctx, p.lease, writtenBy(c))
	if err != nil {
		return outcome{}, err
	}
	isUnseen := func(loss regression.Curve) bool { return results.BearingOn(loss.Basis, fresh) != nil }
	acceptance := regression.Acceptance{Consent: consent, Source: c.Source}
	acceptance.Curves = lists.Filter(losses, func(loss regression.Curve) bool { return !isUnseen(loss) })
	reply := report.Accepted(acceptance, lists.Filter(losses, isUnseen))
	if acceptance.Curves == nil {
		return answer(reply)
	}
	if err := p.markChecksDue(ctx); err != nil {
		return outcome{}, err
	}
	return outcome{answer: reply}, p.Store.SaveAcceptance(ctx, p.lease, acceptance)
}

func (p *pullPass) acceptSteps(ctx context.Context, c call, consent regression.Consent) (outcome, error) {
	told, err := p.Store.StepsToldBy(ctx, p.lease, writtenBy(c))
	if err != nil {
		return outcome{}, err
	}
	if told == nil {
		return note("no step of the default branch had been told here when that was written, so there is no regression to accept")
	}
	// One with this request's own time was stored by a pass that was cut short.
	open := lists.Filter(told, func(s regression.Step) bool { return s.Accepted == nil || s.Accepted.At.Equal(consent.At) })
	if open == nil {
		return note("every step that was told here has been accepted already")
	}
	return outcome{answer: report.AcceptedSteps(consent, open)}, p.Store.AcceptSteps(ctx, p.lease, open, consent)
}
