package format4

import (
	"context"
	"slices"
)

// newRun is a row of the table runs, with its tasks.
type newRun struct {
	row   row
	tasks []task
}

func (c converter) convertRuns(ctx context.Context) error {
	convert := c.convertWorkflowRuns
	if c.plan.Orders[0].Pipeline != nil {
		convert = c.convertPipelines
	}
	runs, err := convert(ctx)
	if err != nil {
		return err
	}
	// Format 4 retries more kinds of failure unasked, and that must not restart a sweep that has ended.
	for _, run := range runs {
		if c.endedAt() != 0 && slices.ContainsFunc(run.tasks, func(t task) bool { return t.status == "failed" }) {
			run.row["auto_retries"] = c.plan.Retries
		}
	}
	charges, err := c.convertCosts(ctx, runs)
	if err != nil {
		return err
	}
	for _, run := range slices.Concat(runs, charges) {
		if err := c.insertRun(ctx, run); err != nil {
			return err
		}
	}
	return nil
}

var runStatuses = map[string]string{
	"pending": "admitted", "again": "admitted", "sending": "sending", "resending": "sending",
	"running": "running", "finished": "finished", "rejected": "not-started", "lost": "lost",
}

// runRow has what the runs of both backends share.
func (c converter) runRow(i int) row {
	run, order := c.runs[i], c.plan.Orders[i]
	r := row{
		"sweep_id": c.id, "position": i, "repo_id": c.repo, "backend": order.Backend, "number": i + 1, "status": runStatuses[run.state], "note": run.Note,
		"workflow": c.plan.Workflow, "branch": c.branch, "inputs": document{order.Inputs}, "token_input": c.plan.TokenInput,
		"token": run.token, "external_id": nullable(run.id), "resent": !run.FirstSentAt.IsZero(), "created_at": c.receivedAt, "sent_at": run.sentAt,
		"auto_retries": run.AutoRetries, "outdated": run.Outdated, "cancelling": run.Stop, "cancel_sent_at": millis(run.StopSentAt),
		"url": run.URL, "attempt": run.attempt, "conclusion": run.Conclusion, "jobs_done": run.Done, "jobs_total": run.Total,
		"observed_at": run.observedAt, "run_event_at": run.runEventAt, "job_event_at": run.jobEventAt,
	}
	if run.state == "again" || run.state == "resending" {
		r["rerun_after"] = max(run.attempt, 1)
	}
	if run.unsent() && c.gate != "open" {
		r["status"] = "pending"
	} else if c.course.Admissions > 0 || c.gate == "open" {
		r["admitted_at"] = c.receivedAt
	}
	return r
}

// task is a row of the table tasks.
type task struct {
	id, kind, key, label, runner, group string
	conc, job                           int
	gpuHours                            float64
	whole, own, fallback                string
	status, node                        string
	// point is its name in an old plan's fingerprints.
	point string
}

func (c converter) insertRun(ctx context.Context, run newRun) error {
	if err := insert(ctx, c.tx, "runs", run.row); err != nil {
		return err
	}
	for i, t := range run.tasks {
		err := insert(ctx, c.tx, "tasks", row{
			"sweep_id": c.id, "run_position": run.row["position"], "position": i, "task_id": t.id, "kind": t.kind, "config_key": t.key, "label": t.label,
			"runner": t.runner, "concurrency": t.conc, "group_name": t.group, "job": t.job, "gpu_hours": t.gpuHours,
			"fingerprint": t.whole, "own_fingerprint": t.own, "shared_fingerprint": "", "fallback_fingerprint": t.fallback, "status": t.status, "node": t.node,
		})
		if err != nil {
			return err
		}
	}
	return nil
}
