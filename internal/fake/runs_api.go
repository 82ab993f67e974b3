package fake

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v60/github"
)

const dispatchEvent = "workflow_dispatch"

func (g *GitHub) listRuns(c *call) (reply, error) {
	file := c.PathValue("workflow")
	if file != "" {
		if _, err := g.workflowText(DefaultBranch, file); err != nil {
			return reply{}, err
		}
	}
	bound, isBound := strings.CutPrefix(cmp.Or(c.query.Get("created"), ">="), ">=")
	if !isBound {
		return reply{}, invalid("The simulator understands only created=>=TIME")
	}
	since, err := parseTime(bound)
	runs := where(g.runs, func(r *Run) bool {
		return (file == "" || r.Workflow == file) && !r.Created.Before(since) &&
			c.passes("event", r.Event) && c.passes("actor", r.Actor) &&
			c.passes("branch", r.Branch) && c.passes("head_sha", r.HeadSHA) &&
			(c.passes("status", r.Status) || c.passes("status", r.Conclusion))
	})
	slices.Reverse(runs)
	return ok(struct {
		Total int       `json:"total_count"`
		Runs  []runJSON `json:"workflow_runs"`
	}{len(runs), each(page(c, runs), g.runJSON)}), err
}

func (g *GitHub) getRun(c *call) (reply, error) {
	r, err := g.run(c.id("run"))
	if err != nil {
		return reply{}, err
	}
	return ok(g.runJSON(r)), nil
}

func (g *GitHub) requestCancel(c *call) (reply, error) {
	r, err := g.run(c.id("run"))
	if err != nil {
		return reply{}, err
	}
	if r.Status == Completed {
		return reply{}, refuse(http.StatusConflict, "Cannot cancel a workflow run that is completed.")
	}
	return reply{http.StatusAccepted, struct{}{}}, g.cancel(r)
}

func (g *GitHub) listJobs(c *call) (reply, error) {
	r, err := g.run(c.id("run"))
	if err != nil {
		return reply{}, err
	}
	return ok(struct {
		Total int       `json:"total_count"`
		Jobs  []jobJSON `json:"jobs"`
	}{len(r.Jobs), each(page(c, r.Jobs), func(j Job) jobJSON { return g.jobJSON(r, j) })}), nil
}

func (g *GitHub) workflowJSON(r *Run) *github.Workflow {
	return &github.Workflow{
		ID: idOf(r.Workflow), Path: new(workflowFolder + r.Workflow), State: new("active"),
		URL: g.apiLink("/actions/workflows/%s", r.Workflow),
	}
}

type runJSON struct {
	github.WorkflowRun
	Path           *string              `json:"path"`
	Conclusion     *string              `json:"conclusion"`
	Repository     repositoryJSON       `json:"repository"`
	HeadRepository repositoryJSON       `json:"head_repository"`
	PullRequests   []github.PullRequest `json:"pull_requests"`
}

func (g *GitHub) runJSON(r *Run) runJSON {
	workflow, home, actor := g.workflowJSON(r), g.repositoryJSON(g.owner), g.userJSON(r.Actor)
	link := func(tail string) *string { return g.apiLink("/actions/runs/%d%s", r.ID, tail) }
	return runJSON{
		WorkflowRun: github.WorkflowRun{
			ID: &r.ID, NodeID: nodeID(r.ID), Name: &r.Title, DisplayTitle: &r.Title, RunNumber: &r.number, RunAttempt: &r.Attempt,
			Event: &r.Event, Status: &r.Status, Actor: actor, TriggeringActor: actor,
			WorkflowID: workflow.ID, WorkflowURL: workflow.URL, HeadBranch: &r.Branch, HeadSHA: &r.HeadSHA,
			HeadCommit: &github.HeadCommit{
				ID: &r.HeadSHA, TreeID: &r.head.tree, Message: &r.head.message, Timestamp: stamp(r.head.committer.when),
				Author: signatureJSON(r.head.author), Committer: signatureJSON(r.head.committer),
			},
			CreatedAt: stamp(r.Created), RunStartedAt: stamp(r.Created), UpdatedAt: stamp(r.Updated),
			URL: link(""), HTMLURL: g.webLink("/actions/runs/%d", r.ID), CheckSuiteURL: g.apiLink("/check-suites/%d", r.ID),
			JobsURL: link("/jobs"), LogsURL: link("/logs"), ArtifactsURL: link("/artifacts"),
			CancelURL: link("/cancel"), RerunURL: link("/rerun"),
		},
		Path: workflow.Path, Conclusion: orNull(r.Conclusion),
		Repository: home, HeadRepository: home, PullRequests: g.pullsAt(r.HeadSHA),
	}
}

type jobJSON struct {
	github.WorkflowJob
	Conclusion      *string           `json:"conclusion"`
	CompletedAt     *github.Timestamp `json:"completed_at"`
	Labels          []string          `json:"labels"`
	RunnerID        *int64            `json:"runner_id"`
	RunnerName      *string           `json:"runner_name"`
	RunnerGroupID   null              `json:"runner_group_id"`
	RunnerGroupName null              `json:"runner_group_name"`
}

func (g *GitHub) jobJSON(r *Run, j Job) jobJSON {
	body := jobJSON{
		WorkflowJob: github.WorkflowJob{
			ID: &j.ID, NodeID: nodeID(j.ID), Name: &j.Name, Status: &j.Status,
			RunID: &r.ID, RunAttempt: new(int64(r.Attempt)), WorkflowName: &r.Title, HeadBranch: &r.Branch, HeadSHA: &r.HeadSHA,
			CreatedAt: stamp(j.Created), StartedAt: stamp(j.Started),
			URL: g.apiLink("/actions/jobs/%d", j.ID), HTMLURL: g.webLink("/actions/runs/%d/job/%d", r.ID, j.ID),
			RunURL: g.apiLink("/actions/runs/%d", r.ID), CheckRunURL: g.apiLink("/check-runs/%d", j.ID),
		},
		Conclusion: orNull(j.Conclusion), CompletedAt: stamp(j.Finished), Labels: []string{},
	}
	if !j.Skipped {
		body.Labels = []string{j.Label}
	}
	if j.Status == InProgress || j.Conclusion == Success || j.Conclusion == Failure {
		body.RunnerID, body.RunnerName = idOf(j.Node), &j.Node
	}
	return body
}
