package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"
)

// ErrLeaseLost means that another worker has taken a subject over.
var ErrLeaseLost = errors.New("the lease has passed to another worker")

// Lease is the sole right to work on a subject for a while, and the subject as it was when that was granted.
type Lease struct {
	// ID is the subject's.
	ID int64
	Subject
	Repository Repository
	// CheckDue means that something has happened since its checks were published, or a repository was synced.
	CheckDue bool
	// NewBaselines means that the default branch has new results, which may change its verdicts.
	NewBaselines bool
	// Rechecks counts the times that a person asked for the checks again.
	Rechecks int
	// Failures counts the passes in a row that ended in an error.
	Failures int

	holder                                          string
	generation, checkGeneration, baselineGeneration int64
}

// Acquire takes the lease until a time. It returns nil where the subject is not
// due or is paused, or where another worker has it and will see that it is due.
func (s *Store) Acquire(ctx context.Context, subject int64, now, until time.Time) (*Lease, error) {
	l := &Lease{ID: subject, holder: rand.Text()}
	var repo int64
	err := s.db.QueryRowContext(ctx, `
		UPDATE subjects SET lease_holder = $2, lease_until = $4, due_at = $3, job_id = NULL
		WHERE id = $1 AND due_at IS NOT NULL AND lease_until <= $3 AND paused_until <= $3
		RETURNING repo_id, kind, pull, head_sha, base_sha, generation, check_generation, baseline_generation,
			check_generation > checked_generation, baseline_generation > compared_generation, rechecks, failures`,
		subject, l.holder, at(now), at(until),
	).Scan(&repo, &l.Kind, orNull(&l.Pull), &l.Head, &l.Base, &l.generation, &l.checkGeneration, &l.baselineGeneration,
		&l.CheckDue, &l.NewBaselines, &l.Rechecks, &l.Failures)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	l.Repository, err = s.Repository(ctx, repo)
	return l, err
}

// updateLeased runs a statement on the subject's row that only the lease's holder can.
func updateLeased(ctx context.Context, q querier, l *Lease, set string, args ...any) error {
	held, err := changes(ctx, q, `UPDATE subjects SET `+set+` WHERE id = $1 AND lease_holder = $2`, append([]any{l.ID, l.holder}, args...)...)
	if err == nil && !held {
		return ErrLeaseLost
	}
	return err
}

// Renew extends a lease, or returns ErrLeaseLost.
func (s *Store) Renew(ctx context.Context, l *Lease, until time.Time) error {
	return updateLeased(ctx, s.db, l, `lease_until = $3`, at(until))
}

// Next is when a subject gets its next pass.
type Next struct {
	// Due is the zero time for never.
	Due time.Time
	// Optional means that nobody waits for that pass, so it is not part of the backlog.
	Optional bool
	// PausedUntil holds back even a pass that an event asks for.
	PausedUntil time.Time
	Failures    int
}

// Release gives a lease back. If an event has arrived meanwhile, the subject stays due at once.
func (s *Store) Release(ctx context.Context, l *Lease, next Next) error {
	due := sql.NullInt64{Int64: next.Due.UnixMilli(), Valid: !next.Due.IsZero()}
	return updateLeased(ctx, s.db, l, `lease_holder = '', lease_until = 0, failures = $5, paused_until = $6,
		due_at = CASE WHEN generation > $3 THEN due_at ELSE $4 END, owed = (generation > $3 OR $7)`,
		l.generation, due, next.Failures, at(next.PausedUntil), !next.Optional)
}

// MarkCompared records that the verdicts take in the baselines that the lease saw.
func (s *Store) MarkCompared(ctx context.Context, l *Lease) error {
	return updateLeased(ctx, s.db, l, `compared_generation = $3`, l.baselineGeneration)
}

// underLease runs a transaction that only the lease's holder can commit, so that a worker that was
// presumed dead cannot undo the work of the next. It locks the subject's row first, as every transaction does.
func (s *Store) underLease(ctx context.Context, l *Lease, work func(*sql.Tx) error) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := updateLeased(ctx, tx, l, `lease_holder = $2`); err != nil {
			return err
		}
		return work(tx)
	})
}
