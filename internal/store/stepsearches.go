package store

import (
	"context"
	"database/sql"
	"time"

	"sweepbot/internal/results"
)

// StepSearch is a history with new results, which has yet to be searched for steps.
type StepSearch struct {
	// Key is "" for the results of a curve that name none.
	Key string
	// Failures counts the searches in a row that ended in an error. The next is not due before RetryAt.
	Failures int
	RetryAt  time.Time

	curve      string
	generation int64
}

// requestStepSearches queues the histories that have results of a commit, and makes the repository due.
func (s *Store) requestStepSearches(ctx context.Context, r Repository, commitTime, now time.Time) error {
	err := exec(ctx, s.db, `
		INSERT INTO step_searches (repo_id, config_key, curve)
		SELECT DISTINCT CAST($1 AS BIGINT), config_key, CASE config_key WHEN '' THEN curve ELSE '' END FROM measurements
		WHERE repository = $2 AND `+ofDefaultBranch+` AND commit_time = $3 ORDER BY 2, 3
		ON CONFLICT (repo_id, config_key, curve) DO UPDATE SET generation = step_searches.generation + 1`, r.ID, r.ResultsKey(), at(commitTime))
	if err != nil {
		return err
	}
	// A repository with no subject yet gets one with its first sync.
	subjects, err := collect(ctx, s.db, scanValue[int64], `
		SELECT j.id FROM subjects j JOIN repositories r ON r.id = j.repo_id WHERE r.id = $1 AND j.name = $2 AND NOT r.removed`,
		r.ID, Subject{Kind: RepositorySubject}.String())
	if err != nil {
		return err
	}
	return s.wake(ctx, subjects, anyNews, now)
}

// StepSearches lists the first few that the leased repository owes, the soonest due first.
func (s *Store) StepSearches(ctx context.Context, l *Lease, limit int) ([]StepSearch, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, q *StepSearch) error {
		return rows.Scan(&q.Key, &q.curve, &q.generation, &q.Failures, millis{&q.RetryAt})
	}, `SELECT config_key, curve, generation, failures, retry_at FROM step_searches WHERE repo_id = $1 ORDER BY retry_at, config_key, curve LIMIT $2`,
		l.Repository.ID, limit)
}

// KeylessPoints has the labels of one result for each point that a search with no key is about.
func (s *Store) KeylessPoints(ctx context.Context, l *Lease, q StepSearch) ([]results.Measurement, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, m *results.Measurement) error { return rows.Scan(asJSON(&m.Labels)) }, `
		SELECT min(essence_labels) FROM measurements WHERE repository = $1 AND curve = $2 AND config_key = '' AND `+ofDefaultBranch+`
		GROUP BY variant ORDER BY max(commit_time) DESC LIMIT $3`, l.Repository.ResultsKey(), q.curve, maxKeySeries)
}

// CloseStepSearch takes a search off the queue, unless more results have come since it was listed.
func (s *Store) CloseStepSearch(ctx context.Context, l *Lease, q StepSearch) error {
	return s.underLease(ctx, l, func(tx *sql.Tx) error {
		return exec(ctx, tx, `DELETE FROM step_searches WHERE repo_id = $1 AND config_key = $2 AND curve = $3 AND generation = $4`,
			l.Repository.ID, q.Key, q.curve, q.generation)
	})
}

// PostponeStepSearch counts a failure, and has the search tried again from a time on.
func (s *Store) PostponeStepSearch(ctx context.Context, l *Lease, q StepSearch, until time.Time) error {
	return exec(ctx, s.db, `UPDATE step_searches SET failures = failures + 1, retry_at = $4 WHERE repo_id = $1 AND config_key = $2 AND curve = $3`,
		l.Repository.ID, q.Key, q.curve, at(until))
}
