package reconcile

import (
	"context"

	"sweepbot/internal/report"
	"sweepbot/internal/view"
)

// handleStatus lists the pull request's sweeps.
func (p *pullPass) handleStatus(ctx context.Context, c call) (outcome, error) {
	if err := p.rereadEnded(ctx, c); err != nil {
		return outcome{}, err
	}
	var summaries []view.Sweep
	for _, s := range p.sweeps {
		summary, err := p.view(ctx, s)
		if err != nil {
			return outcome{}, err
		}
		summaries = append(summaries, summary)
	}
	return answer(report.Status(summaries, p.pull.Head, p.site()))
}
