package gitlabci

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"sweepbot/internal/apierror"
	"sweepbot/internal/disagg"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

var statuses = map[string]disagg.Status{
	"running": disagg.Running, "canceling": disagg.Running,
	"success": disagg.Succeeded, "failed": disagg.Failed, "canceled": disagg.Cancelled, "skipped": disagg.Skipped,
}

// statusOf takes a status that it does not know for one that has yet to end.
func statusOf(status string) disagg.Status { return cmp.Or(statuses[status], disagg.Waiting) }

func grid(pipeline disagg.Pipeline, jobs []gitlab.Job, known []disagg.Chain) []disagg.Chain {
	plain := make([]disagg.Job, len(jobs))
	for i, job := range jobs {
		plain[i] = disagg.Job{ID: job.ID, Name: job.Name, URL: job.URL, Status: statusOf(job.Status)}
	}
	return pipeline.Grid(plain, known)
}

// Observe reads the pipeline before its jobs, so that an ended pipeline has ended jobs.
// It reads a chain's archive as soon as there is one, without waiting for the other chains.
func (b Backend) Observe(ctx context.Context, run *sweep.Run) (sweep.Report, []results.Batch, error) {
	s, known, err := decode(run)
	if err != nil {
		return sweep.Report{}, nil, err
	}
	project, err := b.project(run)
	if err != nil {
		return sweep.Report{}, nil, err
	}
	current, err := project.Pipeline(ctx, run.ExternalID)
	if err != nil {
		return sweep.Report{}, nil, err
	}
	jobs, err := project.Jobs(ctx, run.ExternalID)
	if apierror.Is(err, apierror.NotFound) || err == nil && len(jobs) == 0 && slices.ContainsFunc(known, disagg.Chain.Exists) {
		// The pipeline has just been seen, and jobs do not vanish.
		err = &apierror.Error{Message: "GitLab does not list the pipeline's jobs"}
	}
	if err != nil {
		return sweep.Report{}, nil, err
	}
	own := grid(s.Pipeline, jobs, known)
	gap, err := readArchives(ctx, project, s.Pipeline, own, jobs)
	if err != nil {
		return sweep.Report{}, nil, err
	}
	report := reportOf(run, s, current, own)
	report.Gap = gap
	report.Attempt = max(run.Attempt, 1)
	// GitLab counts no attempts. A new job in a pipeline that had ended is a person's retry.
	if run.Conclusion != "" && newestJob(known) != 0 && newestJob(own) > newestJob(known) {
		report.Attempt++
	}
	report.Detail, err = json.Marshal(own)
	return report, batches(run, s, current, own), err
}

func newestJob(chains []disagg.Chain) int64 {
	var newest int64
	for _, chain := range chains {
		for _, stage := range chain.Stages {
			newest = max(newest, stage.Job)
		}
	}
	return newest
}

// readArchives adds to the chains what their unread archives hold. One that
// cannot be had is a gap and holds up no other; only a rate limit is an error.
func readArchives(ctx context.Context, project *gitlab.Project, pipeline disagg.Pipeline, chains []disagg.Chain, jobs []gitlab.Job) (sweep.Gap, error) {
	gap := sweep.NoGap
	if len(jobs) == 0 {
		gap = sweep.ResultsMissing
	}
	for i, chain := range chains {
		stage := chain.Stage(disagg.ArtifactsStage)
		at := slices.IndexFunc(jobs, func(job gitlab.Job) bool { return job.ID == stage.Job })
		if at < 0 || !stage.Status.Ended() || !chain.Due() && !chain.Unread {
			continue
		}
		archive, err := download(ctx, project, jobs[at])
		if apierror.Is(err, apierror.RateLimited) || ctx.Err() != nil {
			return gap, cmp.Or(ctx.Err(), err)
		}
		if err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Str("gpu", chain.GPU).Msg("Could not download a chain's archive")
			gap = sweep.ResultsUnreachable
			continue
		}
		chains[i] = pipeline.Collect(chain, archive)
		// An archive that was never made, or is too large, will not turn up later.
		mayTurnUp := (jobs[at].Uploaded || stage.Status == disagg.Succeeded) && archive.Lost != tooLarge
		chains[i].Unread = chains[i].Unread && mayTurnUp
		if chains[i].Unread {
			gap = cmp.Or(gap, sweep.ResultsMissing)
		}
	}
	return gap, nil
}

var tooLarge = fmt.Sprintf("is larger than %d MiB, the most that sweepbot reads", gitlab.MaxArchiveSize>>20)

// download returns an error only where GitLab does not answer. A refusal is told in the archive.
func download(ctx context.Context, project *gitlab.Project, job gitlab.Job) (disagg.Archive, error) {
	content, err := project.Archive(ctx, job)
	archive := disagg.Archive{Zip: content, FilesURL: job.URL + "/artifacts/raw/"}
	switch {
	case errors.Is(err, gitlab.ErrTooLarge):
		archive.Lost = tooLarge
	case apierror.Is(err, apierror.NotFound) && job.Uploaded:
		archive.Lost = "has expired or was deleted"
	case apierror.Is(err, apierror.NotFound):
		archive.Lost = "is missing, as the artifacts job uploaded none"
	case apierror.Permanent(err):
		archive.Lost = "could not be downloaded: " + apierror.Describe(err)
	default:
		return archive, err
	}
	return archive, nil
}

// reportOf counts a chain's stages as its jobs.
func reportOf(run *sweep.Run, s spec, current gitlab.Pipeline, own []disagg.Chain) sweep.Report {
	report := sweep.Report{Observation: sweep.Observation{URL: current.URL}, Tasks: map[sweep.TaskID]sweep.TaskState{}}
	if status := statusOf(current.Status); status.Ended() {
		report.Conclusion = sweep.Conclusion(status)
	}
	for _, chain := range own {
		for _, stage := range chain.Stages {
			if stage.Status == disagg.Absent {
				continue
			}
			report.JobsTotal++
			if stage.Status.Ended() {
				report.JobsDone++
			}
		}
	}
	for _, gpu := range s.Pipeline.Unasked(own) {
		if s.DefaultBranch == "" && !disagg.ChainOf(own, gpu).Ended() {
			report.UnwantedGroups = append(report.UnwantedGroups, gpu)
		}
	}
	chains := s.withEarlier(own)
	for _, task := range run.Tasks {
		chain := disagg.ChainOf(chains, task.Group)
		status := taskStatus(s.Pipeline, chain, task.Label)
		// While the pipeline runs, its jobs may be yet to be listed, and an archive is read again anyway.
		if report.Conclusion == "" && (report.JobsTotal == 0 || chain.Unread) {
			status = sweep.TaskWaiting
		}
		report.Tasks[task.ID] = sweep.TaskState{Status: status}
	}
	return report
}

// taskStatus is that of one test of a chain or, with no test, of the whole chain.
func taskStatus(pipeline disagg.Pipeline, chain disagg.Chain, test string) sweep.TaskStatus {
	failed, _ := pipeline.FailedTests(chain) // With none, the chain's tests stand or fall together.
	switch {
	case chain.Passed() && !pipeline.RanOtherCommit(chain):
		return sweep.TaskPassed
	case !chain.Ended():
		return sweep.TaskWaiting
	case test != "" && failed != nil && !slices.Contains(failed, test):
		return sweep.TaskPassed
	case chain.Cancelled():
		return sweep.TaskCancelled
	case chain.With(disagg.Fail) != nil:
		return sweep.TaskFailed
	}
	return sweep.TaskNoResult
}

// batches has the results of each chain. Those of other code than the head name the commit that the chain reported.
func batches(run *sweep.Run, s spec, current gitlab.Pipeline, own []disagg.Chain) []results.Batch {
	scheduled := s.DefaultBranch != ""
	var all []results.Batch
	for _, chain := range own {
		if chain.Rows == nil || scheduled && !chain.IsBaseline(s.DefaultBranch) {
			continue
		}
		batch := results.Batch{Source: fmt.Sprintf("%s/%d/%s", Name, run.ExternalID, chain.GPU), Measurements: results.Keyless(chain.Rows)}
		if scheduled || !s.Pipeline.Counts(chain) {
			batch.Commit = cmp.Or(chain.Commit, s.Pipeline.Revision())
			batch.CommitTime = chain.CommitTime
		}
		if scheduled {
			batch.MeasuredAt = current.CreatedAt
		}
		for i, m := range batch.Measurements {
			batch.Measurements[i].Key = m.Labels["test"]
			if !scheduled && !s.Pipeline.RanOtherCommit(chain) {
				batch.Measurements[i].TaskID = string(taskID(chain.GPU, m.Labels["test"]))
			}
		}
		all = append(all, batch)
	}
	return all
}
