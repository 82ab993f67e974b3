package reconcile

import (
	"context"
	"errors"
	"slices"

	"sweepbot/internal/report"
	"sweepbot/internal/sweep"
)

// handleCancel stops one sweep, or all that have not ended.
func (p *pullPass) handleCancel(ctx context.Context, c call) (outcome, error) {
	meant, err := p.addressedSweeps(c)
	if err != nil {
		return note(err.Error())
	}
	if err := p.rereadEnded(ctx, c); err != nil {
		return outcome{}, err
	}
	// One from after a restored backup is applied again, but not to what may have been retried since.
	if c.Answered {
		meant = slices.DeleteFunc(meant, (*sweep.Sweep).RerunElsewhere)
	}
	cancellation := sweep.Cancellation{By: c.Actor, Groups: c.GPUs, RequestedAt: c.AskedAt, Now: p.Now()}
	why := errors.New("no sweep is running or waiting, so there is nothing to cancel")
	var cancelled []*sweep.Sweep
	var groups, warnings []string
	for _, s := range meant {
		stopped, err := s.CancelBy(cancellation, p.backends[s.Backend])
		if err != nil && (c.Number != 0 || s.Active()) {
			why = err
		}
		if err != nil {
			continue
		}
		details, _ := p.backends.describe(&s.Plan) // The cancellation stands without its warning.
		cancelled = append(cancelled, s)
		groups = append(groups, stopped...)
		warnings = append(warnings, details.CancelWarning)
	}
	if cancelled == nil {
		return note(why.Error())
	}
	slices.Sort(groups)
	slices.Sort(warnings)
	return outcome{answer: report.Cancelled(cancelled, slices.Compact(groups), slices.Compact(warnings), p.site()), changed: cancelled}, nil
}
