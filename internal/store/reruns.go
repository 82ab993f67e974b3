package store

import (
	"context"
	"database/sql"

	"sweepbot/internal/lists"
	"sweepbot/internal/results"
)

// maxReruns bounds what is read of one curve.
const maxReruns = 400

// NonBaselines lists the newest results that pull requests, confirmations and bisects have of the curves of some measurements.
// Those of one task and fingerprint are reruns of each other. The rows are only their Essence.
func (s *Store) NonBaselines(ctx context.Context, r Repository, concerned []results.Measurement) ([]results.Measurement, error) {
	scan := func(rows *sql.Rows, m *results.Measurement) error {
		var stored Result
		err := stored.scan(rows, asJSON(&stored.Labels), &stored.TaskID)
		*m = stored.Measurement
		return err
	}
	var all []results.Measurement
	for _, curve := range lists.Distinct(lists.Map(concerned, func(m results.Measurement) string { return m.Identity().Curve })) {
		found, err := collect(ctx, s.db, scan, `
			SELECT `+resultColumns+`, essence_labels, essence_metrics, task_id FROM measurements
			WHERE repository = $1 AND curve = $2 AND standing IN ('proposed', 'probe') AND fingerprint <> ''
			ORDER BY measured_at DESC, source, position LIMIT $3`, r.ResultsKey(), curve, maxReruns)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// MarkComparisonsDue has a pull request's sweeps judged again, for a change that is no new baseline.
func (s *Store) MarkComparisonsDue(ctx context.Context, l *Lease) error {
	l.NewBaselines = true
	return updateLeased(ctx, s.db, l, `compared_generation = -1`)
}
