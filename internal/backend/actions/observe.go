package actions

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/rs/zerolog"

	"sweepbot/internal/apierror"
	"sweepbot/internal/github"
	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

const (
	// maxLogs is how many failed jobs of a run have their logs read. More tend to fail alike.
	maxLogs = 10
	// maxLogSize is how much of a job's log is searched. Those of real benchmarks are a few MiB.
	maxLogSize = 64 << 20
)

// state is this backend's part of a sweep.Observation. Its JSON form is stored.
type state struct {
	// FailedBefore names the jobs that have failed in any attempt.
	FailedBefore []string `json:"failed_before,omitempty"`
	// FailedRows has the digests of the rows that those have left.
	FailedRows []string `json:"failed_rows,omitempty"`
}

func stateOf(detail json.RawMessage) (s state, err error) {
	if detail != nil {
		err = json.Unmarshal(detail, &s)
	}
	return s, err
}

// read reads the run before its jobs, so that an ended run should have ended jobs.
func (b Backend) read(ctx context.Context, id int64) (github.Run, []github.Job, error) {
	run, err := b.repo.Run(ctx, id)
	if err != nil {
		return run, nil, err
	}
	jobs, err := b.repo.Jobs(ctx, id)
	if err == nil && jobsMayLag(run, jobs) {
		jobs, err = b.repo.Jobs(ctx, id)
	}
	if apierror.Is(err, apierror.NotFound) {
		// The run has just been seen, so this must not count toward its deletion.
		err = &apierror.Error{Message: apierror.Describe(err)}
	}
	if err == nil && len(jobs) == 0 && sweep.Conclusion(run.Conclusion) == sweep.ConclusionSuccess {
		err = &apierror.Error{Message: "GitHub lists no jobs for a run that has passed"}
	}
	return run, jobs, err
}

// jobsMayLag reports whether an ended run's jobs do not account for how it ended. That can
// also be true for good, as of a run whose workflow is invalid, so it is no error.
func jobsMayLag(run github.Run, jobs []github.Job) bool {
	if run.Conclusion == "" {
		return false
	}
	hasUnended := slices.ContainsFunc(jobs, func(j github.Job) bool { return j.Conclusion == "" })
	lacksCause := sweep.Conclusion(run.Conclusion).Failed() && failedJobs(modelJobs(jobs), nil) == nil
	return len(jobs) == 0 || hasUnended || lacksCause
}

// attempt is the latest attempt of a run, with its jobs matched to those that were planned.
type attempt struct {
	run  github.Run
	jobs []github.Job
	// benchmarks are the jobs that run something planned.
	benchmarks []listedJob
	// candidates has, for each planned job, the listed ones that may be it.
	candidates [][]listedJob
}

func newAttempt(s spec, run github.Run, jobs []github.Job) attempt {
	benchmarks := identify(s.Jobs, modelJobs(jobs))
	return attempt{run: run, jobs: jobs, benchmarks: benchmarks, candidates: candidatesOf(s.Jobs, benchmarks)}
}

func modelJobs(jobs []github.Job) []sweep.Job {
	var converted []sweep.Job
	for _, job := range jobs {
		converted = append(converted, sweep.Job{ID: job.ID, Name: job.Name, URL: job.URL, Conclusion: sweep.Conclusion(job.Conclusion)})
	}
	return converted
}

// Observe reads the run and its jobs and, once it has ended, its results.
func (b Backend) Observe(ctx context.Context, run *sweep.Run) (sweep.Report, []results.Batch, error) {
	s, err := specOf(run)
	if err != nil {
		return sweep.Report{}, nil, err
	}
	current, jobs, err := b.read(ctx, run.ExternalID)
	if err != nil {
		return sweep.Report{}, nil, err
	}
	latest := newAttempt(s, current, jobs)
	report, err := observeJobs(run, s, latest)
	if err != nil {
		return sweep.Report{}, nil, err
	}
	ofBranch := s.Adopted != nil && s.Adopted.OfBranch
	if !ofBranch { // A run of the default branch has no comment to show logs in.
		b.readLogs(ctx, report.FailedJobs)
	}
	if report.Conclusion == "" || report.WrongCode != "" {
		return report, nil, nil
	}
	if hasAllResults(run, current) {
		report.Tasks = nil
		report.Problems = run.Problems
		report.Unmatched = run.Unmatched
		return report, nil, nil
	}
	measurements, err := b.collect(ctx, run, s, latest, &report)
	batch := results.Batch{Source: fmt.Sprintf("%s/%d", Name, run.ExternalID), Measurements: measurements}
	if ofBranch {
		batch.MeasuredAt = current.UpdatedAt
	}
	if len(measurements) == 0 {
		return report, nil, err
	}
	return report, []results.Batch{batch}, err
}

// hasAllResults reports whether this attempt's artifacts have been read, and reading them again would add nothing.
func hasAllResults(run *sweep.Run, current github.Run) bool {
	unread := slices.ContainsFunc(run.Tasks, func(t sweep.Task) bool { return t.Status == sweep.TaskNoResult || !t.Status.Ended() })
	return run.Is(sweep.RunFinished) && run.Attempt == current.Attempt && run.Gap == sweep.NoGap && !unread
}

// observeJobs is what a run's jobs tell, without its results.
func observeJobs(run *sweep.Run, s spec, latest attempt) (sweep.Report, error) {
	current := latest.run
	jobs := modelJobs(latest.jobs)
	report := sweep.Report{Tasks: map[sweep.TaskID]sweep.TaskState{}}
	report.Observation = sweep.Observation{
		URL: current.URL, Attempt: current.Attempt, Conclusion: sweep.Conclusion(current.Conclusion),
		JobsTotal: max(len(s.Jobs), len(latest.benchmarks)), FailedJobs: failedJobs(jobs, run.FailedJobs),
	}
	// A branch can move between our last look at it and the dispatch.
	if s.Head != "" && current.Commit != s.Head {
		report.WrongCode = fmt.Sprintf("The branch moved to %.7s just as the run started, so it was cancelled. Ask again to sweep the new head.", current.Commit)
	}
	for _, job := range latest.benchmarks {
		if job.Conclusion != "" {
			report.JobsDone++
		}
	}
	for _, task := range run.Tasks {
		candidates := latest.candidates[task.Job]
		if task.Status != sweep.TaskPassed {
			task.Status = taskStatus(jobsOfTask(candidates, task.Concurrency, task.Kind == sweep.Eval), task.Kind, report.Observation)
		}
		task.Node = cmp.Or(nodeOf(candidates, s.Jobs[task.Job], latest.jobs), task.Node)
		report.Tasks[task.ID] = task.TaskState
	}
	if report.Conclusion != "" {
		report.Timings = timings(s.Jobs, run.Spec.Inputs, latest.benchmarks, latest.jobs)
	}
	var err error
	report.FlakyJobs, report.Detail, err = flakyJobs(jobs, run.Detail)
	return report, err
}

// taskStatus is that of a task with no result, from the jobs that may be its own.
func taskStatus(jobs []listedJob, kind sweep.TaskKind, run sweep.Observation) sweep.TaskStatus {
	some := func(is func(sweep.Conclusion) bool) bool {
		return slices.ContainsFunc(jobs, func(j listedJob) bool { return is(j.Conclusion) })
	}
	ended := len(jobs) > 0 && !some(func(c sweep.Conclusion) bool { return c == "" })
	passed := ended && !some(func(c sweep.Conclusion) bool { return !c.Passed() })
	// With no job of its own, the task is taken to have shared the fate of the run.
	failed := some(sweep.Conclusion.Failed) || len(jobs) == 0 && run.Conclusion.Failed()
	switch {
	case run.WrongCode != "":
		return sweep.TaskCancelled
	case passed && kind == sweep.Video:
		return sweep.TaskPassed
	case run.Conclusion == "" && passed:
		return sweep.TaskJobPassed
	case run.Conclusion == "" && ended:
		return sweep.TaskJobFailed
	case run.Conclusion == "":
		return sweep.TaskWaiting
	case passed, len(jobs) == 0 && run.Conclusion.Passed():
		return sweep.TaskNoResult
	case failed && run.Conclusion != sweep.ConclusionCancelled:
		return sweep.TaskFailed
	}
	return sweep.TaskCancelled
}

// failedJobs lists those that ended without passing. They keep the logs that are known.
func failedJobs(jobs, known []sweep.Job) []sweep.Job {
	var failed []sweep.Job
	for _, job := range jobs {
		if job.Conclusion == "" || job.Conclusion.Passed() || job.Conclusion == sweep.ConclusionSkipped {
			continue
		}
		if at := slices.IndexFunc(known, func(k sweep.Job) bool { return k.ID == job.ID }); at >= 0 {
			job.Log = known[at].Log
			job.LogRead = known[at].LogRead
		}
		failed = append(failed, job)
	}
	return failed
}

// flakyJobs lists those that have failed before and pass now, and returns the new state.
func flakyJobs(jobs []sweep.Job, detail json.RawMessage) ([]sweep.Job, json.RawMessage, error) {
	last, err := stateOf(detail)
	if err != nil {
		return nil, nil, err
	}
	var flaky []sweep.Job
	// Names are not unique, so a name is flaky only once all its jobs have passed.
	for _, sameName := range matrix.GroupBy(jobs, func(j sweep.Job) string { return j.Name }) {
		failedBefore := slices.Contains(last.FailedBefore, sameName[0].Name)
		switch {
		case !failedBefore && slices.ContainsFunc(sameName, func(j sweep.Job) bool { return j.Conclusion.Failed() }):
			last.FailedBefore = append(last.FailedBefore, sameName[0].Name)
		case failedBefore && !slices.ContainsFunc(sameName, func(j sweep.Job) bool { return !j.Conclusion.Passed() }):
			flaky = append(flaky, sameName[0])
		}
	}
	detail, err = json.Marshal(last)
	return flaky, detail, err
}

func jobByID(jobs []github.Job, id int64) github.Job {
	return jobs[slices.IndexFunc(jobs, func(j github.Job) bool { return j.ID == id })]
}

// nodeOf is the machine that ran a planned job, if the jobs that may be it agree on that.
func nodeOf(candidates []listedJob, planned matrix.Job, jobs []github.Job) string {
	nodes := map[string]bool{}
	var node string
	for _, job := range candidates {
		if runner := jobByID(jobs, job.ID).Runner; runner != "" && job.Conclusion.Passed() && job.name.measures() != planned.EvalOnly {
			node = runner
			nodes[node] = true
		}
	}
	if len(nodes) > 1 {
		return ""
	}
	return node
}

// timings tells how long the jobs took that passed.
func timings(planned []matrix.Job, inputs map[string]string, listed []listedJob, jobs []github.Job) []sweep.Timing {
	var all []sweep.Timing
	for _, job := range listed {
		typesOf := func(at int) []sweep.JobType {
			like := planned[at]
			like.EvalOnly = !job.name.measures()
			return plan.JobTypes(like, inputs)
		}
		// The narrowest type that all the jobs share which it may be.
		shared := typesOf(job.fits[0])
		for _, at := range job.fits[1:] {
			shared = slices.DeleteFunc(shared, func(t sweep.JobType) bool { return !slices.Contains(typesOf(at), t) })
		}
		if duration := jobByID(jobs, job.ID).Duration; job.Conclusion.Passed() && duration > 0 && len(shared) > 0 {
			all = append(all, sweep.Timing{JobID: job.ID, JobType: shared[0], Duration: duration})
		}
	}
	return all
}

// readLogs adds the explaining lines to the first few failed jobs. The summary does not wait for a log that cannot be had.
func (b Backend) readLogs(ctx context.Context, jobs []sweep.Job) {
	failed := 0
	for i, job := range jobs {
		if !job.Conclusion.Failed() {
			continue
		}
		failed++
		if failed > maxLogs || job.LogRead {
			continue
		}
		err := b.repo.ReadJobLog(ctx, job.ID, func(log io.Reader) error {
			jobs[i].Log = results.FailureExcerpt(io.LimitReader(log, maxLogSize))
			return nil
		})
		jobs[i].LogRead = err == nil
		if err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Int64("job", job.ID).Msg("Could not read a failed job's log")
		}
	}
}
