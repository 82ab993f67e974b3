package reconcile

import (
	"context"
	"errors"

	"sweepbot/internal/report"
)

// handleApprove queues a held sweep.
func (p *pullPass) handleApprove(ctx context.Context, c call) (outcome, error) {
	meant, err := p.meantSweeps(c)
	if err != nil {
		return note(err.Error())
	}
	// An approved sweep's tasks count as running.
	if err := errors.Join(p.rereadEnded(ctx, c), p.checkAgain(ctx)); err != nil {
		return outcome{}, err
	}
	if err := meant[0].Approve(c.Actor, p.pull.Head, c.ReceivedAt); err != nil {
		return refuse(err)
	}
	return outcome{answer: report.Approved(meant[0], p.site()), changed: meant, starts: true}, nil
}
