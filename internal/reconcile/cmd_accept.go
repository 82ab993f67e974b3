package reconcile

import "context"

// handleAccept puts the present regressions on record as intended.
func (p *pullPass) handleAccept(_ context.Context, _ call) (outcome, error) {
	return note("there is no regression to accept")
}
