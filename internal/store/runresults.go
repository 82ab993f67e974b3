package store

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"

	"sweepbot/internal/results"
)

// SaveRunResults stores what a sweep's run has measured. A task keeps the source's earlier rows if the batch lacks it,
// since a re-run's artifacts may be gone. It also keeps them if the batch only repeats them, so that reading a run
// again changes neither when they were measured nor that they were promoted.
func (s *Store) SaveRunResults(ctx context.Context, l *Lease, sweepID int64, runNumber int, batch results.Batch, now time.Time) error {
	key := l.Repository.ResultsKey()
	return s.underLease(ctx, l, func(tx *sql.Tx) error {
		stored, err := collect(ctx, tx, func(rows *sql.Rows, m *results.Measurement) error {
			return rows.Scan(&m.TaskID, &m.Node, &m.Fingerprint, asJSON(&m.Metrics))
		}, `SELECT task_id, node, fingerprint, metrics FROM measurements WHERE repository = $1 AND source = $2 ORDER BY position`, key, batch.Source)
		if err != nil {
			return err
		}
		fresh := byTask(batch.Measurements)
		kept := map[string]bool{}
		for task, rows := range byTask(stored) {
			if task != "" && fresh[task] == nil || slices.EqualFunc(rows, fresh[task], isRepeat) {
				kept[task] = true
				continue
			}
			if err := exec(ctx, tx, `DELETE FROM measurements WHERE repository = $1 AND source = $2 AND task_id = $3`, key, batch.Source, task); err != nil {
				return err
			}
		}
		batch.Measurements = slices.DeleteFunc(slices.Clone(batch.Measurements), func(m results.Measurement) bool { return kept[m.TaskID] })
		return insertResults(ctx, tx, key, batch, resultOwner{sweepID, runNumber}, now)
	})
}

func byTask(measurements []results.Measurement) map[string][]results.Measurement {
	groups := map[string][]results.Measurement{}
	for _, m := range measurements {
		groups[m.TaskID] = append(groups[m.TaskID], m)
	}
	return groups
}

// isRepeat reports whether a fresh measurement adds nothing to a stored one.
func isRepeat(stored, fresh results.Measurement) bool {
	return maps.Equal(stored.Metrics, fresh.Metrics) && stored.Node == fresh.Node && (fresh.Fingerprint == "" || fresh.Fingerprint == stored.Fingerprint)
}

// TaskResults lists the results of a sweep's tasks, each from the last run of each round that measured it. The rows are only their Essence.
func (s *Store) TaskResults(ctx context.Context, sweepID int64) ([]results.Measurement, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, m *results.Measurement) error {
		return rows.Scan(&m.TaskID, &m.Round, &m.URL, &m.Key, &m.Node, &m.Fingerprint, &m.Code.Own, &m.Code.Shared, asJSON(&m.Labels), asJSON(&m.Metrics))
	}, `
		WITH rounds AS (SELECT DISTINCT number, round FROM runs WHERE sweep_id = $1)
		SELECT task_id, round, url, config_key, node, fingerprint, own_code, shared_code, essence_labels, essence_metrics
		FROM (
			SELECT m.*, coalesce(r.round, 0) AS round, max(run_number) OVER (PARTITION BY task_id, coalesce(r.round, 0)) AS last_run
			FROM measurements m LEFT JOIN rounds r ON r.number = m.run_number WHERE sweep_id = $1 AND task_id <> '') m
		WHERE run_number = last_run ORDER BY run_number, source, position`, sweepID)
}

// RunResults has what each run of a sweep has measured, by its number. The rows are only their Essence.
func (s *Store) RunResults(ctx context.Context, sweepID int64) (map[int][]results.Measurement, error) {
	type ofRun struct {
		Result
		run int
	}
	found, err := collect(ctx, s.db, func(rows *sql.Rows, r *ofRun) error { return r.scan(rows, asJSON(&r.Labels), &r.TaskID, &r.run) }, `
		SELECT `+resultColumns+`, essence_labels, essence_metrics, task_id, run_number FROM measurements
		WHERE sweep_id = $1 AND task_id <> '' ORDER BY run_number, source, position`, sweepID)
	byRun := map[int][]results.Measurement{}
	for _, r := range found {
		byRun[r.run] = append(byRun[r.run], r.Measurement)
	}
	return byRun, err
}
