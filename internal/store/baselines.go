package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"

	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

// Bounds on what is read for one curve or key.
const (
	maxCurvePoints = 2000
	maxKeySeries   = 200
	// A key's page shows 60 commits, and a merge stores its pull request's rows again.
	maxSeriesRuns = 130
)

// Baselines is the recent history that results.Compare needs to judge current: of
// commits no later than before, unless that is zero, and with the stacked bases of a pull request.
// The rows are only their Essence, and share their labels.
func (s *Store) Baselines(ctx context.Context, repository string, current []results.Measurement, before time.Time, pull int) ([]results.Measurement, error) {
	owner, err := resultsKey(ctx, s.db, repository)
	if err != nil {
		return nil, err
	}
	scan := essenceScanner()
	newest := func(column, digest string) ([]results.Measurement, error) {
		return collect(ctx, s.db, scan, `
			SELECT `+resultColumns+`, essence_labels, essence_metrics FROM measurements
			WHERE repository = $1 AND `+column+` = $2 AND standing <> 'proposed' AND commit_time <= $3 AND (standing = 'default-branch' OR pull = $4)
			ORDER BY commit_time DESC, measured_at DESC LIMIT $5`, owner, digest, upTo(before), pull, results.HistoryDepth)
	}

	identities := make([]results.Identity, len(current))
	for i, m := range current {
		identities[i] = m.Identity()
	}
	var history []results.Measurement
	for _, points := range matrix.GroupBy(identities, func(id results.Identity) string { return id.Series }) {
		found, err := seriesHistory(points, newest)
		if err != nil {
			return nil, err
		}
		history = append(history, found...)
	}
	return history, nil
}

// upTo is a time as an upper bound. The zero time bounds nothing.
func upTo(t time.Time) int64 {
	if t.IsZero() {
		return math.MaxInt64
	}
	return t.UnixMilli()
}

// seriesHistory reads the newest of a series. Where that is a full page of
// several variants, a busy one may have crowded out another, so those wanted are read by themselves.
func seriesHistory(wanted []results.Identity, newest func(column, digest string) ([]results.Measurement, error)) ([]results.Measurement, error) {
	found, err := newest("series", wanted[0].Series)
	if err != nil || len(found) < results.HistoryDepth {
		return found, err
	}
	variants := map[string][]results.Measurement{}
	for _, m := range found {
		variant := m.Identity().Variant
		variants[variant] = append(variants[variant], m)
	}
	for _, id := range wanted {
		if len(variants[id.Variant]) < results.HistoryDepth {
			variants[id.Variant], err = newest("variant", id.Variant)
			if err != nil {
				return nil, err
			}
		}
	}
	return slices.Concat(slices.Collect(maps.Values(variants))...), nil
}

// essenceScanner decodes each distinct set of labels once.
func essenceScanner() func(*sql.Rows, *results.Measurement) error {
	decoded := map[string]map[string]string{}
	return func(rows *sql.Rows, m *results.Measurement) error {
		var r Result
		var labels string
		if err := r.scan(rows, &labels); err != nil {
			return err
		}
		r.Labels = decoded[labels]
		if r.Labels == nil {
			if err := json.Unmarshal([]byte(labels), &r.Labels); err != nil {
				return err
			}
			decoded[labels] = r.Labels
		}
		*m = r.Measurement
		return nil
	}
}

// NewestBaselines is what the default branch measured of each of these
// measurements' curves, at the newest commit that measured it.
func (s *Store) NewestBaselines(ctx context.Context, repository string, current []results.Measurement) ([]results.Measurement, error) {
	owner, err := resultsKey(ctx, s.db, repository)
	if err != nil {
		return nil, err
	}
	const ofCurve = `FROM measurements WHERE repository = $1 AND curve = $2 AND standing = 'default-branch'`
	var all []results.Measurement
	scan := essenceScanner()
	for _, curve := range matrix.GroupBy(current, func(m results.Measurement) string { return m.Identity().Curve }) {
		found, err := collect(ctx, s.db, scan, `
			SELECT `+resultColumns+`, essence_labels, essence_metrics `+ofCurve+` AND commit_time = (SELECT max(commit_time) `+ofCurve+`) LIMIT $3`,
			owner, curve[0].Identity().Curve, maxCurvePoints)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// KeyHistory is the recent baseline measurements of a key, oldest commit first,
// with keyless ones of the same points. Any run of the key tells which those are.
// A time other than zero hides what was stored after it.
// The rows have all their labels, and the metrics of their Essence.
func (s *Store) KeyHistory(ctx context.Context, repository, key string, storedBy time.Time) ([]results.Measurement, error) {
	owner, err := resultsKey(ctx, s.db, repository)
	if err != nil {
		return nil, err
	}
	known, err := collect(ctx, s.db, essenceScanner(), `
		SELECT `+resultColumns+`, essence_labels, essence_metrics FROM measurements
		WHERE repository = $1 AND config_key = $2 AND config_key <> '' AND stored_at <= $4 ORDER BY commit_time DESC LIMIT $3`, owner, key, maxCurvePoints, upTo(storedBy))
	if err != nil {
		return nil, err
	}
	// The condition on standing is given twice: a partial index is used only where its own is repeated.
	var history []results.Measurement
	series := matrix.GroupBy(known, func(m results.Measurement) string { return m.Identity().Series })
	for _, points := range series[:min(len(series), maxKeySeries)] {
		found, err := collect(ctx, s.db, scanResult, `
			SELECT `+resultColumns+`, labels, essence_metrics FROM measurements
			WHERE repository = $1 AND series = $2 AND standing <> 'proposed' AND standing = 'default-branch' AND config_key IN ($3, '') AND stored_at <= $5
			ORDER BY commit_time DESC, measured_at DESC LIMIT $4`, owner, points[0].Identity().Series, key, maxSeriesRuns, upTo(storedBy))
		if err != nil {
			return nil, err
		}
		for _, r := range found {
			if r.Key == key || slices.ContainsFunc(points, r.CouldBe) {
				history = append(history, r.Measurement)
			}
		}
	}
	slices.SortStableFunc(history, func(a, b results.Measurement) int {
		return cmp.Or(a.CommitTime.Compare(b.CommitTime), a.MeasuredAt.Compare(b.MeasuredAt))
	})
	return history, nil
}

// AnnounceBaselines makes due the pull requests that may have been judged without the
// default branch's results of a commit: those that have measured its curves since.
func (s *Store) AnnounceBaselines(ctx context.Context, r Repository, commitTime, now time.Time) error {
	subjects, err := collect(ctx, s.db, scanValue[int64], `
		SELECT id FROM subjects WHERE repo_id = $1 AND kind = $2 AND pull IN (
			SELECT pull FROM measurements m WHERE repository = $3 AND standing = 'proposed' AND measured_at >= $4 AND EXISTS (
				SELECT 1 FROM measurements WHERE repository = $3 AND standing = 'default-branch' AND curve = m.curve AND commit_time = $4))`,
		r.ID, PullSubject, r.ResultsKey(), at(commitTime))
	if err != nil {
		return err
	}
	return s.wake(ctx, subjects, newBaselines, now)
}

// Coverage says what has a baseline.
type Coverage struct {
	// Keys is sorted. It lacks a key that has never run, since imported rows name none.
	Keys []string
	// Series is the number of results.Identity's series, which is about that of points.
	Series int
	// Newest is the time of the newest commit.
	Newest time.Time
}

// BaselineCoverage says what has a baseline in a repository.
func (s *Store) BaselineCoverage(ctx context.Context, repository string) (Coverage, error) {
	const baselines = `FROM measurements WHERE repository = $1 AND standing = 'default-branch'`
	owner, err := resultsKey(ctx, s.db, repository)
	if err != nil {
		return Coverage{}, err
	}
	var c Coverage
	err = s.db.QueryRowContext(ctx, `SELECT count(DISTINCT series), max(commit_time) `+baselines, owner).Scan(&c.Series, millis{&c.Newest})
	if err != nil {
		return Coverage{}, err
	}
	c.Keys, err = collect(ctx, s.db, scanValue[string], `
		SELECT DISTINCT config_key FROM measurements WHERE repository = $1 AND config_key <> ''
			AND (standing = 'default-branch' OR series IN (SELECT series `+baselines+` AND config_key = ''))`, owner)
	slices.Sort(c.Keys)
	return c, err
}
