package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"sweepbot/internal/sweep"
)

// runColumns leave out when a webhook last told of the run, which only webhooks write.
func runColumns(r *sweep.Run) columns {
	return columns{
		{"number", &r.Number}, {"round", &r.Round}, {"probe", asJSON(&r.Probe)}, {"status", &r.Status}, {"note", text{&r.Note}},
		{"workflow", text{&r.Spec.Workflow}}, {"branch", text{&r.Spec.Branch}}, {"inputs", asJSON(&r.Spec.Inputs)}, {"token_input", text{&r.Spec.TokenInput}},
		{"rerun_after", &r.Spec.RerunAfter}, {"after_tasks", asJSON(&r.Spec.After)}, {"label", text{&r.Spec.Label}}, {"spec_detail", raw{&r.Spec.Detail}},
		{"token", &r.Token}, {"external_id", orNull(&r.ExternalID)}, {"resent", &r.Resent}, {"jobs", &r.Cost.Jobs}, {"gpu_hours", &r.Cost.GPUHours},
		{"created_at", millis{&r.CreatedAt}}, {"admitted_at", millis{&r.AdmittedAt}}, {"sent_at", millis{&r.SentAt}},
		{"auto_retries", &r.AutoRetries}, {"results_digest", &r.ResultsDigest}, {"outdated", &r.Outdated},
		{"cancelling", &r.Cancelling}, {"cancelled_groups", asJSON(&r.CancelledGroups)}, {"cancel_sent_at", millis{&r.CancelSentAt}},
		{"url", &r.URL}, {"attempt", &r.Attempt}, {"conclusion", &r.Conclusion}, {"jobs_done", &r.JobsDone}, {"jobs_total", &r.JobsTotal},
		{"failed_jobs", asJSON(&r.FailedJobs)}, {"flaky_jobs", asJSON(&r.FlakyJobs)}, {"problems", asJSON(&r.Problems)}, {"gap", &r.Gap},
		{"unmatched", asJSON(&r.Unmatched)}, {"wrong_code", text{&r.WrongCode}}, {"unwanted_groups", asJSON(&r.UnwantedGroups)}, {"detail", raw{&r.Detail}},
		{"observed_at", millis{&r.ObservedAt}}, {"gap_since", millis{&r.GapSince}}, {"errors", &r.Errors}, {"retry_at", millis{&r.RetryAt}},
		{"missing_since", millis{&r.MissingSince}}, {"last_error", text{&r.LastError}},
	}
}

func taskColumns(t *sweep.Task) columns {
	f := &t.Fingerprint
	return columns{
		{"task_id", text{(*string)(&t.ID)}}, {"kind", &t.Kind}, {"config_key", text{&t.Key}}, {"label", text{&t.Label}}, {"runner", text{&t.Runner}}, {"concurrency", &t.Concurrency},
		{"group_name", text{&t.Group}}, {"job", &t.Job}, {"gpu_hours", &t.GPUHours},
		{"fingerprint", &f.Whole}, {"own_fingerprint", &f.Own}, {"bare_fingerprint", &f.Bare},
		{"shared_fingerprint", &f.Shared}, {"fallback_fingerprint", text{&f.Fallback}},
		{"status", &t.Status}, {"node", text{&t.Node}}, {"altered", &t.Altered},
	}
}

// saveRuns writes only the runs that have changed, since a sweep can have thousands of tasks.
func saveRuns(ctx context.Context, tx *sql.Tx, l *Lease, w *sweep.Sweep) error {
	stored, err := collect(ctx, tx, scanValue[string], `SELECT digest FROM runs WHERE sweep_id = $1 ORDER BY position`, w.ID)
	if err != nil {
		return err
	}
	for i, run := range w.Runs {
		hash := sha256.New()
		if err := json.NewEncoder(hash).Encode(run); err != nil {
			return err
		}
		digest := fmt.Sprintf("%.16x", hash.Sum(nil))
		if i < len(stored) && stored[i] == digest {
			continue
		}
		c := append(columns{{"sweep_id", w.ID}, {"position", i}, {"repo_id", l.Repository.ID}, {"backend", w.Backend}, {"digest", digest}}, runColumns(run)...)
		if err := exec(ctx, tx, c.upsert("runs", 2), c.fields()...); err != nil {
			return err
		}
		if err := saveTasks(ctx, tx, w.ID, i, run.Tasks); err != nil {
			return err
		}
	}
	return nil
}

func saveTasks(ctx context.Context, tx *sql.Tx, sweepID int64, run int, tasks []sweep.Task) error {
	columnsOf := func(position int, task *sweep.Task) columns {
		return append(columns{{"sweep_id", sweepID}, {"run_position", run}, {"position", position}}, taskColumns(task)...)
	}
	stored, err := collect(ctx, tx, func(rows *sql.Rows, t *sweep.Task) error { return rows.Scan(taskColumns(t).fields()...) },
		`SELECT `+taskColumns(new(sweep.Task)).names()+` FROM tasks WHERE sweep_id = $1 AND run_position = $2 ORDER BY position`, sweepID, run)
	if err != nil {
		return err
	}
	upsert, err := tx.PrepareContext(ctx, columnsOf(0, new(sweep.Task)).upsert("tasks", 3))
	if err != nil {
		return err
	}
	defer upsert.Close()
	for i, task := range tasks {
		if i < len(stored) && stored[i] == task {
			continue
		}
		if _, err := upsert.ExecContext(ctx, columnsOf(i, &task).fields()...); err != nil {
			return err
		}
	}
	return exec(ctx, tx, `DELETE FROM tasks WHERE sweep_id = $1 AND run_position = $2 AND position >= $3`, sweepID, run, len(tasks))
}

// sweepParts loads the runs, tasks and reuses of some sweeps. A page reads without
// the lease, so it may meet rows that were added after their parents were read; it skips those.
type sweepParts struct {
	db     querier
	sweeps map[int64]*sweep.Sweep
	where  string
	args   []any
}

// part is a row that belongs to a sweep, and perhaps to one of its runs.
type part[T any] struct {
	sweep int64
	run   int
	value T
}

func loadParts[T any](ctx context.Context, p sweepParts, table, run string, columnsOf func(*T) columns) ([]part[T], error) {
	parts, err := collect(ctx, p.db, func(rows *sql.Rows, r *part[T]) error {
		return rows.Scan(append([]any{&r.sweep, &r.run}, columnsOf(&r.value).fields()...)...)
	}, fmt.Sprintf(`SELECT sweep_id, %s, %s FROM %s WHERE %s ORDER BY 1, 2, position`, run, columnsOf(new(T)).names(), table, p.where), p.args...)
	return slices.DeleteFunc(parts, func(r part[T]) bool { return p.sweeps[r.sweep] == nil }), err
}

func (p sweepParts) load(ctx context.Context) error {
	runs, err := loadParts(ctx, p, "runs", "0", func(r *sweep.Run) columns {
		return append(runColumns(r), column{"run_event_at", millis{&r.RunEventAt}}, column{"job_event_at", millis{&r.JobEventAt}})
	})
	if err != nil {
		return err
	}
	for _, run := range runs {
		p.sweeps[run.sweep].Runs = append(p.sweeps[run.sweep].Runs, &run.value)
	}
	tasks, err := loadParts(ctx, p, "tasks", "run_position", taskColumns)
	if err != nil {
		return err
	}
	for _, task := range tasks {
		if runs := p.sweeps[task.sweep].Runs; task.run < len(runs) {
			runs[task.run].Tasks = append(runs[task.run].Tasks, task.value)
		}
	}
	reuses, err := loadParts(ctx, p, "reuses", "0", reuseColumns)
	for _, reuse := range reuses {
		p.sweeps[reuse.sweep].Reused = append(p.sweeps[reuse.sweep].Reused, reuse.value)
	}
	return err
}

// BeginSend marks an admitted run as being sent, by compare-and-set. Only a caller who is told
// true may send it. It reports false also while another send without a token is unresolved on the same branch.
func (s *Store) BeginSend(ctx context.Context, l *Lease, w *sweep.Sweep, run *sweep.Run, now time.Time) (begun bool, err error) {
	err = s.underLease(ctx, l, func(tx *sql.Tx) error {
		begun, err = changes(ctx, tx, `
			UPDATE runs SET status = 'sending', sent_at = $3, branch = $4, digest = ''
			WHERE sweep_id = $1 AND position = $2 AND status = 'admitted' AND (token <> '' OR rerun_after > 0 OR NOT EXISTS (
				SELECT 1 FROM runs o WHERE o.repo_id = runs.repo_id AND o.branch = $4 AND o.status = 'sending' AND o.token = '' AND o.rerun_after = 0))`,
			w.ID, slices.Index(w.Runs, run), at(now), run.Spec.Branch)
		return err
	})
	if lostRace(err) {
		return false, nil
	}
	if err != nil || !begun {
		return false, err
	}
	run.MarkSending(now)
	return true, nil
}

// Claimed reports whether some sweep already follows a platform's run.
func (s *Store) Claimed(ctx context.Context, repo int64, backend string, id int64) (bool, error) {
	return one[bool](ctx, s.db, `SELECT EXISTS (SELECT 1 FROM runs WHERE backend = $1 AND external_id = $2 AND repo_id = $3 AND status <> 'replaced')`, backend, id, repo)
}

// ActiveRuns counts, in all repositories, the runs that have been sent and have not ended.
func (s *Store) ActiveRuns(ctx context.Context) (int, error) {
	return one[int](ctx, s.db, `SELECT count(*) FROM runs WHERE status IN ($1, $2, $3)`, sweep.RunSending, sweep.RunRunning, sweep.RunCollecting)
}
