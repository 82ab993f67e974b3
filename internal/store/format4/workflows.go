package format4

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

func jobTask(job matrix.Job, index, conc int, eval bool) task {
	job.Concs = []int{conc}
	name := cmp.Or(job.Key, fmt.Sprint(job.Image, " ", job.Model, " ", job.Framework, " ", job.Precision))
	point := fmt.Sprintf("%s %s %s c%d @%s", name, job.Workload, job.Layout(), conc, job.Runner)
	t := task{id: point, point: point, kind: "benchmark", key: job.Key, label: job.String(), runner: job.Runner, conc: conc, job: index}
	if eval {
		t.id += " eval"
		t.kind = "eval"
		t.label = "the eval of " + t.label
	} else if job.Workload.Scenario == matrix.Video {
		t.kind = "video"
	}
	return t
}

func jobTasks(jobs []matrix.Job) []task {
	var tasks []task
	for i, job := range jobs {
		for _, conc := range job.EvalConcs() {
			tasks = append(tasks, jobTask(job, i, conc, true))
		}
		for _, conc := range job.Concs {
			if !job.EvalOnly {
				tasks = append(tasks, jobTask(job, i, conc, false))
			}
		}
	}
	return tasks
}

func (c converter) convertWorkflowRuns(ctx context.Context) ([]newRun, error) {
	gpus := 0
	for _, order := range c.plan.Orders {
		for _, t := range jobTasks(order.Jobs) {
			gpus += order.Jobs[t.job].GPUs()
		}
	}
	hoursPerGPU := c.plan.Estimate.GPUHours / float64(max(gpus, 1))
	var runs []newRun
	for i, run := range c.runs {
		matched := results.Match(c.plan.Orders[i].Jobs, run.Harvest.Rows)
		tasks := c.workflowTasks(i, matched, hoursPerGPU)
		runs = append(runs, newRun{c.workflowRow(i, matched, tasks), tasks})
		if err := c.linkResults(ctx, i, matched); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// workflowTasks have no whole fingerprint: format 3 took them in a way that missed some changes.
// So their results are not reused, and those that run still count as running on the same head.
// The old fingerprint of a task's own files only marks it as one that a push can change.
func (c converter) workflowTasks(i int, matched results.Matched, hoursPerGPU float64) []task {
	run, order := c.runs[i], c.plan.Orders[i]
	measured := map[string]bool{}
	for _, m := range matched.Measured() {
		measured[jobTask(m.Job, 0, m.Conc, m.Eval).id] = true
	}
	tasks := jobTasks(order.Jobs)
	for at := range tasks {
		t := &tasks[at]
		job := order.Jobs[t.job]
		t.gpuHours = hoursPerGPU * float64(job.GPUs())
		t.own = c.plan.Prints[t.point].Own
		t.fallback = c.head + variant(order.Inputs, job)
		t.node = run.Nodes[t.point]
		t.status = run.taskStatus(*t, measured[t.id])
	}
	return tasks
}

func variant(inputs map[string]string, job matrix.Job) string {
	inputs = maps.Clone(inputs)
	maps.DeleteFunc(inputs, func(name, _ string) bool {
		return slices.Contains([]string{"generate-cli-command", "jobs", "ref", "fail-fast"}, name) || name == "agentx-fast" && job.Workload.Scenario != matrix.Agentic
	})
	if len(inputs) == 0 {
		return ""
	}
	return fmt.Sprint(inputs)
}

func (r oldRun) taskStatus(t task, measured bool) string {
	jobPassed := slices.Contains(r.Passed, t.job)
	switch {
	case measured, jobPassed && t.kind == "video":
		return "passed"
	case r.state == "running" && jobPassed:
		return "job-passed"
	case r.state == "running" && slices.Contains(r.Ended, t.job):
		return "job-failed"
	case r.active():
		return "waiting"
	case r.neverRan(), r.Void:
		return "cancelled"
	case jobPassed, r.Conclusion == "success":
		return "no-result"
	case r.Conclusion == "cancelled":
		return "cancelled"
	}
	return "failed"
}

func (c converter) workflowRow(i int, matched results.Matched, tasks []task) row {
	run, order := c.runs[i], c.plan.Orders[i]
	spec := map[string]any{"jobs": order.Jobs, "title": order.Title, "canary": order.Canary}
	if i == 0 {
		spec["extra"] = c.plan.Extra
	}
	if c.plan.OnOwnBranch {
		spec["head"] = c.head
	}
	if c.plan.Purpose == "adopted" {
		spec["adopted"] = struct{}{}
	}
	r := c.runRow(i)
	r["spec_detail"] = document{spec}
	r["detail"] = document{map[string]any{"failed_before": run.failedNames()}}
	r["after_tasks"] = document{c.canariesOf(order)}
	r["failed_jobs"] = document{run.Failed}
	r["flaky_jobs"] = document{run.Flaky}
	r["problems"] = document{run.Harvest.Problems}
	r["unmatched"] = document{slices.Concat(unmatched(matched.Ambiguous, true), unmatched(matched.Unmatched, false))}
	if run.Void {
		r["wrong_code"] = cmp.Or(run.Note, "The branch moved just as the run started.")
	}
	if slices.ContainsFunc(tasks, func(t task) bool { return t.status == "no-result" }) {
		r["gap"] = "missing"
	}
	return r
}

// failedNames are those of the jobs that have failed in any attempt.
func (r oldRun) failedNames() []string {
	names := slices.Clone(r.FailedBefore)
	for _, encoded := range r.Failed {
		var job struct{ Name, Conclusion string }
		if json.Unmarshal(encoded, &job) == nil && (job.Conclusion == "failure" || job.Conclusion == "timed_out") {
			names = append(names, job.Name)
		}
	}
	return names
}

func (c converter) canariesOf(order oldOrder) []string {
	var ids []string
	for _, canary := range order.After {
		for _, t := range jobTasks(c.plan.Orders[canary].Jobs) {
			if t.key == order.Jobs[0].Key {
				ids = append(ids, t.id)
			}
		}
	}
	return ids
}

func unmatched(rows []results.Row, ambiguous bool) []map[string]any {
	var all []map[string]any
	for _, r := range rows {
		throughput, _ := r.Throughput()
		all = append(all, map[string]any{"name": r.String(), "ambiguous": ambiguous, "throughput": throughput})
	}
	return all
}
