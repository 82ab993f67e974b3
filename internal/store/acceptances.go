package store

import (
	"context"
	"database/sql"
	"time"

	"sweepbot/internal/regression"
	"sweepbot/internal/results"
)

// SaveAcceptance records an acceptance on the leased pull request, in place of any from the same request.
func (s *Store) SaveAcceptance(ctx context.Context, l *Lease, a regression.Acceptance) error {
	c := columns{
		{"subject_id", l.ID}, {"source", a.Source}, {"actor", a.By}, {"reason", text{&a.Reason}}, {"accepted_at", at(a.At)}, {"curves", asJSON(&a.Curves)},
	}
	return s.underLease(ctx, l, func(tx *sql.Tx) error { return exec(ctx, tx, c.upsert("acceptances", 2), c.fields()...) })
}

// Acceptances lists a pull request's.
func (s *Store) Acceptances(ctx context.Context, repo int64, pull int) (regression.Acceptances, error) {
	return s.acceptances(ctx, `j.name = $2`, repo, Pull(pull).String())
}

// AllAcceptances lists a repository's. A time other than zero hides the later ones.
func (s *Store) AllAcceptances(ctx context.Context, repo int64, storedBy time.Time) (regression.Acceptances, error) {
	return s.acceptances(ctx, `accepted_at <= $2`, repo, upTo(storedBy))
}

func (s *Store) acceptances(ctx context.Context, where string, args ...any) (regression.Acceptances, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, a *regression.Acceptance) error {
		return rows.Scan(&a.Pull, &a.Source, &a.By, &a.Reason, millis{&a.At}, asJSON(&a.Curves))
	}, `
		SELECT j.pull, source, actor, reason, accepted_at, curves FROM acceptances a JOIN subjects j ON j.id = a.subject_id
		WHERE j.repo_id = $1 AND `+where+` ORDER BY accepted_at, source`, args...)
}

// CurvesStoredAfter has one result for each curve and key of which the leased pull request, or its baselines, got results after a time.
func (s *Store) CurvesStoredAfter(ctx context.Context, l *Lease, t time.Time) ([]results.Measurement, error) {
	return s.curvesOf(ctx, `repository = $1 AND (pull = $2 OR standing = 'default-branch') AND stored_at > $3`, l.Repository.ResultsKey(), l.Pull, at(t))
}
