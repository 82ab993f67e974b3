// Package view sums up a sweep once, in plain values. The comment, the page and
// the terminal all render that summary, so they cannot disagree.
package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/commands"
	"sweepbot/internal/inquiry"
	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

// Sweep is all that is shown of a sweep. All its text is plain, and may be untrusted.
type Sweep struct {
	Number int
	sweep.Request
	Status   sweep.Status
	Purpose  sweep.Purpose
	Headline Headline
	// Active means that it will change without anyone asking.
	Active                   bool
	ApprovedBy, CancelReason string
	// ApprovalReasons are set while it is held, and HeldForRetry if that is for a retry.
	ApprovalReasons []string
	HeldForRetry    bool
	// Place is its place in the queue, or 0.
	Place               int
	JobsDone, JobsTotal int

	Plan Plan
	Runs []Run
	// Progress is the backend's own account, such as a pipeline's grid.
	Progress []Block
	// Failed jobs have no good attempt. Flaky ones failed and then passed.
	Failed, Cancelled, Flaky []Job
	// Problems say which results could not be read.
	Problems []string
	Missing  []MissingKey
	// Unmatched rows fit no single task, and FailedRows were left by jobs that failed. Neither is judged.
	Unmatched, FailedRows []sweep.UnmatchedResult
	NextSteps             Text

	Keys []string
	// Comparison may be partial while the sweep is active.
	Comparison results.Comparison
	baseCanRun bool
}

// ShowsPlan reports whether there is nothing to show yet but what it will do.
func (v Sweep) ShowsPlan() bool { return v.Active && v.Progress == nil }

// ApproveCommand is the comment that starts a held sweep.
func (v Sweep) ApproveCommand() string {
	return fmt.Sprintf("%s approve %d", commands.Trigger, v.Number)
}

// Job is a job that did not pass at least once.
type Job struct {
	Name, URL  string
	Conclusion sweep.Conclusion
	// Log has the lines that explain why.
	Log []string
}

// MissingKey is the points of one key that have no result.
type MissingKey struct {
	Key    string
	Points []string
}

// Input is what a sweep's summary is made from.
type Input struct {
	Sweep *sweep.Sweep
	// Siblings are the sweeps of the same pull request.
	Siblings   []*sweep.Sweep
	Comparison results.Comparison
	Details    Details
	// Inquiry is set for a confirmation or a bisect.
	Inquiry inquiry.State
}

// OfSweep summarises a sweep.
func OfSweep(in Input) Sweep {
	s := in.Sweep
	v := Sweep{
		Number: s.Number, Request: s.Request, Status: s.Status(), Purpose: s.Purpose, Active: s.Active(),
		ApprovedBy: s.ApprovedBy, CancelReason: s.CancelReason, Plan: OfPlan(&s.Plan, in.Details),
		Progress: in.Details.Progress, Keys: s.Keys(), Comparison: in.Comparison, baseCanRun: s.BaseCanRun,
	}
	v.JobsDone, v.JobsTotal = s.Progress()
	switch v.Status {
	case sweep.Held:
		v.ApprovalReasons = s.ApprovalReasons
		v.HeldForRetry = s.EverAdmitted()
	case sweep.Queued:
		v.Place = s.Place
	}
	for _, run := range s.CurrentRuns() {
		v.addRun(run, in.Details)
	}
	if !v.Active && v.anyStarted() {
		v.NextSteps = nextSteps(s, in.Comparison)
	}
	if !v.Active && v.anyStarted() && v.Progress == nil {
		v.Missing = OfMissing(s.Unmeasured())
	}
	counts := countTasks(s, in.Siblings)
	counts.unmeasured = in.Details.Unmeasured
	v.Headline = v.headline(counts, in.Details.Summary)
	if label := s.LabelRun(); label != nil {
		v.Headline = v.labelHeadline(label)
	}
	if s.IsInquiry() {
		v.showInquiry(s, in.Inquiry)
	}
	return v
}

func (v *Sweep) addRun(run *sweep.Run, details Details) {
	v.Runs = append(v.Runs, ofRun(run, v.Number, details))
	v.Problems = append(v.Problems, run.Problems...)
	for _, row := range run.Unmatched {
		if row.OfFailedJob {
			v.FailedRows = append(v.FailedRows, row)
		} else {
			v.Unmatched = append(v.Unmatched, row)
		}
	}
	for _, job := range run.FailedJobs {
		if job.Conclusion == sweep.ConclusionCancelled {
			v.Cancelled = append(v.Cancelled, ofJob(job))
		} else {
			v.Failed = append(v.Failed, ofJob(job))
		}
	}
	for _, job := range run.FlakyJobs {
		v.Flaky = append(v.Flaky, ofJob(job))
	}
}

// ofJob leaves out the name of the calling job, which may be a whole command.
func ofJob(job sweep.Job) Job {
	name := strings.TrimLeft(job.Name[strings.LastIndex(job.Name, " / ")+1:], "/ ")
	return Job{Name: words.Clip(name, 160), URL: job.URL, Conclusion: job.Conclusion, Log: job.Log}
}

func (v *Sweep) allRuns(statuses ...sweep.RunStatus) bool {
	return !slices.ContainsFunc(v.Runs, func(r Run) bool { return !slices.Contains(statuses, r.Status) })
}

func (v *Sweep) anyStarted() bool { return !v.allRuns(sweep.RunNotStarted, sweep.RunLost) }

// OfMissing sorts tasks with no result by their keys.
func OfMissing(tasks []sweep.Task) []MissingKey {
	var missing []MissingKey
	for _, ofKey := range matrix.GroupBy(tasks, func(t sweep.Task) string { return t.Key }) {
		key := MissingKey{Key: cmp.Or(ofKey[0].Key, "custom")}
		// Where a key runs on several nodes, only the node tells its points apart.
		severalNodes := slices.ContainsFunc(ofKey, func(t sweep.Task) bool { return t.Runner != ofKey[0].Runner })
		for _, task := range ofKey {
			if severalNodes {
				task.Label += " on " + task.Runner
			}
			key.Points = append(key.Points, task.Label)
		}
		key.Points = lists.Distinct(key.Points) // A repeated point is named once.
		missing = append(missing, key)
	}
	return missing
}

func nextSteps(s *sweep.Sweep, comparison results.Comparison) Text {
	var steps Text
	if tasks := s.RetryableTasks(); len(tasks) > 0 {
		steps = Format("%s %s. ", Code(fmt.Sprintf("%s retry %d", commands.Trigger, s.Number)), Plain(retryEffect(s, tasks)))
	}
	if command := ConfirmCommand(comparison); s.BaseCanRun && command != "" {
		steps = steps.Append(Format("%s measures a few points again, on base and head, to tell whether a loss is real. ", Code(command)))
	}
	if wanted := len(comparison.WantedBaselines()); s.BaseCanRun && wanted > 0 {
		steps = steps.Append(Format("%s measures %s on the base commit, to compare with. ", Code(commands.Trigger+" baseline"), Plain(words.Count(wanted, "point"))))
	}
	if command := RerunCommand(comparison); command != "" {
		steps = steps.Append(Format("%s measures the pull request again, with the files that the base has now.", Code(command)))
	}
	return steps
}

// retryEffect says what a retry would do for some tasks.
func retryEffect(s *sweep.Sweep, tasks []sweep.Task) string {
	mustRun := slices.ContainsFunc(s.CurrentRuns(), func(r *sweep.Run) bool { return r.Gap == sweep.NoGap || !r.Conclusion.Passed() })
	if !mustRun {
		return "reads the results again"
	}
	if slices.ContainsFunc(tasks, func(t sweep.Task) bool { return t.Status != sweep.TaskCancelled }) {
		return "runs what failed again"
	}
	return "runs what was cancelled"
}

// DescribeFailedRow gives the figures of a row that a failed job has left.
func DescribeFailedRow(row sweep.UnmatchedResult) string {
	figures := []string{"no throughput"}
	if row.Throughput != 0 {
		figures[0] = Decimal(row.Throughput) + " " + results.Throughput.Unit()
	}
	if row.FailedRequests > 0 {
		figures = append(figures, Percent(row.FailedRequests)+" of requests failed")
	}
	return row.Name + ": " + strings.Join(figures, ", ")
}
