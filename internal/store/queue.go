package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"sweepbot/internal/sweep"
)

// Admit puts a queued sweep into its repository's queue, unless it is in it, has decide
// change the sweep by how things stand, and stores it. A repository's admissions take
// turns, so two cannot spend the same budget. After an error the sweep must be loaded again.
func (s *Store) Admit(ctx context.Context, l *Lease, w *sweep.Sweep, now time.Time, decide func([]sweep.QueueEntry, sweep.Usage)) error {
	repo := l.Repository.ID
	return s.underLease(ctx, l, func(tx *sql.Tx) error {
		// Writing the repository's row is what makes the others wait.
		if err := exec(ctx, tx, `UPDATE repositories SET name = name WHERE id = $1`, repo); err != nil {
			return err
		}
		queue, err := joinQueue(ctx, tx, repo, w.ID)
		if err != nil {
			return err
		}
		usage, err := loadUsage(ctx, tx, repo, now)
		if err != nil {
			return err
		}
		w.Place = slices.IndexFunc(queue, func(e sweep.QueueEntry) bool { return e.ID == w.ID }) + 1
		queue[w.Place-1].Failures = 0 // Its pass has got this far.
		decide(queue, usage)
		return saveSweep(ctx, tx, l, w)
	})
}

const inQueue = `FROM sweeps s WHERE repo_id = $1 AND queue_turn IS NOT NULL ORDER BY priority DESC, queue_turn`

// joinQueue returns the queue in its order.
func joinQueue(ctx context.Context, tx *sql.Tx, repo, sweepID int64) ([]sweep.QueueEntry, error) {
	err := exec(ctx, tx, `
		UPDATE sweeps SET queue_turn = 1 + (SELECT coalesce(max(queue_turn), 0) FROM sweeps WHERE repo_id = $1 AND queue_turn IS NOT NULL)
		WHERE id = $2 AND queue_turn IS NULL`, repo, sweepID)
	if err != nil {
		return nil, err
	}
	const pending = `FROM runs WHERE sweep_id = s.id AND status = $2`
	return collect(ctx, tx, func(rows *sql.Rows, e *sweep.QueueEntry) error {
		return rows.Scan(&e.ID, &e.HoldsSlot, &e.DailyBudgetWaived, &e.Failures, &e.Cost.Jobs, &e.Cost.GPUHours)
	}, `SELECT id, holds_slot, over_daily_budget, (SELECT failures FROM subjects WHERE id = s.subject_id),
		(SELECT CAST(coalesce(sum(jobs), 0) AS BIGINT) `+pending+`), (SELECT coalesce(sum(gpu_hours), 0) `+pending+`) `+inQueue,
		repo, sweep.RunPending)
}

// Usage is how much of its budget a repository is using.
func (s *Store) Usage(ctx context.Context, repo int64, now time.Time) (sweep.Usage, error) {
	return loadUsage(ctx, s.db, repo, now)
}

func loadUsage(ctx context.Context, q querier, repo int64, now time.Time) (u sweep.Usage, err error) {
	err = q.QueryRowContext(ctx, `
		SELECT CAST(coalesce(sum(jobs), 0) AS BIGINT), coalesce(sum(gpu_hours), 0), (SELECT count(*) FROM sweeps WHERE repo_id = $1 AND holds_slot)
		FROM runs WHERE repo_id = $1 AND admitted_at > $2`, repo, at(now.Add(-day))).Scan(&u.Spent.Jobs, &u.Spent.GPUHours, &u.ActiveSweeps)
	return u, err
}

// WakeQueued makes due the subjects of the first few sweeps in a repository's queue.
func (s *Store) WakeQueued(ctx context.Context, repo int64, first int, now time.Time) error {
	subjects, err := collect(ctx, s.db, scanValue[int64], `SELECT subject_id `+inQueue+` LIMIT $2`, repo, first)
	if err != nil {
		return err
	}
	return s.wake(ctx, subjects, anyNews, now)
}

// QueuedSweeps counts those that wait in the queues of all repositories.
func (s *Store) QueuedSweeps(ctx context.Context) (int, error) {
	return one[int](ctx, s.db, `SELECT count(*) FROM sweeps WHERE queue_turn IS NOT NULL`)
}
