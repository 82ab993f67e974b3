package fake

import (
	"cmp"
	"errors"
	"fmt"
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

// ErrEnded is the error of advancing a run that has ended.
var ErrEnded = errors.New("has already ended")

// Run is a workflow run. It stays queued until it is told to advance.
type Run struct {
	ID      int64
	Attempt int
	// Event and Actor are what and who started it.
	Event, Actor string
	// Workflow is the name of the file.
	Workflow string
	// Branch and HeadSHA are those that the run was dispatched on, or a pull request's head.
	Branch, HeadSHA string
	// Pull is the pull request whose own sweep it is, or 0.
	Pull int
	// Inputs are as they were sent, without the workflow's defaults.
	Inputs map[string]string
	Title  string
	// Plan is what the inputs lead to. It is known from the dispatch on.
	Plan               bench.Plan
	Status, Conclusion string
	// Jobs are those that GitHub lists so far for this attempt, and Earlier those of the others.
	Jobs, Earlier []Job
	Artifacts     []Artifact
	// Started is when this attempt was asked for.
	Created, Started, Updated time.Time
	// CancelRequests counts the plain cancels that the API has accepted.
	CancelRequests int
	// RerunRequests counts the requests for a re-run that the API has handled, also those that it refused.
	RerunRequests int

	number int
	head   commit
	// headOwner owns the repository that has Branch, and trigger asked for this attempt.
	headOwner, trigger string
	// stage is the last one whose jobs are listed.
	stage         stage
	ignoresCancel bool
	refusesRerun  bool
}

// stage orders the jobs of a run: each depends on all those of earlier stages.
type stage int

const (
	setupStage stage = iota
	canaryStage
	matrixStage
	closingStage
)

// Job is one job of a run.
type Job struct {
	ID      int64
	Attempt int
	bench.Task
	Status, Conclusion         string
	Created, Started, Finished time.Time

	stage stage
	// output is what its main step printed, or "" for the usual.
	output string
}

// Outcome says how a run ends. The zero value lets every job succeed. Its functions
// are asked about each benchmark or eval job, and must not call the simulator.
type Outcome struct {
	// Node is where a job lands that asks for a label, or "" for an invented node. One that asks for a node gets that.
	// The other functions see the answer as the job's Node.
	Node func(Job) string
	// Fails chooses the jobs that fail. Only an agentic benchmark then leaves a row, in which FailedRequests of its requests failed.
	Fails          func(Job) bool
	FailedRequests float64
	// Speed scales a job's throughput and interactivity and divides its latencies:
	// 0.9 is a tenth slower. Score scales an eval's score.
	Speed, Score func(Job) float64
	// Duration is how long a job took. It ends now, so its start is backdated.
	Duration func(Job) time.Duration
	// Log is what a job's main step printed, or "" for the usual. It sees the job's conclusion.
	Log func(Job) string
	// NoAggregate makes the jobs that gather the rows fail.
	NoAggregate bool
	// OnlyAggregates leaves out the artifacts of single jobs, so that the gathered rows are all there is to read.
	OnlyAggregates bool
	// Artifacts, unless nil, replace all those of the run.
	Artifacts []bench.Artifact
}

// clone shares the lists that are only ever added to or replaced, as a large state is mostly these.
func (r *Run) clone() Run {
	clone := *r
	clone.Jobs = slices.Clip(r.Jobs)
	clone.Earlier = slices.Clip(r.Earlier)
	clone.Artifacts = slices.Clip(r.Artifacts)
	if r.Status != Completed {
		clone.Jobs = slices.Clone(r.Jobs)
	}
	return clone
}

// RerunFailedJobs opens an ended run again as a person would, as its next attempt:
// the failed and cancelled jobs run again, with their dependents. Its artifacts stay.
func (g *GitHub) RerunFailedJobs(id int64) error {
	defer g.edit()()
	r, err := g.run(id)
	if err != nil {
		return err
	}
	return g.rerun(r, Maintainer)
}

// RerunAllJobs starts an ended run anew as a person would, as its next attempt. Its artifacts stay.
func (g *GitHub) RerunAllJobs(id int64) error {
	defer g.edit()()
	r, err := g.run(id)
	if err != nil {
		return err
	}
	g.nextAttempt(r, Maintainer)
	r.stage = 0
	r.Status = Queued
	return g.start(r)
}

// RefuseRerun makes GitHub answer a run's re-runs with 403, "cannot be retried".
func (g *GitHub) RefuseRerun(id int64) error {
	defer g.edit()()
	r, err := g.run(id)
	if err != nil {
		return err
	}
	r.refusesRerun = true
	return nil
}

// DeleteRun removes an ended run with its jobs and artifacts. No event tells of it.
func (g *GitHub) DeleteRun(id int64) error {
	defer g.edit()()
	r, err := g.run(id)
	if err != nil {
		return err
	}
	if r.Status != Completed {
		return fmt.Errorf("run %d is under way; end it first", id)
	}
	g.runs = where(g.runs, func(other *Run) bool { return other != r })
	return nil
}

// StartRun runs the job that makes the matrices, and queues their jobs.
func (g *GitHub) StartRun(id int64) error {
	return g.advance(id, g.start)
}

// FinishJobs ends the next n benchmark jobs, starting the run if need be. Those
// that fails chooses fail; it may be nil, and must not call the simulator.
func (g *GitHub) FinishJobs(id int64, n int, fails func(Job) bool) error {
	return g.FinishJobsWith(id, n, Outcome{Fails: fails})
}

// FinishJobsWith is FinishJobs with all that an outcome says about jobs.
func (g *GitHub) FinishJobsWith(id int64, n int, outcome Outcome) error {
	return g.advance(id, func(r *Run) error { return g.finishJobs(r, n, outcome) })
}

// FinishRun takes a run from wherever it is to its end.
func (g *GitHub) FinishRun(id int64, outcome Outcome) error {
	return g.advance(id, func(r *Run) error { return g.finish(r, outcome) })
}

// CancelRun cancels the unfinished jobs. The rows of the others are still gathered.
func (g *GitHub) CancelRun(id int64) error { return g.advance(id, g.cancel) }

// IgnoreCancel makes a run carry on after the API has accepted a plain cancel, as
// jobs under `if: always()` do. Only a force-cancel stops it.
func (g *GitHub) IgnoreCancel(id int64) error {
	return g.advance(id, func(r *Run) error {
		r.ignoresCancel = true
		return nil
	})
}

func (g *GitHub) advance(id int64, step func(*Run) error) error {
	defer g.edit()()
	r, err := g.run(id)
	if err != nil {
		return err
	}
	if r.Status == Completed {
		return fmt.Errorf("run %d %w: %s", id, ErrEnded, r.Conclusion)
	}
	return step(r)
}

func (g *GitHub) run(id int64) (*Run, error) {
	if r := last(g.runs, func(r *Run) bool { return r.ID == id }); r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("run %d: %w", id, errNotFound)
}

// addRun queues the first attempt of a run that has its cause and its plan.
func (g *GitHub) addRun(r *Run) {
	g.lastRunNumber++
	r.ID = g.newID()
	r.Attempt = 1
	r.number = g.lastRunNumber
	r.HeadSHA = r.head.sha
	r.Created = g.now()
	r.Started = g.now()
	r.headOwner = cmp.Or(r.headOwner, g.owner)
	r.trigger = r.Actor
	g.runs = append(g.runs, r)
	g.setRun(r, Queued, "")
}

func (g *GitHub) setRun(r *Run, status, conclusion string) {
	r.Status = status
	r.Conclusion = conclusion
	r.Updated = g.now()
	action := status
	if status == Queued {
		action = "requested"
	}
	g.emit("workflow_run", r.trigger, payload{Action: action, Workflow: g.workflowJSON(r), WorkflowRun: new(g.runJSON(r))})
}

func (g *GitHub) setJob(r *Run, job *Job, status, conclusion string) {
	job.Status = status
	job.Conclusion = conclusion
	r.Updated = g.now()
	if status == Completed {
		job.Finished = g.now()
	}
	g.emit("workflow_job", r.trigger, payload{Action: status, WorkflowJob: new(g.jobJSON(r, *job))})
}
