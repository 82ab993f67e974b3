package format4

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
)

type sweepKey struct {
	repo, pull int64
	number     int
}

// convertSweeps holds one sweep in memory at a time.
func convertSweeps(ctx context.Context, tx *sql.Tx) error {
	keys, err := query(ctx, tx, func(k *sweepKey) []any { return []any{&k.repo, &k.pull, &k.number} },
		`SELECT repo_id, pull, number FROM old_sweeps ORDER BY repo_id, pull, number`)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if err := convertSweep(ctx, tx, key); err != nil {
			return fmt.Errorf("convert sweep %d of pull request %d: %w", key.number, key.pull, err)
		}
	}
	return nil
}

// converter writes the rows of one sweep.
type converter struct {
	*oldSweep
	tx *sql.Tx
	id int64
}

func convertSweep(ctx context.Context, tx *sql.Tx, key sweepKey) error {
	old, err := loadSweep(ctx, tx, key)
	if err != nil {
		return err
	}
	c := converter{oldSweep: old, tx: tx}
	statement, values := old.sweepRow().statement("sweeps")
	if err := tx.QueryRowContext(ctx, statement+" RETURNING id", values...).Scan(&c.id); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{c.convertRuns, c.convertReuses, c.convertReply} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	_, err = tx.ExecContext(ctx, `UPDATE repositories SET web_url = $2 WHERE id = $1 AND web_url = ''`, old.repo, old.plan.RepoURL)
	return err
}

func (s *oldSweep) status() string {
	waiting := s.gate != "open" && slices.ContainsFunc(s.runs, oldRun.unsent)
	switch {
	case waiting:
		return s.gate
	case slices.ContainsFunc(s.runs, oldRun.active):
		return "running"
	case s.course.Cancelled != "":
		return "cancelled"
	}
	return "finished"
}

func (s *oldSweep) sweepRow() row {
	plan, course := s.plan, s.course
	var reasons []string
	if s.gate == "held" {
		reasons = course.Holds
	}
	holdsSlot := slices.ContainsFunc(s.runs, func(r oldRun) bool { return r.active() && (!r.unsent() || s.gate == "open") })
	hasJobs := plan.Orders[0].Pipeline == nil
	return row{
		"repo_id": s.repo, "subject_id": s.subject, "number": s.number, "pull": s.pull, "source": s.source,
		"command": s.line, "requester": s.actor, "requested_at": s.askedAt, "head_sha": s.head,
		"backend": plan.Orders[0].Backend, "purpose": cmp.Or(plan.Purpose, "measure"), "commit_sha": plan.Commit, "base_sha": plan.Base,
		"stacked": plan.Stacked, "base_can_run": hasJobs && plan.Purpose != "baseline" && !plan.OnOwnBranch && !plan.AllNew,
		"forced": plan.Forced, "max_retries": plan.Retries, "jobs": plan.Estimate.Jobs, "gpu_hours": plan.Estimate.GPUHours,
		"nanoseconds": plan.Estimate.Duration, "learnt_jobs": plan.Estimate.Learnt, "samples": plan.Estimate.Samples,
		"saved_gpu_hours": plan.SavedCost.GPUHours, "warnings": document{plan.Warnings}, "left_out": document{plan.LeftOut}, "dropped": document{plan.Dropped},
		"created_at": s.receivedAt, "quiet": course.Quiet, "status": s.status(), "holds_slot": holdsSlot && plan.Purpose != "adopted",
		"queue_turn": nullable(s.queuedAt), "repeats": course.Repeats, "approval_reasons": document{reasons}, "over_daily_budget": course.OverDay,
		"held_again_at": millis(course.WeighedAt), "approved_by": course.ApprovedBy, "checked_head": course.LaterHead, "cancel_reason": course.Cancelled,
		"retry_requested_at": millis(course.RetryAskedAt), "active_since": s.activeSince(), "ended_at": s.endedAt(),
		"verdict": string(s.verdict), "comparison": s.comparison,
	}
}

func (s *oldSweep) activeSince() int64 { return cmp.Or(millis(s.course.Since), s.receivedAt) }

// endedAt gives a sweep of format 1, which kept no times, an end that calls for no notice.
func (s *oldSweep) endedAt() int64 {
	if s.course.Since.IsZero() && s.course.EndedAt.IsZero() && !slices.ContainsFunc(s.runs, oldRun.active) {
		return s.activeSince()
	}
	return millis(s.course.EndedAt)
}

func (c converter) convertReuses(ctx context.Context) error {
	var rows []row
	for _, saving := range c.plan.Saved {
		tasks := jobTasks(saving.Jobs)
		if saving.GPU != "" {
			chain, err := query(ctx, c.tx, func(t *task) []any { return []any{&t.id, &t.kind} }, `
				SELECT DISTINCT t.task_id, t.kind FROM tasks t JOIN sweeps s ON s.id = t.sweep_id
				WHERE s.subject_id = $1 AND s.number = $2 AND t.group_name = $3`, c.subject, saving.Sweep, saving.GPU)
			if err != nil {
				return err
			}
			tasks = chain
		}
		for _, t := range tasks {
			rows = append(rows, row{
				"sweep_id": c.id, "position": len(rows), "task_id": t.id, "kind": t.kind, "group_name": saving.GPU,
				"from_sweep": saving.Sweep, "running": saving.Running,
			})
		}
	}
	return insert(ctx, c.tx, "reuses", rows...)
}

func (c converter) convertReply(ctx context.Context) error {
	if c.course.Quiet {
		return nil
	}
	return insert(ctx, c.tx, "replies", row{
		"subject_id": c.subject, "source": c.source, "sweep_id": c.id, "created_at": c.receivedAt, "open": c.open, "attempted": c.replyTried, "comment_id": c.replyID,
	})
}

func (c converter) resultsKey() string { return fmt.Sprint("#", c.repo) }
