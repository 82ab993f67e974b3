package sweep

import (
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// RunStatus is how far a run has come. docs/architecture.md draws the transitions.
type RunStatus string

const (
	// RunPending waits for its sweep to be approved and admitted.
	RunPending RunStatus = "pending"
	// RunAdmitted has been charged to the budget, and waits to be sent.
	RunAdmitted RunStatus = "admitted"
	// RunSending may have reached the platform, which has not shown it yet.
	RunSending RunStatus = "sending"
	// RunRunning is known to the platform, and has not ended.
	RunRunning RunStatus = "running"
	// RunCollecting has ended on the platform, and some of its results are being read again.
	RunCollecting RunStatus = "collecting"
	// RunFinished has ended. A person can still re-run it on the platform.
	RunFinished RunStatus = "finished"
	// RunNotStarted certainly never started. Its note says why.
	RunNotStarted RunStatus = "not-started"
	// RunLost was sent with an unknown outcome, and has not turned up.
	RunLost RunStatus = "lost"
	// RunReplaced has handed all its tasks to a retry.
	RunReplaced RunStatus = "replaced"
)

// RunSpec holds all that a backend needs to start a run, so a stored run can be sent later.
type RunSpec struct {
	// Workflow is the workflow's file or the pipeline's project, and Branch is where it starts.
	Workflow, Branch string
	Inputs           map[string]string
	// TokenInput is the input that carries the run's token, or "" if none can.
	TokenInput string
	// RerunAfter is set to re-run an existing run in place. It is that run's last attempt.
	RerunAfter int
	// After lists the canary tasks that must pass first.
	After []TaskID
	// Label is set for a run that only adds this label, by which the repository starts Workflow itself.
	Label string
	// Detail is the backend's own.
	Detail json.RawMessage
}

// Run is one workflow run or pipeline, and its tasks.
type Run struct {
	// Number counts a sweep's runs from 1. A run that replaces another keeps its number.
	Number int
	Spec   RunSpec
	Tasks  []Task
	Status RunStatus
	// Round counts from 0 where a sweep runs the same tasks several times. Probe is set in an inquiry.
	Round int
	Probe *Probe
	// Note explains to users why the run was dropped or stopped.
	Note string

	// Token identifies the run on its platform. It is "" where the spec cannot carry one.
	Token string
	// ExternalID is the platform's id, or 0 while that is unknown.
	ExternalID int64
	// Resent means that an earlier send with this token was lost, so both may turn up.
	Resent bool
	// Cost is what the budget is charged for the run.
	Cost                          Cost
	CreatedAt, AdmittedAt, SentAt time.Time
	// AutoRetries counts the automatic retries that led to this run.
	AutoRetries int
	// ResultsDigest stands for the results that were last stored, so that the same ones are not judged twice.
	ResultsDigest string
	// Outdated means that a push has changed some of its tasks.
	Outdated bool

	// Cancelling means that the whole run is to be stopped, and CancelledGroups that these parts are.
	Cancelling      bool
	CancelledGroups []string
	CancelSentAt    time.Time

	Observation
	Polling
}

// NewRun makes a planned run. Its tasks have not started.
func NewRun(spec RunSpec, tasks []Task) *Run {
	run := &Run{Spec: spec, Tasks: slices.Clone(tasks), Status: RunPending, Cost: CostOf(tasks)}
	run.JobsTotal = run.Cost.Jobs
	for i := range run.Tasks {
		run.Tasks[i].TaskState = TaskState{Status: TaskWaiting}
	}
	return run
}

// Is reports whether the run has one of these statuses.
func (r *Run) Is(statuses ...RunStatus) bool { return slices.Contains(statuses, r.Status) }

// Active reports whether the run has yet to end.
func (r *Run) Active() bool { return !r.Is(RunFinished, RunNotStarted, RunLost, RunReplaced) }

// Unsent reports whether the run waits to be sent.
func (r *Run) Unsent() bool { return r.Is(RunPending, RunAdmitted) }

// IsRerun reports whether the run is a further attempt of one that the platform already has.
func (r *Run) IsRerun() bool { return r.Spec.RerunAfter > 0 }

// Inputs returns the spec's inputs with the token.
func (r *Run) Inputs() map[string]string {
	inputs := map[string]string{}
	maps.Copy(inputs, r.Spec.Inputs)
	if r.Token != "" {
		inputs[r.Spec.TokenInput] = r.Token
	}
	return inputs
}

// MarkSending records that the request is about to leave.
func (r *Run) MarkSending(now time.Time) {
	r.Status = RunSending
	r.SentAt = now
}

// MarkUnsent undoes MarkSending. Only the platform's word that nothing started allows that.
func (r *Run) MarkUnsent() {
	r.Status = RunAdmitted
	r.SentAt = time.Time{}
}

// Match is a run on the platform that a search for one of ours has found.
type Match struct {
	ID      int64
	Attempt int
	Ended   bool
}

// MarkStarted records that the platform has the run.
func (r *Run) MarkStarted(match Match) {
	if r.Is(RunLost) {
		r.moveTasks(TaskCancelled, TaskWaiting)
	}
	r.Status = RunRunning
	r.ExternalID = match.ID
	r.Attempt = match.Attempt
	r.Conclusion = ""
	r.Polling = Polling{}
	if !r.Cancelling {
		r.Note = ""
	}
}

// MarkFound is MarkStarted for a run that a search has found. Sweeps are the subject's.
func (s *Sweep) MarkFound(run *Run, match Match, sweeps []*Sweep, now time.Time) {
	wasLost := run.Is(RunLost)
	// After a restore, a run can be found that this database never admitted.
	if run.Is(RunPending) && !run.Resent {
		run.AdmittedAt = now
	}
	run.MarkStarted(match)
	if wasLost && !match.Ended && s.coveredElsewhere(run, sweeps) {
		run.Cancelling = true
		run.Note = "It turned up after other sweeps had taken on all of it, so it was cancelled."
	}
}

// Adopt marks the run as one that the repository has started by itself. The budget is not charged for it.
func (r *Run) Adopt(id int64, url string, createdAt time.Time) {
	r.MarkStarted(Match{ID: id})
	r.URL = url
	r.SentAt = createdAt
	r.Cost = Cost{}
}

// KeepOlderDuplicate follows the older of two runs with one token, once the newer has been cancelled.
func (r *Run) KeepOlderDuplicate(duplicate Match) {
	if duplicate.ID < r.ExternalID {
		r.Detail = nil
		r.CancelSentAt = time.Time{}
		r.MarkStarted(duplicate)
	}
	r.Note = "An earlier dispatch turned up too, so the newer of the two runs was cancelled."
}

// MayHaveDuplicate reports whether the send that was given up for lost could be running beside this one.
func (r *Run) MayHaveDuplicate() bool { return r.Is(RunRunning) && r.Resent && !r.IsRerun() }

// Drop ends a run that has not been sent, and refunds it.
func (r *Run) Drop(why string) {
	r.Note = why
	r.Cost = Cost{}
	r.ClearErrors()
	r.endTasks(TaskCancelled)
	switch {
	case r.Resent:
		r.Status = RunLost // The first send may yet turn up.
		r.Cancelling = true
	case r.IsRerun():
		r.Status = RunFinished // Its earlier attempt stands.
		r.Cancelling = true
	default:
		r.Status = RunNotStarted
	}
}

// Abandon ends a run that can no longer be followed.
func (r *Run) Abandon(why string) {
	if r.Unsent() {
		r.Drop(why)
		return
	}
	r.Status = RunFinished
	r.Conclusion = ConclusionUnknown
	r.Note = why
	r.endTasks(TaskNoResult)
}

// endTasks gives a status to the tasks that have no outcome.
func (r *Run) endTasks(status TaskStatus) {
	for i, task := range r.Tasks {
		if !task.Status.Ended() {
			r.Tasks[i].Status = status
		}
	}
}

func (r *Run) moveTasks(from, to TaskStatus) {
	for i, task := range r.Tasks {
		if task.Status == from {
			r.Tasks[i].Status = to
		}
	}
}

func (r *Run) has(status TaskStatus) bool {
	return slices.ContainsFunc(r.Tasks, func(t Task) bool { return t.Status == status })
}
