package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

// Bounds on what is read for one key.
const (
	maxKeyRows   = 2000
	maxKeySeries = 200
	// A key's page shows 60 commits, and a merge stores its pull request's rows again.
	maxSeriesRuns = 130
)

// keyNames defines the table names: the key $3 of the repository $1, and its former ones.
const keyNames = `WITH RECURSIVE names (name) AS (
	SELECT CAST($3 AS TEXT) UNION SELECT former_key FROM former_keys JOIN names ON config_key = name WHERE repository = $1) `

// KeyHistory is the recent baseline measurements of a key, oldest commit first, with those of the
// same points that have no key or a former one. Any run of the key tells which those are, as do any points given in more.
// A time other than zero hides what was stored after it.
// The rows have all their labels, and the metrics of their Essence.
func (s *Store) KeyHistory(ctx context.Context, repository, key string, storedBy time.Time, more ...results.Measurement) ([]results.Measurement, error) {
	owner, err := resultsKey(ctx, s.db, repository)
	if err != nil {
		return nil, err
	}
	known, err := collect(ctx, s.db, essenceScanner(), selectEssence+`
		repository = $1 AND config_key = $2 AND config_key <> '' AND stored_at <= $4 ORDER BY commit_time DESC LIMIT $3`, owner, key, maxKeyRows, upTo(storedBy))
	if err != nil {
		return nil, err
	}
	ofKey := slices.Concat(lists.Map(known, func(r essence) results.Measurement { return r.Measurement }), more)
	var history []results.Measurement
	series := matrix.GroupBy(ofKey, func(m results.Measurement) string { return m.Identity().Series })
	for _, points := range series[:min(len(series), maxKeySeries)] {
		found, err := collect(ctx, s.db, scanResult, keyNames+`
			SELECT `+resultColumns+`, labels, essence_metrics FROM measurements
			WHERE repository = $1 AND series = $2 AND `+ofDefaultBranch+` AND (config_key = '' OR config_key IN (SELECT name FROM names)) AND stored_at <= $5
			ORDER BY commit_time DESC, measured_at DESC LIMIT $4`, owner, points[0].Identity().Series, key, maxSeriesRuns, upTo(storedBy))
		if err != nil {
			return nil, err
		}
		for _, r := range found {
			isOwn := r.Key == key
			if r.Key != "" {
				r.Key = key
			}
			if isOwn || slices.ContainsFunc(points, func(point results.Measurement) bool { return point.CouldBe(r.Measurement) }) {
				history = append(history, r.Measurement)
			}
		}
	}
	slices.SortStableFunc(history, func(a, b results.Measurement) int {
		return cmp.Or(a.CommitTime.Compare(b.CommitTime), a.MeasuredAt.Compare(b.MeasuredAt))
	})
	return history, nil
}

// addFormerKeys records the renamings that a comparison has found.
func addFormerKeys(ctx context.Context, q querier, l *Lease, c results.Comparison) error {
	for _, curve := range c.Curves {
		for _, d := range curve.Replaces {
			if d.What != results.KeyDifference {
				continue
			}
			err := exec(ctx, q, `INSERT INTO former_keys (repository, config_key, former_key, pull) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
				l.Repository.ResultsKey(), text{&d.To}, text{&d.From}, l.Pull)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// ForgetFormerKeys takes back the renamings that a pull request has shown.
func (s *Store) ForgetFormerKeys(ctx context.Context, l *Lease) error {
	return exec(ctx, s.db, `DELETE FROM former_keys WHERE repository = $1 AND pull = $2`, l.Repository.ResultsKey(), l.Pull)
}

// applyNewKeys gives a history's former keys the names that it has for them too.
// Results with no key have no base commit to tell them that two keys are one.
func (s *Store) applyNewKeys(ctx context.Context, owner string, history []results.Measurement) error {
	type renaming struct{ from, to string }
	renamings, err := collect(ctx, s.db, func(rows *sql.Rows, r *renaming) error { return rows.Scan(&r.from, &r.to) },
		`SELECT DISTINCT former_key, config_key FROM former_keys WHERE repository = $1 ORDER BY 1, 2`, owner)
	for _, r := range renamings {
		if !slices.ContainsFunc(history, func(m results.Measurement) bool { return m.Key == r.to }) {
			continue
		}
		for i := range history {
			if history[i].Key == r.from {
				history[i].Key = r.to
			}
		}
	}
	return err
}
