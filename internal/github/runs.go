package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"
)

// Run is a workflow run, whoever started it.
type Run struct {
	ID      int64
	Attempt int
	// Workflow is the path of its workflow's file, and Event what triggered it.
	Workflow, Event string
	Title, URL      string
	Actor           string
	Branch, Commit  string
	// HeadRepositoryID is that of the repository that has its commit.
	HeadRepositoryID int64
	// Pull is its pull request, if GitHub names exactly one. It names none for a fork.
	Pull int
	// SharedHead means that it names several, so it is not known which it ran for.
	SharedHead bool
	// Conclusion is "" until it has ended.
	Conclusion           string
	CreatedAt, UpdatedAt time.Time
	// StartedAt is when its latest attempt began.
	StartedAt time.Time
}

type runJSON struct {
	ID             int64          `json:"id"`
	Attempt        int            `json:"run_attempt"`
	Path           string         `json:"path"`
	Event          string         `json:"event"`
	Title          string         `json:"display_title"`
	URL            string         `json:"html_url"`
	Actor          userJSON       `json:"actor"`
	Branch         string         `json:"head_branch"`
	Commit         string         `json:"head_sha"`
	Repository     repositoryJSON `json:"repository"`
	HeadRepository repositoryJSON `json:"head_repository"`
	Pulls          []pullJSON     `json:"pull_requests"`
	Status         string         `json:"status"`
	Conclusion     string         `json:"conclusion"`
	CreatedAt      time.Time      `json:"created_at"`
	UpdatedAt      time.Time      `json:"updated_at"`
	StartedAt      time.Time      `json:"run_started_at"`
}

func (r runJSON) run() Run {
	workflow, _, _ := strings.Cut(r.Path, "@")
	run := Run{
		ID: r.ID, Attempt: r.Attempt, Workflow: workflow, Event: r.Event, Title: r.Title, URL: r.URL, Actor: r.Actor.Login,
		Branch: r.Branch, Commit: r.Commit, HeadRepositoryID: r.HeadRepository.ID,
		Conclusion: conclusion(r.Status, r.Conclusion), CreatedAt: r.CreatedAt, UpdatedAt: r.UpdatedAt, StartedAt: r.StartedAt,
	}
	ours := slices.DeleteFunc(slices.Clone(r.Pulls), func(p pullJSON) bool { return p.Base.Repo.ID != r.Repository.ID })
	run.SharedHead = r.Event == "pull_request" && len(ours) > 1
	if len(ours) == 1 {
		run.Pull = ours[0].Number
	}
	return run
}

func conclusion(status, conclusion string) string {
	if status != "completed" {
		return ""
	}
	return cmp.Or(conclusion, "neutral")
}

// Run reads a workflow run.
func (r *Repo) Run(ctx context.Context, id int64) (Run, error) {
	var reply runJSON
	_, err := r.call(ctx, http.MethodGet, fmt.Sprintf("/actions/runs/%d", id), nil, &reply)
	return reply.run(), checked("read the run", err, reply.ID == id && reply.Status != "")
}

// RunFilter chooses workflow runs. What is zero lets all pass.
type RunFilter struct {
	// Workflow is the name of the workflow's file.
	Workflow, Commit, Branch, Event string
	Since                           time.Time
	// ConfirmEmpty asks again if none is listed, which a filtered list at times does for no reason.
	ConfirmEmpty bool
}

// Runs lists workflow runs, newest first. GitHub stops at 1,000.
func (r *Repo) Runs(ctx context.Context, filter RunFilter) ([]Run, error) {
	runs, err := r.listRuns(ctx, filter)
	if len(runs) == 0 && err == nil && filter.ConfirmEmpty {
		return r.listRuns(ctx, filter)
	}
	return runs, err
}

func (r *Repo) listRuns(ctx context.Context, filter RunFilter) ([]Run, error) {
	route := "/actions/runs"
	if filter.Workflow != "" {
		route = "/actions/workflows/" + url.PathEscape(filter.Workflow) + "/runs"
	}
	query := map[string]string{"head_sha": filter.Commit, "branch": filter.Branch, "event": filter.Event}
	if !filter.Since.IsZero() {
		query["created"] = ">=" + timestamp(filter.Since)
	}
	return pages("list the runs", func(page gh.ListOptions) ([]Run, *gh.Response, error) {
		var list struct {
			Runs []runJSON `json:"workflow_runs"`
		}
		response, err := r.call(ctx, http.MethodGet, route+pageQuery(query, page), nil, &list)
		// Taken for an empty list, this would say that a run which we look for never started.
		if err == nil && list.Runs == nil {
			return nil, nil, errMalformed
		}
		runs := make([]Run, len(list.Runs))
		for i, listed := range list.Runs {
			runs[i] = listed.run()
		}
		return runs, response, err
	})
}

// DispatchedRuns is Runs for those that the App itself has dispatched.
func (r *Repo) DispatchedRuns(ctx context.Context, filter RunFilter) ([]Run, error) {
	self, err := r.app.self(ctx)
	if err != nil {
		return nil, err
	}
	filter.Event = "workflow_dispatch"
	runs, err := r.Runs(ctx, filter)
	return slices.DeleteFunc(runs, func(run Run) bool { return run.Actor != self }), err
}
