package actions

import (
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// rowSieve tells the rows that are results from those that a failed job or an earlier attempt has left.
// A row does not say which job wrote it, and an agentic job uploads one however it ends.
type rowSieve struct {
	attempt
	// anyJobFailed goes by the run too, since the list of jobs may lag.
	anyJobFailed bool
	// failedRows has the digests of the rows that an earlier look has put down to a failed job.
	failedRows []string
}

func newRowSieve(latest attempt, last state) rowSieve {
	return rowSieve{
		attempt:      latest,
		failedRows:   last.FailedRows,
		anyJobFailed: failedJobs(modelJobs(latest.jobs), nil) != nil || !sweep.Conclusion(latest.run.Conclusion).Passed(),
	}
}

// sift removes from a run's rows those that are no results, and returns those of them that failed jobs wrote.
func (s rowSieve) sift(matched *results.Matched) (failed []results.Row) {
	for i, point := range matched.Points {
		candidates := s.candidates[point.JobIndex]
		benchmarks, failedBenchmarks := s.siftTask(point.Rows, jobsOfTask(candidates, point.Conc, false))
		evals, failedEvals := s.siftTask(point.Evals, jobsOfTask(candidates, point.Conc, true))
		matched.Points[i].Rows = benchmarks
		matched.Points[i].Evals = evals
		failed = slices.Concat(failed, failedBenchmarks, failedEvals)
	}
	// A row that belongs to no one job may be any job's.
	for _, rows := range []*[]results.Row{&matched.Ambiguous, &matched.Unmatched} {
		var kept []results.Row
		for _, row := range *rows {
			if row.IsUploadedAnyway() && s.anyJobFailed {
				failed = append(failed, row)
			} else {
				kept = append(kept, row)
			}
		}
		*rows = kept
	}
	return failed
}

func (s rowSieve) siftTask(rows []results.Row, jobs []listedJob) (kept, failed []results.Row) {
	if rows == nil {
		return nil, nil
	}
	passed := slices.DeleteFunc(slices.Clone(jobs), func(j listedJob) bool { return !j.Conclusion.Passed() })
	mayBeOfFailedJob := len(passed) < len(jobs) || len(jobs) == 0 && s.anyJobFailed
	switch {
	case len(jobs) > 0 && len(passed) == 0, mayBeOfFailedJob && rows[0].IsUploadedAnyway():
		return nil, rows
	case s.run.Attempt > 1:
		return s.ofLastAttempt(rows, passed), nil
	}
	return rows, nil
}

// ofLastAttempt picks the rows of jobs that have passed, in a run that has been tried more than once.
func (s rowSieve) ofLastAttempt(rows []results.Row, passed []listedJob) []results.Row {
	newest := slices.MaxFunc(rows, func(a, b results.Row) int { return a.UploadedAt.Compare(b.UploadedAt) }).UploadedAt
	if slices.ContainsFunc(passed, s.passedAgain) && newest.Before(s.run.StartedAt) {
		return nil
	}
	rows = slices.DeleteFunc(rows, func(r results.Row) bool { return !r.FromAggregate && r.UploadedAt.Before(newest) })
	// An aggregate does not say which attempt a row is from, but a failed one gives itself away or has been seen.
	if len(rows) > 1 {
		rows = slices.DeleteFunc(rows, results.Row.AdmitsFailure)
	}
	rows = slices.DeleteFunc(rows, func(r results.Row) bool { return slices.Contains(s.failedRows, r.Digest()) })
	if len(rows) > max(len(passed), 1) && rows[0].IsUploadedAnyway() {
		return nil // One of them is of an attempt that nobody saw fail.
	}
	return rows
}

// passedAgain goes by time, as GitHub lists the jobs that it did not run again with their old times.
func (s rowSieve) passedAgain(job listedJob) bool {
	return s.run.Attempt > 1 && job.Conclusion.Passed() && !jobByID(s.jobs, job.ID).EndedAt.Before(s.run.StartedAt)
}

// reopenRepeated takes their results from the tasks that the latest attempt has measured anew, until its rows are read.
func (s rowSieve) reopenRepeated(run *sweep.Run, report *sweep.Report) {
	for _, task := range run.Tasks {
		jobs := jobsOfTask(s.candidates[task.Job], task.Concurrency, task.Kind == sweep.Eval)
		if task.Kind != sweep.Video && slices.ContainsFunc(jobs, s.passedAgain) {
			state := report.Tasks[task.ID]
			state.Status = sweep.TaskNoResult
			report.Tasks[task.ID] = state
		}
	}
}

// jobsOfTask narrows the jobs that may be a planned one to those that run one of its tasks.
func jobsOfTask(candidates []listedJob, conc int, eval bool) []listedJob {
	jobs := lists.Prefer(candidates, func(j listedJob) bool { return eval && j.name.evaluates() || !eval && j.name.measures() })
	return lists.Prefer(jobs, func(j listedJob) bool { return slices.Contains(j.name.concs, conc) })
}
