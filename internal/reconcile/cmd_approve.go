package reconcile

import (
	"context"
	"errors"

	"sweepbot/internal/report"
	"sweepbot/internal/sweep"
)

// handleApprove queues a held sweep.
func (p *pullPass) handleApprove(ctx context.Context, c call) (outcome, error) {
	s, err := p.numberedSweep(c)
	if err != nil {
		return note(err.Error())
	}
	// An approved sweep's tasks count as running.
	if err := errors.Join(p.rereadEnded(ctx, c), p.markChecksDue(ctx)); err != nil {
		return outcome{}, err
	}
	if err := s.Approve(c.Actor, p.pull.Head, c.ReceivedAt); err != nil {
		return refuse(err)
	}
	return outcome{answer: report.Approved(s, p.site()), changed: []*sweep.Sweep{s}, mayStartRuns: true}, nil
}
