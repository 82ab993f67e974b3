package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// fixedColumns are those of a sweep that never change.
func fixedColumns(w *sweep.Sweep) columns {
	e := &w.Estimate
	return columns{
		{"number", &w.Number}, {"pull", orNull(&w.Pull)}, {"parent_id", orNull(&w.ParentID)}, {"source", &w.Source}, {"command", text{&w.Command}},
		{"requester", &w.Requester}, {"requested_at", millis{&w.RequestedAt}}, {"head_sha", &w.Head},
		{"backend", &w.Backend}, {"purpose", &w.Purpose}, {"commit_sha", &w.Commit}, {"base_sha", &w.Base}, {"base_unknown", &w.BaseUnknown},
		{"stacked", &w.Stacked}, {"forced", &w.Forced}, {"max_retries", &w.MaxRetries},
		{"jobs", &e.Jobs}, {"gpu_hours", &e.GPUHours}, {"nanoseconds", &e.Duration}, {"learnt_jobs", &e.LearntJobs}, {"samples", &e.Samples},
		{"saved_gpu_hours", &w.SavedGPUHours}, {"warnings", asJSON(&w.Warnings)}, {"left_out", asJSON(&w.LeftOut)},
		{"created_at", millis{&w.CreatedAt}}, {"quiet", &w.Quiet},
	}
}

func changingColumns(w *sweep.Sweep) columns {
	return columns{
		{"priority", &w.Priority}, {"base_can_run", &w.BaseCanRun}, {"repeats", &w.Repeats}, {"approval_reasons", asJSON(&w.ApprovalReasons)},
		{"over_daily_budget", &w.OverDailyBudget}, {"held_again_at", millis{&w.HeldAgainAt}}, {"approved_by", &w.ApprovedBy},
		{"checked_head", &w.CheckedHead}, {"cancel_reason", text{&w.CancelReason}}, {"retry_requested_at", millis{&w.RetryRequestedAt}},
		{"active_since", millis{&w.ActiveSince}}, {"ended_at", millis{&w.EndedAt}}, {"verdict", &w.Verdict},
		{"inquiry", asJSON(&w.Inquiry)},
	}
}

// derivedColumns follow from a sweep's runs. They are written so that queries need none of the rules.
func derivedColumns(w *sweep.Sweep) columns {
	return columns{{"status", w.Status()}, {"holds_slot", w.HoldsSlot()}}
}

// NextSweepNumber is the number that a subject's next sweep gets.
func (s *Store) NextSweepNumber(ctx context.Context, l *Lease) (int, error) {
	return one[int](ctx, s.db, `SELECT coalesce(max(number), 0) + 1 FROM sweeps WHERE subject_id = $1`, l.ID)
}

// AddSweep stores the intent to run a sweep, and sets its ID. That decides the request
// that it came from, which can have only one. The retune is that of its change.
func (s *Store) AddSweep(ctx context.Context, l *Lease, w *sweep.Sweep, retune results.Retune, receivedAt time.Time) error {
	own := columns{{"repo_id", l.Repository.ID}, {"subject_id", l.ID}, {"dropped", asJSON(&retune.Dropped)}, {"added", asJSON(&retune.Added)}}
	c := slices.Concat(own, fixedColumns(w), changingColumns(w), derivedColumns(w))
	return s.underLease(ctx, l, func(tx *sql.Tx) error {
		if err := tx.QueryRowContext(ctx, c.insert("sweeps")+` RETURNING id`, c.fields()...).Scan(&w.ID); err != nil {
			return err
		}
		if err := saveRuns(ctx, tx, l, w); err != nil {
			return err
		}
		if err := addReuses(ctx, tx, w); err != nil {
			return err
		}
		if err := setDecided(ctx, tx, l.ID, w.Source, true); err != nil || w.Quiet {
			return err
		}
		return exec(ctx, tx, `INSERT INTO replies (subject_id, source, sweep_id, created_at) VALUES ($1, $2, $3, $4)`, l.ID, w.Source, w.ID, at(receivedAt))
	})
}

func reuseColumns(r *sweep.Reuse) columns {
	return columns{
		{"task_id", text{(*string)(&r.Task)}}, {"kind", &r.Kind}, {"group_name", text{&r.Group}},
		{"from_sweep", &r.Sweep}, {"running", &r.Running},
	}
}

func addReuses(ctx context.Context, tx *sql.Tx, w *sweep.Sweep) error {
	for i, reuse := range w.Reused {
		c := append(reuseColumns(&reuse), column{"sweep_id", w.ID}, column{"position", i})
		if err := exec(ctx, tx, c.insert("reuses"), c.fields()...); err != nil {
			return err
		}
	}
	return nil
}

// SaveSweep stores a sweep as it is now, and opens its reply so that its comment follows.
func (s *Store) SaveSweep(ctx context.Context, l *Lease, w *sweep.Sweep) error {
	return s.underLease(ctx, l, func(tx *sql.Tx) error { return saveSweep(ctx, tx, l, w) })
}

func saveSweep(ctx context.Context, tx *sql.Tx, l *Lease, w *sweep.Sweep) error {
	c := slices.Concat(columns{{"id", w.ID}}, changingColumns(w), derivedColumns(w))
	if w.Status() != sweep.Queued {
		c = append(c, column{"queue_turn", nil})
		w.Place = 0
	}
	if err := exec(ctx, tx, c.update("sweeps"), c.fields()...); err != nil {
		return err
	}
	if err := exec(ctx, tx, `UPDATE replies SET open = TRUE WHERE sweep_id = $1`, w.ID); err != nil {
		return err
	}
	return saveRuns(ctx, tx, l, w)
}

// Sweeps loads all of a subject's, oldest first. A subject that is not on record has none.
func (s *Store) Sweeps(ctx context.Context, repo int64, subject Subject) ([]*sweep.Sweep, error) {
	return s.loadSweeps(ctx, `s.subject_id = (SELECT id FROM subjects WHERE repo_id = $1 AND name = $2)`, repo, subject.String())
}

// RecentSweeps is Sweeps without those that ended before a time and have had no news since.
func (s *Store) RecentSweeps(ctx context.Context, l *Lease, since time.Time) ([]*sweep.Sweep, error) {
	return s.loadSweeps(ctx, `s.subject_id = $1 AND (s.ended_at = 0 OR s.ended_at >= $2
		OR EXISTS (SELECT 1 FROM runs n WHERE n.sweep_id = s.id AND n.run_event_at > 0 AND n.run_event_at >= n.observed_at))`, l.ID, at(since))
}

// place is a sweep's place in its repository's queue, and 0 if it is not in it.
const place = `(SELECT count(*) FROM sweeps o WHERE s.queue_turn IS NOT NULL AND o.repo_id = s.repo_id AND o.queue_turn IS NOT NULL
	AND (o.priority > s.priority OR o.priority = s.priority AND o.queue_turn <= s.queue_turn))`

// loadSweeps takes a condition on the sweep s.
func (s *Store) loadSweeps(ctx context.Context, where string, args ...any) ([]*sweep.Sweep, error) {
	columnsOf := func(w *sweep.Sweep) columns {
		joined := columns{{"id", &w.ID}, {place, &w.Place}, {"coalesce((SELECT comment_id FROM replies WHERE sweep_id = s.id), 0)", &w.CommentID}}
		return slices.Concat(joined, fixedColumns(w), changingColumns(w))
	}
	sweeps, err := collect(ctx, s.db, func(rows *sql.Rows, w **sweep.Sweep) error {
		*w = &sweep.Sweep{}
		return rows.Scan(columnsOf(*w).fields()...)
	}, `SELECT `+columnsOf(new(sweep.Sweep)).names()+` FROM sweeps s WHERE `+where+` ORDER BY number`, args...)
	if err != nil || sweeps == nil {
		return nil, err
	}
	parts := sweepParts{db: s.db, sweeps: map[int64]*sweep.Sweep{}, where: `sweep_id IN (SELECT id FROM sweeps s WHERE ` + where + `)`, args: args}
	for _, w := range sweeps {
		parts.sweeps[w.ID] = w
	}
	return sweeps, parts.load(ctx)
}

// Comparison is a sweep's results so far, judged against their baselines.
func (s *Store) Comparison(ctx context.Context, sweepID int64) (c results.Comparison, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT comparison FROM sweeps WHERE id = $1`, sweepID).Scan(asJSON(&c))
	return c, err
}

// SaveComparison stores a sweep with a new comparison, and sets its verdict.
func (s *Store) SaveComparison(ctx context.Context, l *Lease, w *sweep.Sweep, c results.Comparison) error {
	w.Verdict = string(c.Verdict())
	return s.underLease(ctx, l, func(tx *sql.Tx) error {
		if err := exec(ctx, tx, `UPDATE sweeps SET comparison = $2 WHERE id = $1`, w.ID, asJSON(&c)); err != nil {
			return err
		}
		if err := addFormerKeys(ctx, tx, l, c); err != nil {
			return err
		}
		return saveSweep(ctx, tx, l, w)
	})
}

// Retune is that of a sweep's change.
func (s *Store) Retune(ctx context.Context, sweepID int64) (retune results.Retune, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT dropped, added FROM sweeps WHERE id = $1`, sweepID).Scan(asJSON(&retune.Dropped), asJSON(&retune.Added))
	return retune, err
}
