package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// ErrLeaseLost means that another worker has taken a pull request over.
var ErrLeaseLost = errors.New("the lease on the pull request has passed to another worker")

// Lease is the sole right to work on a pull request for a while, and the pull
// request's row as it was when that was granted.
type Lease struct {
	PullID
	Repository Repo
	// PushedAt is when the head last moved, as far as events have told.
	PushedAt time.Time
	// CheckDue means that something has happened since the last check.
	CheckDue bool
	// Rechecks counts the times that a person asked for the check again.
	Rechecks int
	// Failures counts the passes in a row that ended in an error.
	Failures int

	holder          string
	cues, checkCues int64
}

// Acquire takes the lease until a time. It returns nil where the pull request
// is owed nothing, or another worker has it and will see the cue.
func (s *Store) Acquire(ctx context.Context, id PullID, holder string, now, until time.Time) (*Lease, error) {
	l := &Lease{PullID: id, Repository: Repo{ID: id.Repo}, holder: holder}
	err := s.db.QueryRowContext(ctx, `
		UPDATE pulls SET lease_holder = $3, lease_until = $5, due_at = $4
		WHERE repo_id = $1 AND number = $2 AND due_at IS NOT NULL AND lease_until <= $4
		RETURNING installation_id, owner, name, pushed_at, cues, check_cues, check_cues > checked_cues, rechecks, failures`,
		id.Repo, id.Number, holder, at(now), at(until),
	).Scan(&l.Repository.Installation, &l.Repository.Owner, &l.Repository.Name, millis{&l.PushedAt},
		&l.cues, &l.checkCues, &l.CheckDue, &l.Rechecks, &l.Failures)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return l, err
}

// Renew extends a lease, or returns ErrLeaseLost.
func (s *Store) Renew(ctx context.Context, l *Lease, until time.Time) error {
	held, err := changes(ctx, s.db, `UPDATE pulls SET lease_until = $4 WHERE repo_id = $1 AND number = $2 AND lease_holder = $3`,
		l.Repo, l.Number, l.holder, at(until))
	if err == nil && !held {
		return ErrLeaseLost
	}
	return err
}

// Release gives a lease back and records when the pull request is next due; the
// zero time is never. If an event arrived meanwhile, it stays due and Release reports that.
func (s *Store) Release(ctx context.Context, l *Lease, next time.Time, failures int) (cued bool, err error) {
	due := sql.NullInt64{Int64: next.UnixMilli(), Valid: !next.IsZero()}
	err = s.db.QueryRowContext(ctx, `
		UPDATE pulls SET lease_holder = '', lease_until = 0, failures = $6, due_at = CASE WHEN cues > $4 THEN due_at ELSE $5 END
		WHERE repo_id = $1 AND number = $2 AND lease_holder = $3 RETURNING cues > $4`,
		l.Repo, l.Number, l.holder, l.cues, due, failures).Scan(&cued)
	if errors.Is(err, sql.ErrNoRows) {
		err = ErrLeaseLost
	}
	return cued, err
}

// Checked records that the check of a head answers the cues that the lease saw.
func (s *Store) Checked(ctx context.Context, l *Lease, head string) error {
	_, err := s.db.ExecContext(ctx, `UPDATE pulls SET head_sha = $3, checked_cues = $4 WHERE repo_id = $1 AND number = $2`,
		l.Repo, l.Number, head, l.checkCues)
	return err
}

// ClaimDue calls enqueue with the pull requests that are due and that nobody
// works on, and puts them off until again, in case those jobs are lost too.
func (s *Store) ClaimDue(ctx context.Context, now, again time.Time, enqueue func(*sql.Tx, []PullID) error) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		pulls, err := collect(ctx, tx, scanPullID,
			`UPDATE pulls SET due_at = $2 WHERE due_at <= $1 AND lease_until <= $1 RETURNING repo_id, number`, at(now), at(again))
		if err != nil {
			return err
		}
		return enqueue(tx, pulls)
	})
}

// Backlog counts the pull requests that are owed work, now or later.
func (s *Store) Backlog(ctx context.Context) (count int, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT count(*) FROM pulls WHERE due_at IS NOT NULL`).Scan(&count)
	return count, err
}
