package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// OwnRun is a run that the repository has started by itself, and that may be adopted.
type OwnRun struct {
	Backend string
	ID      int64
	Attempt int
	// Workflow is the workflow's path or the pipeline's project.
	Workflow string
	// Head is the commit that it is of, which may be shortened.
	Head, Actor string
	CreatedAt   time.Time
	// FailingSince is when the tries to adopt it began to fail.
	FailingSince time.Time
}

// Source names the run's attempt as the origin of a sweep.
func (r OwnRun) Source() string { return fmt.Sprintf("run-%d-%d", r.ID, r.Attempt) }

func (r *OwnRun) columns() columns {
	return columns{
		{"backend", &r.Backend}, {"external_id", &r.ID}, {"attempt", &r.Attempt}, {"workflow", &r.Workflow},
		{"head_sha", &r.Head}, {"actor", &r.Actor}, {"created_at", millis{&r.CreatedAt}}, {"failing_since", millis{&r.FailingSince}},
	}
}

func addOwnRun(ctx context.Context, q querier, subject int64, run OwnRun, now time.Time) error {
	c := append(run.columns(), column{"subject_id", subject}, column{"received_at", at(now)})
	return exec(ctx, q, c.insert("own_runs")+` ON CONFLICT DO NOTHING`, c.fields()...)
}

// AddOwnRun stores a run that the lease's holder has come upon, unless it is on record.
func (s *Store) AddOwnRun(ctx context.Context, l *Lease, run OwnRun, now time.Time) error {
	return addOwnRun(ctx, s.db, l.ID, run, now)
}

// OwnRuns lists, oldest first, those that are yet to be adopted or passed over.
func (s *Store) OwnRuns(ctx context.Context, l *Lease) ([]OwnRun, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, r *OwnRun) error { return rows.Scan(r.columns().fields()...) },
		`SELECT `+new(OwnRun).columns().names()+` FROM own_runs WHERE subject_id = $1 AND NOT done ORDER BY created_at, external_id, attempt`, l.ID)
}

const sameOwnRun = `subject_id = $1 AND backend = $2 AND external_id = $3`

// OwnRunBase is where the pull request's base stood as a run first started, or "" if that was not noted.
func (s *Store) OwnRunBase(ctx context.Context, l *Lease, run OwnRun) (string, error) {
	return one[string](ctx, s.db, `SELECT coalesce(max(base_sha), '') FROM own_runs WHERE `+sameOwnRun, l.ID, run.Backend, run.ID)
}

// SaveOwnRunBase notes what OwnRunBase returns.
func (s *Store) SaveOwnRunBase(ctx context.Context, l *Lease, run OwnRun, base string) error {
	return exec(ctx, s.db, `UPDATE own_runs SET base_sha = $4 WHERE `+sameOwnRun, l.ID, run.Backend, run.ID, base)
}

// SaveOwnRunFailure stores a run's FailingSince.
func (s *Store) SaveOwnRunFailure(ctx context.Context, l *Lease, run OwnRun) error {
	return exec(ctx, s.db, `UPDATE own_runs SET failing_since = $4 WHERE `+sameOwnRun, l.ID, run.Backend, run.ID, at(run.FailingSince))
}

// CloseOwnRun records that a run has been adopted or passed over.
func (s *Store) CloseOwnRun(ctx context.Context, l *Lease, run OwnRun) error {
	return exec(ctx, s.db, `UPDATE own_runs SET done = TRUE WHERE `+sameOwnRun+` AND attempt = $4`, l.ID, run.Backend, run.ID, run.Attempt)
}
