package fake

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"sweepbot/internal/fake/bench"
)

// GitHub's limits on running a run again.
const (
	rerunWindow = 30 * 24 * time.Hour
	maxReruns   = 50
)

func (j Job) unfinished() bool { return j.Status != Completed }
func (j Job) broke() bool      { return j.Conclusion == Failure || j.Conclusion == Cancelled }

func (g *GitHub) start(r *Run) error {
	if r.Status != Queued {
		return nil
	}
	g.setRun(r, InProgress, "")
	err := g.runTasks(r, r.Plan.Setup, Outcome{})
	g.release(r)
	return err
}

// release queues the canary or the matrices once nothing holds them back.
func (g *GitHub) release(r *Run) {
	for r.stage < matrixStage && !slices.ContainsFunc(r.Jobs, Job.unfinished) {
		r.stage++
		tasks := slices.Concat(r.Plan.Benchmarks, r.Plan.Idle)
		if r.stage == canaryStage {
			tasks = r.Plan.Canary
		} else if slices.ContainsFunc(r.Jobs, Job.broke) {
			tasks = slices.Concat(r.Plan.Blocked, r.Plan.Idle)
		}
		for _, task := range tasks {
			g.queue(r, task)
		}
	}
}

func (g *GitHub) finishJobs(r *Run, n int, outcome Outcome) error {
	if err := g.start(r); err != nil {
		return err
	}
	// The list grows as stages are released.
	for i := 0; i < len(r.Jobs) && n > 0; i++ {
		job := &r.Jobs[i]
		if !job.unfinished() {
			continue
		}
		n--
		if err := g.execute(r, job, outcome); err != nil {
			return err
		}
		if job.Conclusion == Failure && r.Plan.FailFast {
			g.cancelJobs(r, func(other Job) bool { return other.Matrix == job.Matrix })
		}
		g.release(r)
	}
	return nil
}

func (g *GitHub) finish(r *Run, outcome Outcome) error {
	if err := g.finishJobs(r, math.MaxInt, outcome); err != nil {
		return err
	}
	r.stage = closingStage
	if err := g.runTasks(r, r.Plan.Closing, outcome); err != nil {
		return err
	}
	if outcome.Artifacts != nil {
		r.Artifacts = nil
		if err := g.upload(r, outcome.Artifacts); err != nil {
			return err
		}
	}
	conclusion := Success
	if r.Plan.Failure != "" || slices.ContainsFunc(r.Jobs, Job.broke) {
		conclusion = Failure
	}
	g.setRun(r, Completed, conclusion)
	return nil
}

// cancel spares the closing jobs, which run under `if: always()`.
func (g *GitHub) cancel(r *Run) (err error) {
	if r.Status == InProgress {
		g.cancelJobs(r, Job.unfinished)
		g.release(r)
		r.stage = closingStage
		err = g.runTasks(r, r.Plan.Closing, Outcome{})
	}
	g.setRun(r, Completed, Cancelled)
	return err
}

func (g *GitHub) forceCancel(r *Run) {
	g.cancelJobs(r, Job.unfinished)
	g.setRun(r, Completed, Cancelled)
}

func (g *GitHub) cancelJobs(r *Run, match func(Job) bool) {
	for i, job := range r.Jobs {
		if job.unfinished() && match(job) {
			g.setJob(r, &r.Jobs[i], Completed, Cancelled)
		}
	}
}

func (g *GitHub) rerun(r *Run, user string) error {
	switch {
	case r.Status != Completed:
		return refuse(http.StatusForbidden, "This workflow is already running")
	case g.now().Sub(r.Created) > rerunWindow:
		return refuse(http.StatusForbidden, "Unable to retry this workflow run because it was created over a month ago")
	case r.Conclusion == Success || r.Attempt > maxReruns || r.refusesRerun:
		return refuse(http.StatusForbidden, "This workflow run cannot be retried")
	}
	previous := r.Jobs
	g.nextAttempt(r, user)
	if len(previous) == 0 { // It was cancelled before it began.
		r.Status = Queued
		return g.start(r)
	}
	g.setRun(r, InProgress, "")
	r.stage = min(r.stage, matrixStage)
	if i := slices.IndexFunc(previous, Job.broke); i >= 0 {
		r.stage = min(r.stage, previous[i].stage)
	}
	for _, job := range previous {
		switch {
		case job.stage > r.stage: // It is listed again when its turn comes.
		case job.broke():
			g.queue(r, job.Task)
		default:
			// GitHub lists a copy under a new id, with the old times.
			job.ID = g.newID()
			job.Attempt = r.Attempt
			r.Jobs = append(r.Jobs, job)
		}
	}
	return nil
}

func (g *GitHub) nextAttempt(r *Run, user string) {
	r.Attempt++
	r.Started = g.now()
	r.trigger = user
	r.Earlier = append(r.Earlier, r.Jobs...)
	r.Jobs = nil
}

func (g *GitHub) runTasks(r *Run, tasks []bench.Task, outcome Outcome) error {
	for _, task := range tasks {
		if job := g.queue(r, task); job.unfinished() {
			if err := g.execute(r, job, outcome); err != nil {
				return err
			}
		}
	}
	return nil
}

// queue adds a job to the present stage. The result is valid until the next is added.
func (g *GitHub) queue(r *Run, task bench.Task) *Job {
	r.Jobs = append(r.Jobs, Job{ID: g.newID(), Attempt: r.Attempt, Task: task, Created: g.now(), Started: g.now(), stage: r.stage})
	job := &r.Jobs[len(r.Jobs)-1]
	if task.Skipped {
		g.setJob(r, job, Completed, Skipped)
	} else {
		g.setJob(r, job, Queued, "")
	}
	return job
}

func (g *GitHub) execute(r *Run, job *Job, outcome Outcome) error {
	if asksForNode := job.Node == job.Label; !asksForNode {
		job.Node = cmp.Or(ask(outcome.Node, *job), job.Node)
	}
	job.Started = g.now().Add(-ask(outcome.Duration, *job)).Truncate(time.Second)
	if job.Started.Before(job.Created) {
		job.Created = job.Started
	}
	job.Conditions = bench.Conditions{
		Attempt: r.Attempt, Trial: fmt.Sprint(r.number, r.Attempt), Speed: ask(outcome.Speed, *job), Score: ask(outcome.Score, *job),
	}
	g.setJob(r, job, InProgress, "")
	conclusion := Success
	if job.Doomed || job.Aggregates && outcome.NoAggregate || ask(outcome.Fails, *job) {
		conclusion = Failure
		job.Conditions.FailedRequests = outcome.FailedRequests
	}
	g.setJob(r, job, Completed, conclusion)
	job.output = ask(outcome.Log, *job)
	if !job.uploads() || outcome.OnlyAggregates && !job.Aggregates {
		return nil
	}
	artifacts, err := job.Uploads(r.uploaders)
	if err != nil {
		return err
	}
	return g.upload(r, artifacts)
}

// ask puts one of an outcome's questions, if it has it and the job is a benchmark or eval.
func ask[T any](question func(Job) T, job Job) (answer T) {
	if question == nil || job.Matrix == "" {
		return answer
	}
	return question(job)
}

// uploads reports whether an ended job leaves its artifacts.
func (j Job) uploads() bool {
	return j.Conclusion == Success || j.Conclusion == Failure && j.Measures && j.Entry.Agentic()
}

// uploaders are the jobs whose rows a collector finds, those that failed in earlier attempts among them.
func (r *Run) uploaders(yield func(bench.Task) bool) {
	for _, job := range slices.Concat(where(r.Earlier, Job.broke), r.Jobs) {
		if job.uploads() && !yield(job.Task) {
			return
		}
	}
}
