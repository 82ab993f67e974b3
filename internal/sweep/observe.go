package sweep

import (
	"fmt"
	"slices"
	"time"

	"sweepbot/internal/matrix"
)

// Observed is the run at index i with the status that it had at a time, or
// later. The caller adds the harvest when that makes it Finished.
func (s *Sweep) Observed(i int, status Status, at time.Time) Run {
	run := s.Runs[i]
	run.ObservedAt, run.Trouble = at, ""
	if status.Attempt <= run.Attempt && (run.State == Again || run.State == Resending) {
		if run.State == Resending && at.Sub(run.SentAt) > searchTime {
			run = run.Reject("GitHub did not confirm the re-run, and none has turned up. It was not asked for again.")
		}
		return run
	}
	if status.Attempt > run.Attempt && run.Attempt > 0 {
		run = run.nextAttempt()
	}
	run.State, run.Attempt, run.URL, run.Conclusion = Running, status.Attempt, status.URL, status.Conclusion
	if status.Conclusion != "" {
		run.State = Finished
	}
	// A branch can move between our last look at it and the dispatch.
	if run.Void = s.Plan.OnOwnBranch && status.Commit != s.Head; run.Void {
		run.Stop = true
		run.Note = fmt.Sprintf("The branch moved to %.7s just as the run started, so it was cancelled. Ask again to sweep the new head.", status.Commit)
	}
	run.sortJobs(status.Jobs)
	run.count(s.Plan.Orders[i].Jobs, status.Jobs)
	return run
}

// nextAttempt is the run once it has been re-run, by us or by a person.
func (r Run) nextAttempt() Run {
	r.FailedBefore = slices.Clone(r.FailedBefore)
	for _, job := range r.Failed {
		if job.Broke() && !slices.Contains(r.FailedBefore, job.Name) {
			r.FailedBefore = append(r.FailedBefore, job.Name)
		}
	}
	// A person's re-run is wanted, whatever stopped the attempt before it.
	if r.State != Resending {
		r.Stop = false
	}
	if r.StopSentAt = (time.Time{}); !r.Stop {
		r.Note = ""
	}
	return r
}

// sortJobs lists the failed and the flaky jobs.
func (r *Run) sortJobs(jobs []JobStatus) {
	known := r.Failed
	r.Failed, r.Flaky = nil, nil
	for _, job := range jobs {
		if job.Conclusion == "" || job.passed() || job.Conclusion == "skipped" {
			continue
		}
		if at := slices.IndexFunc(known, func(k JobStatus) bool { return k.ID == job.ID }); at >= 0 {
			job.Log, job.LogRead = known[at].Log, known[at].LogRead
		}
		r.Failed = append(r.Failed, job)
	}
	// Names are not unique, so a name is flaky only once all its jobs have passed.
	for _, name := range r.FailedBefore {
		namesakes := slices.DeleteFunc(slices.Clone(jobs), func(j JobStatus) bool { return j.Name != name })
		if allPassed(namesakes) {
			r.Flaky = append(r.Flaky, namesakes[0])
		}
	}
}

// count tells how far the planned jobs have come.
func (r *Run) count(planned []matrix.Job, jobs []JobStatus) {
	listed := identify(planned, jobs)
	namesakes := make([][]JobStatus, len(planned))
	r.Done, r.Total, r.Ended, r.Passed = 0, max(len(planned), len(listed)), nil, nil
	for _, job := range listed {
		if job.Conclusion != "" {
			r.Done++
		}
		for _, at := range job.fits {
			namesakes[at] = append(namesakes[at], job.JobStatus)
		}
	}
	for at, jobs := range namesakes {
		if jobs != nil && !slices.ContainsFunc(jobs, func(j JobStatus) bool { return j.Conclusion == "" }) {
			r.Ended = append(r.Ended, at)
		}
		if allPassed(jobs) {
			r.Passed = append(r.Passed, at)
		}
	}
}

func allPassed(jobs []JobStatus) bool {
	return len(jobs) > 0 && !slices.ContainsFunc(jobs, func(j JobStatus) bool { return !j.passed() })
}

// Nodes tells which machine ran each point of the planned jobs, where the jobs that fit it agree on that.
func Nodes(planned []matrix.Job, jobs []JobStatus) map[string]string {
	candidates := map[int][]string{}
	for _, job := range identify(planned, jobs) {
		for _, at := range job.fits {
			if job.Node != "" && job.passed() && job.name.measures() != planned[at].EvalOnly && !slices.Contains(candidates[at], job.Node) {
				candidates[at] = append(candidates[at], job.Node)
			}
		}
	}
	nodes := map[string]string{}
	for at, found := range candidates {
		for _, conc := range planned[at].Concs {
			if len(found) == 1 {
				nodes[pointName(planned[at], conc)] = found[0]
			}
		}
	}
	return nodes
}
