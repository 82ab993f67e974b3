package store

import (
	"context"
	"database/sql"
	"time"

	"sweepbot/internal/regression"
)

const selectSteps = `SELECT id, config_key, status, detail FROM steps WHERE `

func scanStep(rows *sql.Rows, step *regression.Step) error {
	return rows.Scan(&step.ID, &step.Key, &step.Status, asJSON(step))
}

// KeySteps lists those on record of a key and its former names. A time other than zero hides what was recorded after it.
func (s *Store) KeySteps(ctx context.Context, r Repository, key string, storedBy time.Time) ([]regression.Step, error) {
	steps, err := collect(ctx, s.db, scanStep, keyNames+selectSteps+`repo_id = $2 AND config_key IN (SELECT name FROM names) AND decided_at <= $4 ORDER BY id`,
		r.ResultsKey(), r.ID, key, upTo(storedBy))
	for i, step := range steps {
		if step.Accepted != nil && !storedBy.IsZero() && step.Accepted.At.After(storedBy) {
			steps[i].Accepted = nil
		}
	}
	return steps, err
}

// ReplaceSteps stores some steps in place of others.
func (s *Store) ReplaceSteps(ctx context.Context, l *Lease, outdated, steps []regression.Step, now time.Time) error {
	return s.underLease(ctx, l, func(tx *sql.Tx) error {
		for _, step := range outdated {
			if err := exec(ctx, tx, `DELETE FROM steps WHERE id = $1`, step.ID); err != nil {
				return err
			}
		}
		for _, step := range steps {
			c := columns{
				{"repo_id", l.Repository.ID}, {"config_key", text{&step.Key}}, {"status", step.Status}, {"pull", step.Cause.Pull()},
				{"decided_at", at(now)}, {"detail", asJSON(&step)},
			}
			if err := exec(ctx, tx, c.insert("steps"), c.fields()...); err != nil {
				return err
			}
		}
		return nil
	})
}

// PendingSteps lists, oldest first, those that the leased repository has yet to tell.
func (s *Store) PendingSteps(ctx context.Context, l *Lease) ([]regression.Step, error) {
	return collect(ctx, s.db, scanStep, selectSteps+`repo_id = $1 AND status = $2 ORDER BY id`, l.Repository.ID, regression.Pending)
}

// CountPullsToldAfter counts the leased repository's pull requests that were told of steps after a time.
func (s *Store) CountPullsToldAfter(ctx context.Context, l *Lease, t time.Time) (int, error) {
	return one[int](ctx, s.db, `SELECT count(DISTINCT pull) FROM steps WHERE repo_id = $1 AND status = $2 AND decided_at > $3`, l.Repository.ID, regression.Told, at(t))
}

// TellSteps marks steps as told and leaves their comment for a pull request to post, in one transaction.
func (s *Store) TellSteps(ctx context.Context, l *Lease, pull int, steps []regression.Step, source, body string, now time.Time) error {
	return s.underLease(ctx, l, func(tx *sql.Tx) error {
		// Unlike any other new subject, this one is not due for its checks: nothing has happened to the pull request.
		subject, err := one[int64](ctx, tx, `
			INSERT INTO subjects (repo_id, kind, name, pull, created_at, checked_generation) VALUES ($1, $2, $3, $4, $5, 1)
			ON CONFLICT (repo_id, name) DO UPDATE SET name = subjects.name RETURNING id`, l.Repository.ID, PullSubject, Pull(pull).String(), pull, at(now))
		if err != nil {
			return err
		}
		// As attempted, it is looked for first: a restored database may have forgotten that it was posted.
		err = exec(ctx, tx, `INSERT INTO replies (subject_id, source, body, created_at, attempted) VALUES ($1, $2, $3, $4, TRUE) ON CONFLICT DO NOTHING`,
			subject, source, text{&body}, at(now))
		if err != nil {
			return err
		}
		if err := setStepStatus(ctx, tx, steps, regression.Told, now); err != nil {
			return err
		}
		return markDue(ctx, tx, subject, anyNews, now)
	})
}

// MuteSteps settles steps without a comment.
func (s *Store) MuteSteps(ctx context.Context, l *Lease, steps []regression.Step, now time.Time) error {
	return s.underLease(ctx, l, func(tx *sql.Tx) error { return setStepStatus(ctx, tx, steps, regression.Muted, now) })
}

func setStepStatus(ctx context.Context, q querier, steps []regression.Step, status regression.Status, now time.Time) error {
	for _, step := range steps {
		if err := exec(ctx, q, `UPDATE steps SET status = $2, decided_at = $3 WHERE id = $1`, step.ID, status, at(now)); err != nil {
			return err
		}
	}
	return nil
}

// StepsToldBy lists those that were told on the leased pull request by a time.
func (s *Store) StepsToldBy(ctx context.Context, l *Lease, t time.Time) ([]regression.Step, error) {
	return collect(ctx, s.db, scanStep, selectSteps+`repo_id = $1 AND status = $2 AND pull = $3 AND decided_at <= $4 ORDER BY id`,
		l.Repository.ID, regression.Told, l.Pull, at(t))
}

// AcceptSteps records who has accepted some steps that were told.
func (s *Store) AcceptSteps(ctx context.Context, l *Lease, steps []regression.Step, consent regression.Consent) error {
	return s.underLease(ctx, l, func(tx *sql.Tx) error {
		for _, step := range steps {
			step.Accepted = &consent
			if err := exec(ctx, tx, `UPDATE steps SET detail = $2 WHERE id = $1`, step.ID, asJSON(&step)); err != nil {
				return err
			}
		}
		return nil
	})
}
