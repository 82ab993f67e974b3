package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/results"
)

// The functions that take a repository as text take its present or a former OWNER/NAME, or its ResultsKey.

// resultsKey is what a repository's results are stored under. That is its id once the server
// knows it, so that renaming it changes nothing. Results can be imported before that, under its name.
func resultsKey(ctx context.Context, q querier, repository string) (string, error) {
	name := strings.ToLower(repository)
	if !strings.Contains(name, "/") {
		return name, nil
	}
	id, err := repositoryID(ctx, q, name)
	if errors.Is(err, sql.ErrNoRows) {
		return name, nil
	}
	return Repository{ID: id}.ResultsKey(), err
}

// claimResults moves to a repository the results that were imported under its name. Where both have a source, its own stays.
func claimResults(ctx context.Context, q querier, name string, r Repository) error {
	name = strings.ToLower(name)
	err := exec(ctx, q, `DELETE FROM measurements WHERE repository = $1 AND source IN (SELECT source FROM measurements WHERE repository = $2)`, name, r.ResultsKey())
	if err != nil {
		return err
	}
	return exec(ctx, q, `UPDATE measurements SET repository = $2 WHERE repository = $1`, name, r.ResultsKey())
}

// claimRacingResults follows the commit of an import and that of a repository's new name.
// If those ran side by side, neither saw the other, and the later one sees both now.
func (s *Store) claimRacingResults(ctx context.Context, repository string) error {
	id, err := repositoryID(ctx, s.db, repository)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error { return claimResults(ctx, tx, repository, Repository{ID: id}) })
}

// SaveResults stores a batch that belongs to no sweep, in place of any from the same source.
// Where a sweep has read that source, as it may a pipeline that stores its own results, the sweep's stay.
func (s *Store) SaveResults(ctx context.Context, repository string, batch results.Batch, now time.Time) error {
	err := s.transact(ctx, func(tx *sql.Tx) error {
		key, err := resultsKey(ctx, tx, repository)
		if err != nil {
			return err
		}
		owned, err := one[int](ctx, tx, `SELECT count(sweep_id) FROM measurements WHERE repository = $1 AND source = $2`, key, batch.Source)
		if err != nil || owned > 0 {
			return err
		}
		if err := exec(ctx, tx, `DELETE FROM measurements WHERE repository = $1 AND source = $2`, key, batch.Source); err != nil {
			return err
		}
		return insertResults(ctx, tx, key, batch, resultOwner{}, now)
	})
	if err != nil {
		return err
	}
	return s.claimRacingResults(ctx, repository)
}

// resultOwner is the run of a sweep that a batch came from.
type resultOwner struct {
	sweep int64
	run   int
}

func insertResults(ctx context.Context, tx *sql.Tx, key string, batch results.Batch, owner resultOwner, now time.Time) error {
	if batch.Source == "" || !slices.Contains([]results.Standing{results.DefaultBranch, results.Proposed, results.StackedBase, results.Probe}, batch.Standing) {
		return fmt.Errorf("results need a source and a standing, and have %q and %q", batch.Source, batch.Standing)
	}
	first, err := one[int](ctx, tx, `SELECT coalesce(max(position) + 1, 0) FROM measurements WHERE repository = $1 AND source = $2`, key, batch.Source)
	if err != nil {
		return err
	}
	insert, err := tx.PrepareContext(ctx, `
		INSERT INTO measurements (repository, source, position, standing, curve, series, variant, config_key, node, fingerprint,
			commit_sha, commit_time, pull, url, measured_at, essence_labels, essence_metrics, labels, metrics, sweep_id, run_number, task_id, stored_at,
			own_code, shared_code)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for i, m := range batch.Measurements {
		id, essence := m.Identity(), m.Essence()
		_, err := insert.ExecContext(ctx, key, batch.Source, first+i, batch.Standing, id.Curve, id.Series, id.Variant, text{&m.Key}, text{&m.Node}, m.Fingerprint,
			batch.Commit, at(batch.CommitTime), batch.Pull, batch.URL, at(batch.MeasuredAt),
			asJSON(&essence.Labels), asJSON(&essence.Metrics), asJSON(&m.Labels), asJSON(&m.Metrics), orNull(&owner.sweep), owner.run, text{&m.TaskID}, at(now),
			m.Code.Own, m.Code.Shared)
		if err != nil {
			return err
		}
	}
	return nil
}

// MeasuredAt is when a source's results were measured, and the zero time if it has none.
func (s *Store) MeasuredAt(ctx context.Context, repository, source string) (measured time.Time, err error) {
	key, err := resultsKey(ctx, s.db, repository)
	if err != nil {
		return measured, err
	}
	err = s.db.QueryRowContext(ctx, `SELECT max(measured_at) FROM measurements WHERE repository = $1 AND source = $2`,
		key, source).Scan(millis{&measured})
	return measured, err
}

// Promote makes a merged pull request's measurements with one of these
// fingerprints baselines at its merge commit. A repeat is harmless.
func (s *Store) Promote(ctx context.Context, r Repository, pull int, fingerprints []string, commit string, commitTime, now time.Time) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, fingerprint := range fingerprints {
			_, err := tx.ExecContext(ctx, `
				UPDATE measurements SET standing = 'default-branch', commit_sha = $4, commit_time = $5, stored_at = $6
				WHERE repository = $1 AND pull = $2 AND fingerprint = $3 AND fingerprint <> '' AND standing = 'proposed'`,
				r.ResultsKey(), pull, fingerprint, commit, at(commitTime), at(now))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Result is a measurement as it is stored.
type Result struct {
	Source   string           `json:"source"`
	Standing results.Standing `json:"standing"`
	results.Measurement
}

// resultColumns come before a choice of labels and metrics.
const resultColumns = `source, standing, config_key, node, fingerprint, own_code, shared_code, commit_sha, commit_time, pull, url, measured_at`

func (r *Result) scan(rows *sql.Rows, labels any, more ...any) error {
	fields := []any{
		&r.Source, &r.Standing, &r.Key, &r.Node, &r.Fingerprint, &r.Code.Own, &r.Code.Shared,
		&r.Commit, millis{&r.CommitTime}, &r.Pull, &r.URL, millis{&r.MeasuredAt}, labels, asJSON(&r.Metrics),
	}
	err := rows.Scan(append(fields, more...)...)
	r.CommitTime = r.CommitTime.UTC()
	r.MeasuredAt = r.MeasuredAt.UTC()
	return err
}

func scanResult(rows *sql.Rows, r *Result) error { return r.scan(rows, asJSON(&r.Labels)) }

// EachResult visits all of a repository's results, whole, by source and oldest
// commit first. It holds one source in memory at a time.
func (s *Store) EachResult(ctx context.Context, repository string, visit func(Result) error) error {
	key, err := resultsKey(ctx, s.db, repository)
	if err != nil {
		return err
	}
	sources, err := collect(ctx, s.db, scanValue[string], `
		SELECT source FROM measurements WHERE repository = $1 GROUP BY source ORDER BY max(commit_time), max(measured_at), source`, key)
	if err != nil {
		return err
	}
	for _, source := range sources {
		batch, err := collect(ctx, s.db, scanResult, `
			SELECT `+resultColumns+`, labels, metrics FROM measurements WHERE repository = $1 AND source = $2 ORDER BY position`, key, source)
		if err != nil {
			return err
		}
		for _, result := range batch {
			if err := visit(result); err != nil {
				return err
			}
		}
	}
	return nil
}

// RepositoriesWithResults names, in sorted order, those that have any.
func (s *Store) RepositoriesWithResults(ctx context.Context) ([]string, error) {
	return collect(ctx, s.db, scanValue[string], `
		SELECT coalesce((SELECT owner || '/' || name FROM repositories WHERE '#' || id = m.repository), m.repository)
		FROM (SELECT DISTINCT repository FROM measurements) m ORDER BY 1`)
}

// HasResults reports whether a repository has any.
func (s *Store) HasResults(ctx context.Context, repository string) (bool, error) {
	key, err := resultsKey(ctx, s.db, repository)
	if err != nil {
		return false, err
	}
	return one[bool](ctx, s.db, `SELECT EXISTS (SELECT 1 FROM measurements WHERE repository = $1)`, key)
}
