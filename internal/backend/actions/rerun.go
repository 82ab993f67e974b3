package actions

import (
	"slices"
	"time"

	"sweepbot/internal/github"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// rerun is a run's later attempt, and the tasks that it has measured anew.
type rerun struct {
	startedAt time.Time
	tasks     map[sweep.TaskID]bool
}

// rerunOf goes by time, as GitHub lists the jobs that it did not run again with their old times.
func rerunOf(run *sweep.Run, s spec, current github.Run, jobs []github.Job) rerun {
	again := rerun{startedAt: current.StartedAt, tasks: map[sweep.TaskID]bool{}}
	if current.Attempt <= 1 {
		return again
	}
	passedAgain := map[int]bool{}
	for _, job := range identify(s.Jobs, modelJobs(jobs)) {
		if job.Conclusion.Passed() && !jobByID(jobs, job.ID).EndedAt.Before(current.StartedAt) {
			for _, at := range job.fits {
				passedAgain[at] = true
			}
		}
	}
	for _, task := range run.Tasks {
		if passedAgain[task.Job] && task.Kind != sweep.Video {
			again.tasks[task.ID] = true
		}
	}
	return again
}

// withoutStale takes the results from the attempt's tasks while none of its artifacts is listed, since they are an earlier attempt's.
func (r rerun) withoutStale(listed []github.Artifact, measurements []results.Measurement, report *sweep.Report) []results.Measurement {
	if slices.ContainsFunc(listed, func(a github.Artifact) bool { return !a.CreatedAt.Before(r.startedAt) }) {
		return measurements
	}
	for id := range r.tasks {
		state := report.Tasks[id]
		state.Status = sweep.TaskNoResult
		report.Tasks[id] = state
	}
	return slices.DeleteFunc(measurements, func(m results.Measurement) bool { return r.tasks[sweep.TaskID(m.TaskID)] })
}
