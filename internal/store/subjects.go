package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// SubjectKind says what a subject is.
type SubjectKind string

// The kinds of subject.
const (
	PullSubject       SubjectKind = "pull"
	MergeGroupSubject SubjectKind = "merge-group"
	RepositorySubject SubjectKind = "repository"
)

// Subject is what one worker leases and brings up to date, within a repository.
type Subject struct {
	Kind SubjectKind
	// Pull is the pull request, or the one at a merge group's head if that is known.
	Pull int
	// Head and Base are a merge group's commits.
	Head, Base string
}

// Pull is the subject of a pull request.
func Pull(number int) Subject { return Subject{Kind: PullSubject, Pull: number} }

// String is unique within a repository. It is stored.
func (s Subject) String() string {
	switch s.Kind {
	case PullSubject:
		return fmt.Sprint(s.Kind, " ", s.Pull)
	case MergeGroupSubject:
		return fmt.Sprint(s.Kind, " ", s.Head)
	}
	return string(s.Kind)
}

// SubjectID returns a subject's id, or ErrNotFound.
func (s *Store) SubjectID(ctx context.Context, repo int64, subject Subject) (int64, error) {
	id, err := one[int64](ctx, s.db, `SELECT id FROM subjects WHERE repo_id = $1 AND name = $2`, repo, subject.String())
	if errors.Is(err, sql.ErrNoRows) {
		return 0, ErrNotFound
	}
	return id, err
}

// ensureSubject makes a subject if it is new. A new one is due for its checks.
func ensureSubject(ctx context.Context, q querier, repo int64, subject Subject, now time.Time) (int64, error) {
	return one[int64](ctx, q, `
		INSERT INTO subjects (repo_id, kind, name, pull, head_sha, base_sha, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (repo_id, name) DO UPDATE SET name = subjects.name RETURNING id`,
		repo, subject.Kind, subject.String(), orNull(&subject.Pull), subject.Head, subject.Base, at(now))
}

// news is what a subject is made due for, beyond a look at its sweeps and requests.
type news struct{ checks, rechecks, baselines int }

var (
	anyNews      = news{}
	newChecks    = news{checks: 1}
	newBaselines = news{baselines: 1}
)

// markDue makes a subject due by a time at the latest.
func markDue(ctx context.Context, q querier, subject int64, n news, due time.Time) error {
	return exec(ctx, q, `
		UPDATE subjects SET due_at = CASE WHEN due_at < $2 THEN due_at ELSE $2 END, owed = TRUE, generation = generation + 1,
			check_generation = check_generation + $3, rechecks = rechecks + $4, baseline_generation = baseline_generation + $5
		WHERE id = $1`, subject, at(due), n.checks, n.rechecks, n.baselines)
}

// wake makes subjects due one by one, since a transaction that held several could deadlock.
func (s *Store) wake(ctx context.Context, subjects []int64, n news, now time.Time) error {
	for _, subject := range subjects {
		if err := markDue(ctx, s.db, subject, n, now); err != nil {
			return err
		}
	}
	return nil
}

// Head is a pull request's head, and when it became that. The time is zero for the head that it was opened with.
type Head struct {
	SHA      string
	PushedAt time.Time
	// Inferred means that no event told of the push, so the time is only a bound.
	Inferred bool
}

// Head returns the latest head that is on record, or the zero value.
func (s *Store) Head(ctx context.Context, l *Lease) (head Head, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT head_sha, pushed_at FROM subjects WHERE id = $1`, l.ID).Scan(&head.SHA, millis{&head.PushedAt})
	return head, err
}

// SaveHead records a head, unless a later one is on record.
func (s *Store) SaveHead(ctx context.Context, l *Lease, head Head) error {
	return saveHead(ctx, s.db, l.ID, head)
}

func saveHead(ctx context.Context, q querier, subject int64, head Head) error {
	return exec(ctx, q, `UPDATE subjects SET head_sha = $2, pushed_at = $3 WHERE id = $1 AND pushed_at <= $3 AND NOT ($4 AND head_sha = $2)`,
		subject, head.SHA, at(head.PushedAt), head.Inferred)
}

// Backlog counts the subjects that are owed work, now or later.
func (s *Store) Backlog(ctx context.Context) (int, error) {
	return one[int](ctx, s.db, `SELECT count(*) FROM subjects WHERE due_at IS NOT NULL AND owed`)
}
