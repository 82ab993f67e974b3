package fake

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"sweepbot/internal/fake/bench"
)

// The conclusions of workflow runs and jobs.
const (
	Success   = "success"
	Failure   = "failure"
	Cancelled = "cancelled"
	Skipped   = "skipped"
)

// Run is a workflow run. It stays queued until it is told to advance.
type Run struct {
	ID      int64
	Attempt int
	// Event and Actor are what and who started it.
	Event, Actor string
	// Workflow is the name of the file.
	Workflow string
	// Branch and HeadSHA are those that the run was dispatched on.
	Branch, HeadSHA string
	// Inputs are as they were sent, without the workflow's defaults.
	Inputs map[string]string
	Title  string
	// Plan is what the inputs lead to. It is known from the dispatch on.
	Plan               bench.Plan
	Status, Conclusion string
	// Jobs are those that GitHub lists so far.
	Jobs             []Job
	Artifacts        []Artifact
	Created, Updated time.Time

	number int
	head   commit
}

// Job is one job of a run.
type Job struct {
	ID int64
	bench.Task
	Status, Conclusion         string
	Created, Started, Finished time.Time
}

// Outcome says how a run ends. The zero value lets every job succeed.
type Outcome struct {
	// Fails chooses the benchmark jobs that fail, and so leave no row.
	Fails func(Job) bool
	// NoAggregate makes the jobs that gather the rows fail.
	NoAggregate bool
	// Artifacts, unless nil, replace all those of the run.
	Artifacts []bench.Artifact
}

func (r *Run) clone() Run {
	clone := *r
	clone.Inputs, clone.Jobs, clone.Artifacts = maps.Clone(r.Inputs), slices.Clone(r.Jobs), slices.Clone(r.Artifacts)
	return clone
}

// StartOwnRun starts a run that the App did not ask for: one that a person
// dispatches with these inputs or, with none, one that a push to the branch starts.
func (g *GitHub) StartOwnRun(workflow, branch string, inputs map[string]string) (id int64, err error) {
	defer g.edit()()
	r := &Run{ID: g.newID(), Attempt: 1, Event: "pull_request", Workflow: workflow, Branch: branch, Created: g.now()}
	if inputs != nil {
		r, err = g.newRun(workflow, branch, inputs)
	} else {
		r.head, err = g.resolve(branch)
	}
	if err != nil {
		return 0, err
	}
	r.Actor, r.HeadSHA = Maintainer, r.head.sha
	g.runs = append(g.runs, r)
	g.setRun(r, Queued, "")
	return r.ID, nil
}

// RerunFailedJobs opens an ended run again, as its next attempt. Its artifacts stay.
func (g *GitHub) RerunFailedJobs(id int64) error {
	defer g.edit()()
	r, err := g.run(id)
	if err != nil {
		return err
	}
	r.Attempt++
	g.setRun(r, InProgress, "")
	// The closing jobs depend on all others, so they run again when those have.
	r.Jobs = r.Jobs[:len(r.Jobs)-len(r.Plan.Closing)]
	for i, job := range r.Jobs {
		if job.Conclusion == Failure {
			g.setJob(r, &r.Jobs[i], Queued, "")
		}
	}
	return nil
}

// StartRun runs the job that makes the matrices, and queues their jobs.
func (g *GitHub) StartRun(id int64) error {
	return g.advance(id, g.start)
}

// FinishJobs ends the next n benchmark jobs, starting the run if need be. Those
// that fails chooses fail; it may be nil, and must not call the simulator.
func (g *GitHub) FinishJobs(id int64, n int, fails func(Job) bool) error {
	return g.advance(id, func(r *Run) error { return g.finishJobs(r, n, fails) })
}

// FinishRun takes a run from wherever it is to its end.
func (g *GitHub) FinishRun(id int64, outcome Outcome) error {
	return g.advance(id, func(r *Run) error {
		if err := g.finishJobs(r, math.MaxInt, outcome.Fails); err != nil {
			return err
		}
		if err := g.runTasks(r, r.Plan.Closing, func(j Job) bool { return outcome.NoAggregate && j.Aggregates }); err != nil {
			return err
		}
		if outcome.Artifacts != nil {
			r.Artifacts = nil
			if err := g.upload(r, outcome.Artifacts); err != nil {
				return err
			}
		}
		conclusion := Success
		if r.Plan.Failure != "" || slices.ContainsFunc(r.Jobs, func(j Job) bool { return j.Conclusion == Failure }) {
			conclusion = Failure
		}
		g.setRun(r, Completed, conclusion)
		return nil
	})
}

// CancelRun cancels the unfinished jobs. The rows of the others are still gathered.
func (g *GitHub) CancelRun(id int64) error { return g.advance(id, g.cancel) }

func (g *GitHub) advance(id int64, step func(*Run) error) error {
	defer g.edit()()
	r, err := g.run(id)
	if err != nil {
		return err
	}
	if r.Status == Completed {
		return fmt.Errorf("run %d has already ended: %s", id, r.Conclusion)
	}
	return step(r)
}

func (g *GitHub) run(id int64) (*Run, error) {
	if r := last(g.runs, func(r *Run) bool { return r.ID == id }); r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("run %d: %w", id, errNotFound)
}

func (g *GitHub) start(r *Run) error {
	if r.Status != Queued {
		return nil
	}
	g.setRun(r, InProgress, "")
	if err := g.runTasks(r, r.Plan.Setup, nil); err != nil {
		return err
	}
	for _, task := range r.Plan.Benchmarks {
		g.queue(r, task)
	}
	for _, task := range r.Plan.Idle {
		g.queue(r, task)
	}
	return nil
}

func (g *GitHub) finishJobs(r *Run, n int, fails func(Job) bool) error {
	if err := g.start(r); err != nil {
		return err
	}
	for i := range r.Jobs {
		job := &r.Jobs[i]
		if job.Status == Completed || n <= 0 {
			continue
		}
		n--
		if err := g.execute(r, job, fails); err != nil {
			return err
		}
		if job.Conclusion == Failure && r.Plan.FailFast {
			g.cancelJobs(r, func(other Job) bool { return other.Matrix == job.Matrix })
		}
	}
	return nil
}

func (g *GitHub) cancel(r *Run) (err error) {
	if r.Status == InProgress {
		g.cancelJobs(r, func(Job) bool { return true })
		err = g.runTasks(r, r.Plan.Closing, nil)
	}
	g.setRun(r, Completed, Cancelled)
	return err
}

func (g *GitHub) cancelJobs(r *Run, match func(Job) bool) {
	for i, job := range r.Jobs {
		if job.Status != Completed && match(job) {
			g.setJob(r, &r.Jobs[i], Completed, Cancelled)
		}
	}
}

func (g *GitHub) runTasks(r *Run, tasks []bench.Task, fails func(Job) bool) error {
	for _, task := range tasks {
		if job := g.queue(r, task); job.Status != Completed {
			if err := g.execute(r, job, fails); err != nil {
				return err
			}
		}
	}
	return nil
}

// queue adds a job. The result is valid until the next is added.
func (g *GitHub) queue(r *Run, task bench.Task) *Job {
	r.Jobs = append(r.Jobs, Job{ID: g.newID(), Task: task, Created: g.now(), Started: g.now()})
	job := &r.Jobs[len(r.Jobs)-1]
	if task.Skipped {
		g.setJob(r, job, Completed, Skipped)
	} else {
		g.setJob(r, job, Queued, "")
	}
	return job
}

func (g *GitHub) execute(r *Run, job *Job, fails func(Job) bool) error {
	job.Started = g.now()
	g.setJob(r, job, InProgress, "")
	if job.Doomed || fails != nil && fails(*job) {
		g.setJob(r, job, Completed, Failure)
		return nil
	}
	artifacts, err := job.Uploads(func(yield func(bench.Task) bool) {
		for _, other := range r.Jobs {
			if other.Conclusion == Success && !yield(other.Task) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	g.setJob(r, job, Completed, Success)
	return g.upload(r, artifacts)
}

func (g *GitHub) setRun(r *Run, status, conclusion string) {
	r.Status, r.Conclusion, r.Updated = status, conclusion, g.now()
	action := status
	if status == Queued {
		action = "requested"
	}
	g.emit("workflow_run", BotLogin, payload{Action: action, Workflow: g.workflowJSON(r), WorkflowRun: new(g.runJSON(r))})
}

func (g *GitHub) setJob(r *Run, job *Job, status, conclusion string) {
	job.Status, job.Conclusion, r.Updated = status, conclusion, g.now()
	if status == Completed {
		job.Finished = g.now()
	}
	g.emit("workflow_job", BotLogin, payload{Action: status, WorkflowJob: new(g.jobJSON(r, *job))})
}
