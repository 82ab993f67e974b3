package actions

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/apierror"
	"sweepbot/internal/github"
	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// collect reads an ended run's results, and adds to the report what they tell.
// Results that cannot be had are a gap in the report; only a rate limit or a shutdown is an error.
func (b Backend) collect(ctx context.Context, run *sweep.Run, s spec, latest attempt, report *sweep.Report) ([]results.Measurement, error) {
	var collected results.Collected
	listed, err := b.repo.Artifacts(ctx, run.ExternalID)
	if err == nil {
		collected, err = b.readArtifacts(ctx, listed, s.Jobs, latest.run.Attempt > 1)
	}
	if apierror.Is(err, apierror.RateLimited) || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	report.Problems = collected.Problems
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("Could not download the results")
		report.Problems = []string{"could not download the results: " + apierror.Describe(err)}
	}
	last, stateErr := stateOf(report.Detail)
	if stateErr != nil {
		return nil, stateErr
	}
	matched := results.Match(s.Jobs, collected.Rows)
	sieve := newRowSieve(latest, last)
	failed := sieve.sift(&matched)
	sieve.reopenRepeated(run, report)
	measurements := applyRows(run, s, matched, report)
	mayLag := jobsMayLag(latest.run, latest.jobs)
	for _, row := range failed {
		report.Unmatched = append(report.Unmatched, failedResult(row))
		if row.IsUploadedAnyway() && !mayLag && !slices.Contains(last.FailedRows, row.Digest()) {
			last.FailedRows = append(last.FailedRows, row.Digest())
		}
	}
	report.Gap = gapOf(*report, err)
	if report.Gap == sweep.NoGap && mayLag && failed != nil {
		report.Gap = sweep.ResultsMissing // A later list may show that their jobs have passed.
	}
	report.Detail, err = json.Marshal(last)
	return measurements, err
}

// gapOf says why an ended run lacks results that it should have. The error is the download's.
func gapOf(report sweep.Report, err error) sweep.Gap {
	if apierror.Is(err, apierror.Unavailable) || apierror.Is(err, apierror.Unauthorized) {
		return sweep.ResultsUnreachable
	}
	if report.Problems != nil {
		return sweep.ResultsMissing
	}
	for _, task := range report.Tasks {
		if task.Status == sweep.TaskNoResult {
			return sweep.ResultsMissing
		}
	}
	return sweep.NoGap
}

func (b Backend) readArtifacts(ctx context.Context, listed []github.Artifact, jobs []matrix.Job, retried bool) (results.Collected, error) {
	artifacts := make([]results.Artifact, len(listed))
	expired := map[int64]bool{}
	for i, a := range listed {
		artifacts[i] = results.Artifact{ID: a.ID, Name: a.Name, Size: a.Size, CreatedAt: a.CreatedAt}
		expired[a.ID] = a.Expired
	}
	return results.Collect(artifacts, jobs, retried, func(artifact results.Artifact) ([]byte, error) {
		if expired[artifact.ID] {
			return nil, results.UnreadableError("it has expired or was deleted")
		}
		// An archive that is cut off at the limit no longer opens, which is then reported.
		archive, err := b.repo.DownloadArtifact(ctx, artifact.ID, results.MaxArchiveSize)
		if apierror.Permanent(err) {
			return nil, results.UnreadableError(apierror.Describe(err))
		}
		return archive, err
	})
}

// applyRows passes the tasks that have a good row, and returns all rows as
// measurements. A row that fits no single task has no key and no fingerprint.
func applyRows(run *sweep.Run, s spec, matched results.Matched, report *sweep.Report) []results.Measurement {
	for _, measured := range matched.Measured() {
		id := plan.TaskID(measured.Job, measured.Conc, measured.Eval)
		state := report.Tasks[id]
		state.Status = sweep.TaskPassed
		report.Tasks[id] = state
	}
	fast := run.Spec.Inputs[plan.InputFast] == "true"
	// The label that shortened an own run may be gone by the time that it is adopted, but its rows tell.
	shortenedUnplanned := s.Adopted != nil && !fast && slices.ContainsFunc(matched.Points, func(p results.Point) bool { return slices.ContainsFunc(p.Rows, isShortened) })
	fingerprints := map[sweep.TaskID]string{}
	codes := map[sweep.TaskID]results.Code{}
	for _, task := range run.Tasks {
		codes[task.ID] = plan.CodeOf(task)
		if !shortenedUnplanned || s.Jobs[task.Job].Workload.Scenario != matrix.Agentic {
			fingerprints[task.ID] = task.Fingerprint.Whole
			continue
		}
		state := report.Tasks[task.ID]
		state.Altered = true
		report.Tasks[task.ID] = state
	}
	var measurements []results.Measurement
	for _, point := range matched.Points {
		for _, m := range point.Measurements() {
			isEval := m.Task() != ""
			id := plan.TaskID(point.Job, point.Conc, isEval)
			m.TaskID = string(id)
			m.Node = report.Tasks[id].Node
			m.Fingerprint = fingerprints[id]
			m.Code = codes[id]
			shortened := s.Adopted == nil && fast || s.Adopted != nil && isShortened(m.Row)
			if shortened && !isEval && point.Job.Workload.Scenario == matrix.Agentic {
				m.Labels[results.Shortened] = "true"
			}
			measurements = append(measurements, m)
		}
	}
	report.Unmatched = slices.Concat(unmatched(matched.Ambiguous, true), unmatched(matched.Unmatched, false))
	return slices.Concat(measurements, results.Keyless(matched.Ambiguous), results.Keyless(matched.Unmatched))
}

// isShortened reports whether an agentic benchmark measured for under half of its usual hour.
func isShortened(row results.Row) bool {
	seconds := row.Metrics["request_metrics.throughput.duration_seconds"]
	return seconds > 0 && seconds < (30*time.Minute).Seconds()
}

func unmatched(rows []results.Row, ambiguous bool) []sweep.UnmatchedResult {
	var all []sweep.UnmatchedResult
	for _, row := range rows {
		throughput, _ := row.Throughput()
		all = append(all, sweep.UnmatchedResult{Name: row.String(), Ambiguous: ambiguous, Throughput: throughput})
	}
	return all
}

func failedResult(row results.Row) sweep.UnmatchedResult {
	throughput, _ := row.Throughput()
	result := sweep.UnmatchedResult{Name: row.String(), OfFailedJob: true, Throughput: throughput}
	if share, counted := row.Success(); counted {
		result.FailedRequests = 1 - share
	}
	return result
}
