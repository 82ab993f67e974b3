package store

import (
	"context"
	"database/sql"
	"time"
)

// DueSubject is a subject that needs a job in the queue.
type DueSubject struct {
	ID, Repo int64
	// Awaited means that a person waits for a first reply.
	Awaited bool
}

const readyForJob = `due_at <= $1 AND lease_until <= $1 AND paused_until <= $1 AND job_id IS NULL`

// DueSubjects lists, longest due first, those that no worker has and no job waits for.
func (s *Store) DueSubjects(ctx context.Context, now time.Time) ([]DueSubject, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, d *DueSubject) error { return rows.Scan(&d.ID, &d.Repo, &d.Awaited) }, `
		SELECT id, repo_id,
			EXISTS (SELECT 1 FROM requests WHERE subject_id = subjects.id AND NOT decided AND kind <> $2)
				OR EXISTS (SELECT 1 FROM replies WHERE subject_id = subjects.id AND open AND comment_id = 0)
		FROM subjects WHERE `+readyForJob+` ORDER BY due_at, id`, at(now), ByPush)
}

// BusyRepositories has a repository's id once for each subject of it that a dispatcher has handed out, and that waits or is worked on.
func (s *Store) BusyRepositories(ctx context.Context, dispatcher string, now time.Time) ([]int64, error) {
	return collect(ctx, s.db, scanValue[int64], `
		SELECT repo_id FROM subjects WHERE due_at IS NOT NULL AND dispatcher = $1 AND (job_id IS NOT NULL OR lease_until > $2)`, dispatcher, at(now))
}

// Dispatch has insert add a job for a subject, in one transaction with recording it.
// It does nothing if the subject no longer needs one, so that at most one job waits for it.
func (s *Store) Dispatch(ctx context.Context, subject int64, dispatcher string, now time.Time, insert func(*sql.Tx) (job int64, err error)) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		ours, err := changes(ctx, tx, `UPDATE subjects SET dispatcher = $3, job_seen_at = $1 WHERE id = $2 AND `+readyForJob, at(now), subject, dispatcher)
		if err != nil || !ours {
			return err
		}
		job, err := insert(tx)
		if err != nil {
			return err
		}
		return exec(ctx, tx, `UPDATE subjects SET job_id = $2 WHERE id = $1`, subject, job)
	})
}

// WaitingJob is a job of the queue that has not got to its subject yet.
type WaitingJob struct{ Subject, Job int64 }

// WaitingJobs lists those that were last seen to wait before a time.
func (s *Store) WaitingJobs(ctx context.Context, before time.Time) ([]WaitingJob, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, j *WaitingJob) error { return rows.Scan(&j.Subject, &j.Job) },
		`SELECT id, job_id FROM subjects WHERE job_id IS NOT NULL AND job_seen_at < $1`, at(before))
}

// KeepJob records that a job still waits.
func (s *Store) KeepJob(ctx context.Context, j WaitingJob, now time.Time) error {
	return exec(ctx, s.db, `UPDATE subjects SET job_seen_at = $3 WHERE id = $1 AND job_id = $2`, j.Subject, j.Job, at(now))
}

// ForgetJob records that a job no longer waits, so that its subject can get another.
func (s *Store) ForgetJob(ctx context.Context, j WaitingJob) error {
	return exec(ctx, s.db, `UPDATE subjects SET job_id = NULL WHERE id = $1 AND job_id = $2`, j.Subject, j.Job)
}
