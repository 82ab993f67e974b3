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
	// Base is where its pull request's base stood as it started, or "" if nobody saw that.
	Base string
}

// Source names the run's attempt as the origin of a sweep.
func (r OwnRun) Source() string { return fmt.Sprintf("run-%d-%d", r.ID, r.Attempt) }

func (r *OwnRun) columns() columns {
	return columns{
		{"backend", &r.Backend}, {"external_id", &r.ID}, {"attempt", &r.Attempt}, {"workflow", &r.Workflow},
		{"head_sha", &r.Head}, {"base_sha", &r.Base}, {"actor", &r.Actor}, {"created_at", millis{&r.CreatedAt}},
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

// SaveOwnRunBase stores a run's Base.
func (s *Store) SaveOwnRunBase(ctx context.Context, l *Lease, run OwnRun) error {
	return exec(ctx, s.db, `UPDATE own_runs SET base_sha = $4 WHERE subject_id = $1 AND backend = $2 AND external_id = $3`, l.ID, run.Backend, run.ID, run.Base)
}

// CloseOwnRun records that a run has been adopted or passed over.
func (s *Store) CloseOwnRun(ctx context.Context, l *Lease, run OwnRun) error {
	return exec(ctx, s.db, `UPDATE own_runs SET done = TRUE WHERE subject_id = $1 AND backend = $2 AND external_id = $3 AND attempt = $4`,
		l.ID, run.Backend, run.ID, run.Attempt)
}
