package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	gh "github.com/google/go-github/v60/github"

	"sweepbot/internal/apierror"
)

// Dispatch starts a workflow on a branch. It returns the run's id, or 0 where GitHub
// accepts without naming it. Unless an error has NoEffect set, a run may exist all the same.
func (r *Repo) Dispatch(ctx context.Context, workflow, branch string, inputs map[string]string) (int64, error) {
	request := struct {
		Ref              string            `json:"ref"`
		Inputs           map[string]string `json:"inputs"`
		ReturnRunDetails bool              `json:"return_run_details"`
	}{branch, inputs, true}
	var reply struct {
		ID int64 `json:"workflow_run_id"`
	}
	_, err := r.call(ctx, http.MethodPost, "/actions/workflows/"+url.PathEscape(workflow)+"/dispatches", request, &reply)
	return reply.ID, wrap("dispatch the workflow", err)
}

// RerunFailedJobs asks for a run's failed and cancelled jobs to run again. Its errors are like those of Dispatch.
func (r *Repo) RerunFailedJobs(ctx context.Context, run int64) error {
	_, err := r.api.Actions.RerunFailedJobsByID(ctx, r.owner, r.name, run)
	return wrap("re-run the failed jobs", err)
}

// CancelRun asks for a run to stop. With force, so do the jobs that are set to run
// whatever happens. A run that has ended is no error.
func (r *Repo) CancelRun(ctx context.Context, run int64, force bool) error {
	action := "cancel"
	if force {
		action = "force-cancel"
	}
	_, err := r.call(ctx, http.MethodPost, fmt.Sprintf("/actions/runs/%d/%s", run, action), nil, nil)
	if _, accepted := errors.AsType[*gh.AcceptedError](err); accepted {
		return nil
	}
	err = checked("cancel the run", err, false) // Only a 202 says that GitHub has taken it.
	if apierror.Of(err).Status == http.StatusConflict {
		return nil
	}
	return err
}

// Job is a job of a workflow run.
type Job struct {
	ID        int64
	Name, URL string
	// Conclusion is "" until it has ended.
	Conclusion string
	// Runner is the machine that ran it.
	Runner   string
	Duration time.Duration
	EndedAt  time.Time
}

// jobPageSizes are tried in turn. For a large run, GitHub can fail every request for a full page.
var jobPageSizes = []int{pageSize, 30, 10}

// Jobs lists the jobs of a run's latest attempt.
func (r *Repo) Jobs(ctx context.Context, run int64) (jobs []Job, err error) {
	for _, size := range jobPageSizes {
		jobs, err = r.jobs(ctx, run, size)
		if apierror.Of(err).Status < http.StatusInternalServerError {
			break
		}
	}
	return jobs, err
}

func (r *Repo) jobs(ctx context.Context, run int64, perPage int) ([]Job, error) {
	return pages("list the run's jobs", func(page gh.ListOptions) ([]Job, *gh.Response, error) {
		page.PerPage = perPage
		list, response, err := r.api.Actions.ListWorkflowJobs(ctx, r.owner, r.name, run, &gh.ListWorkflowJobsOptions{ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		if list.Jobs == nil || len(list.Jobs) == 0 && list.GetTotalCount() > 0 {
			return nil, nil, errMalformed
		}
		jobs := make([]Job, len(list.Jobs))
		for i, job := range list.Jobs {
			jobs[i] = Job{
				ID: job.GetID(), Name: job.GetName(), URL: job.GetHTMLURL(), Conclusion: conclusion(job.GetStatus(), job.GetConclusion()),
				Runner: job.GetRunnerName(), EndedAt: job.GetCompletedAt().Time, Duration: max(job.GetCompletedAt().Sub(job.GetStartedAt().Time), 0),
			}
		}
		return jobs, response, nil
	})
}
