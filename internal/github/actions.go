package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"

	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// Actions runs sweeps as workflow runs.
type Actions struct{ repo *Repo }

var _ sweep.Backend = Actions{}

// Actions is the repository's workflows as a backend.
func (r *Repo) Actions() Actions { return Actions{r} }

// Start dispatches a workflow. No layer below it sends a POST twice.
func (a Actions) Start(ctx context.Context, d sweep.Dispatch) (int64, error) {
	request := struct {
		Ref              string            `json:"ref"`
		Inputs           map[string]string `json:"inputs"`
		ReturnRunDetails bool              `json:"return_run_details"`
	}{d.Branch, d.Inputs, true}
	var reply struct {
		ID int64 `json:"workflow_run_id"`
	}
	_, err := a.repo.call(ctx, http.MethodPost, "actions/workflows/"+url.PathEscape(d.Workflow)+"/dispatches", request, &reply)
	if err != nil && neverArrived(err) {
		return 0, &sweep.NotSentError{Cause: err, Final: Permanent(err)}
	}
	return reply.ID, err
}

// Recent lists the App's own dispatched runs.
func (a Actions) Recent(ctx context.Context, d sweep.Dispatch, since time.Time) ([]sweep.Status, error) {
	r := a.repo
	self, err := r.app.self(ctx)
	if err != nil {
		return nil, err
	}
	runs, err := pages(func(page gh.ListOptions) ([]*gh.WorkflowRun, *gh.Response, error) {
		list, response, err := r.api.Actions.ListWorkflowRunsByFileName(ctx, r.owner, r.name, url.PathEscape(d.Workflow), &gh.ListWorkflowRunsOptions{
			Event: "workflow_dispatch", Branch: d.Branch, Created: ">=" + since.UTC().Format(time.RFC3339), ListOptions: page,
		})
		if err != nil {
			return nil, nil, fmt.Errorf("list the runs: %w", err)
		}
		return list.WorkflowRuns, response, nil
	})
	var ours []sweep.Status
	for _, run := range runs {
		if run.GetActor().GetLogin() == self {
			ours = append(ours, statusOf(run))
		}
	}
	return ours, err
}

func statusOf(run *gh.WorkflowRun) sweep.Status {
	return sweep.Status{
		ID: run.GetID(), URL: run.GetHTMLURL(), Title: run.GetDisplayTitle(), Commit: run.GetHeadSHA(),
		Created: run.GetCreatedAt().Time, Attempt: run.GetRunAttempt(), Conclusion: conclusion(run.GetStatus(), run.GetConclusion()),
	}
}

func conclusion(status, conclusion string) string {
	if status != "completed" {
		return ""
	}
	return cmp.Or(conclusion, "neutral")
}

// Observe reads the run before its jobs, so that an ended run has ended jobs.
func (a Actions) Observe(ctx context.Context, id int64) (sweep.Status, error) {
	r := a.repo
	run, _, err := r.api.Actions.GetWorkflowRunByID(ctx, r.owner, r.name, id)
	if err != nil {
		return sweep.Status{}, fmt.Errorf("read the run: %w", err)
	}
	jobs, err := pages(func(page gh.ListOptions) ([]*gh.WorkflowJob, *gh.Response, error) {
		list, response, err := r.api.Actions.ListWorkflowJobs(ctx, r.owner, r.name, id, &gh.ListWorkflowJobsOptions{ListOptions: page})
		if err != nil {
			return nil, nil, fmt.Errorf("list the run's jobs: %w", err)
		}
		return list.Jobs, response, nil
	})
	observed := statusOf(run)
	for _, job := range jobs {
		observed.Jobs = append(observed.Jobs, sweep.JobStatus{Name: job.GetName(), URL: job.GetHTMLURL(), Conclusion: conclusion(job.GetStatus(), job.GetConclusion())})
	}
	return observed, err
}

// Collect reads the results in a run's artifacts.
func (a Actions) Collect(ctx context.Context, id int64, jobs []matrix.Job) (results.Harvest, error) {
	r := a.repo
	listed, err := pages(func(page gh.ListOptions) ([]*gh.Artifact, *gh.Response, error) {
		list, response, err := r.api.Actions.ListWorkflowRunArtifacts(ctx, r.owner, r.name, id, &page)
		if err != nil {
			return nil, nil, fmt.Errorf("list the run's artifacts: %w", err)
		}
		return list.Artifacts, response, nil
	})
	if err != nil {
		return results.Harvest{}, err
	}
	artifacts := make([]results.Artifact, len(listed))
	for i, artifact := range listed {
		artifacts[i] = results.Artifact{ID: artifact.GetID(), Name: artifact.GetName(), Size: artifact.GetSizeInBytes()}
	}
	return results.Collect(artifacts, jobs, func(artifact results.Artifact) ([]byte, error) { return a.download(ctx, artifact) })
}

func (a Actions) download(ctx context.Context, artifact results.Artifact) ([]byte, error) {
	r := a.repo
	// go-github makes this request past the client, and so past its timeout.
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	link, response, err := r.api.Actions.DownloadArtifact(ctx, r.owner, r.name, artifact.ID, 1)
	if err != nil && response != nil {
		err = cmp.Or(gh.CheckResponse(response.Response), err) // Its own error does not tell a rate limit.
	}
	if NotFound(err) {
		return nil, results.ErrGone
	} else if err != nil {
		return nil, fmt.Errorf("locate the artifact %s: %w", artifact.Name, err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link.String(), nil)
	if err != nil {
		return nil, err
	}
	reply, err := r.app.downloads.Do(request)
	if err != nil {
		// The error itself would put the signed link in the log.
		return nil, fmt.Errorf("download the artifact %s: %w", artifact.Name, errors.Unwrap(err))
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("download the artifact %s: %s", artifact.Name, reply.Status)
	}
	// An archive that is cut off here no longer opens, which is then reported.
	return io.ReadAll(io.LimitReader(reply.Body, results.MaxArchiveSize))
}

// Cancel asks for a run to stop.
func (a Actions) Cancel(ctx context.Context, id int64) error {
	_, err := a.repo.api.Actions.CancelWorkflowRunByID(ctx, a.repo.owner, a.repo.name, id)
	if _, accepted := errors.AsType[*gh.AcceptedError](err); accepted || status(err) == http.StatusConflict {
		return nil
	}
	return err
}

// ActiveRun is a workflow run that has not ended, whoever started it.
type ActiveRun struct{ Path, URL string }

// ActiveRuns lists the unfinished runs of a commit.
func (r *Repo) ActiveRuns(ctx context.Context, commit string) ([]ActiveRun, error) {
	type run struct {
		Path, Status string
		URL          string `json:"html_url"`
	}
	runs, err := pages(func(page gh.ListOptions) ([]run, *gh.Response, error) {
		var list struct {
			Runs []run `json:"workflow_runs"`
		}
		query := fmt.Sprintf("actions/runs?head_sha=%s&per_page=%d&page=%d", url.QueryEscape(commit), page.PerPage, max(page.Page, 1))
		response, err := r.call(ctx, http.MethodGet, query, nil, &list)
		return list.Runs, response, err
	})
	var active []ActiveRun
	for _, run := range runs {
		if path, _, _ := strings.Cut(run.Path, "@"); run.Status != "completed" {
			active = append(active, ActiveRun{path, run.URL})
		}
	}
	return active, err
}
