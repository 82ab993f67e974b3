package reconcile

import (
	"context"

	"sweepbot/internal/report"
)

// handleHelp shows what works in this repository.
func (p *pullPass) handleHelp(ctx context.Context, _ call) (outcome, error) {
	target, err := p.target(ctx)
	if err != nil {
		return outcome{}, err
	}
	target.History = nil // Examples need no fingerprints, which are slow to take.
	return answer(report.Help(target, p.backends.Help()))
}
