package fake

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"sweepbot/internal/lists"

	"github.com/google/go-github/v60/github"
)

const (
	dispatchEvent = "workflow_dispatch"
	// maxSearchResults is where a filtered list of runs ends.
	maxSearchResults = 1000
)

var runFilters = []string{"actor", "branch", "check_suite_id", "created", "event", "head_sha", "status"}

func (g *GitHub) listRuns(c *call) (reply, error) {
	file := c.PathValue("workflow")
	if r := last(g.runs, func(r *Run) bool { return *idOf(r.Workflow) == c.id("workflow") }); r != nil {
		file = r.Workflow
	} else if file != "" {
		if _, err := g.workflowText(g.defaultBranch, file); err != nil {
			return reply{}, err
		}
	}
	created, err := parsePeriod(cmp.Or(c.query.Get("created"), "*..*"))
	if err != nil {
		return reply{}, err
	}
	runs := where(g.runs, func(r *Run) bool {
		return (file == "" || r.Workflow == file) && created.holds(r.Created) &&
			c.passes("event", r.Event) && c.passes("actor", r.Actor) &&
			c.passes("branch", r.Branch) && c.passes("head_sha", r.HeadSHA) &&
			c.passes("check_suite_id", strconv.FormatInt(r.ID, 10)) &&
			(c.passes("status", r.Status) || c.passes("status", r.Conclusion))
	})
	sortByTime(runs, func(r *Run) time.Time { return r.Created }, "desc")
	total := len(runs)
	if slices.ContainsFunc(runFilters, c.query.Has) {
		runs = runs[:min(total, maxSearchResults)]
	}
	return ok(struct {
		Total int       `json:"total_count"`
		Runs  []runJSON `json:"workflow_runs"`
	}{total, lists.Map(page(c, runs), func(r *Run) runJSON {
		body := g.runJSON(r)
		if c.query.Get("exclude_pull_requests") == "true" {
			body.PullRequests = []github.PullRequest{}
		}
		return body
	})}), nil
}

// withRun hands a handler the run that the path names.
func (g *GitHub) withRun(handle func(*call, *Run) (reply, error)) func(*call) (reply, error) {
	return func(c *call) (reply, error) {
		r, err := g.run(c.id("run"))
		if err != nil {
			return reply{}, err
		}
		return handle(c, r)
	}
}

func (g *GitHub) getRun(_ *call, r *Run) (reply, error) { return ok(g.runJSON(r)), nil }

var errRunCompleted = refuse(http.StatusConflict, "Cannot cancel a workflow run that is completed.")

func (g *GitHub) requestCancel(_ *call, r *Run) (reply, error) {
	if r.Status == Completed {
		return reply{}, errRunCompleted
	}
	r.CancelRequests++
	if r.ignoresCancel {
		return accepted(), nil
	}
	return accepted(), g.cancel(r)
}

func (g *GitHub) requestForceCancel(_ *call, r *Run) (reply, error) {
	if r.Status == Completed {
		return reply{}, errRunCompleted
	}
	g.forceCancel(r)
	return accepted(), nil
}

func (g *GitHub) requestRerun(_ *call, r *Run) (reply, error) {
	r.RerunRequests++
	return created(struct{}{}), g.rerun(r, BotLogin)
}

func (g *GitHub) listJobs(c *call, r *Run) (reply, error) {
	if limit := g.options.JobsPageLimit; limit > 0 && c.pageSize() > limit {
		return reply{}, refuse(http.StatusBadGateway, "Server Error")
	}
	jobs := r.Jobs
	if c.PathValue("attempt") != "" {
		attempt := int(c.id("attempt"))
		if attempt < 1 || attempt > r.Attempt {
			return reply{}, errNotFound
		}
		jobs = where(r.allJobs(), func(j Job) bool { return j.Attempt == attempt })
	} else if c.query.Get("filter") == "all" {
		jobs = r.allJobs()
	}
	return ok(struct {
		Total int       `json:"total_count"`
		Jobs  []jobJSON `json:"jobs"`
	}{len(jobs), lists.Map(page(c, jobs), func(j Job) jobJSON { return g.jobJSON(r, j) })}), nil
}

func (r *Run) allJobs() []Job { return slices.Concat(r.Earlier, r.Jobs) }

func (g *GitHub) job(id int64) (*Run, Job, error) {
	for _, r := range slices.Backward(g.runs) {
		if job := last(r.allJobs(), func(j Job) bool { return j.ID == id }); job.ID != 0 {
			return r, job, nil
		}
	}
	return nil, Job{}, errNotFound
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
	workflow := g.workflowJSON(r)
	// They are the ones that are open now, as they are now, and never a fork's.
	pulls := g.pullLinks(func(p *PullRequest) bool {
		return r.headOwner == g.owner && (p.HeadSHA == r.HeadSHA || p.Branch == r.Branch)
	})
	link := func(tail string) *string { return g.apiLink("/actions/runs/%d%s", r.ID, tail) }
	return runJSON{
		WorkflowRun: github.WorkflowRun{
			ID: &r.ID, NodeID: nodeID(r.ID), Name: &r.Title, DisplayTitle: &r.Title, RunNumber: &r.number, RunAttempt: &r.Attempt,
			Event: &r.Event, Status: &r.Status, Actor: g.userJSON(r.Actor), TriggeringActor: g.userJSON(r.trigger), CheckSuiteID: &r.ID,
			WorkflowID: workflow.ID, WorkflowURL: workflow.URL, HeadBranch: &r.Branch, HeadSHA: &r.HeadSHA,
			HeadCommit: &github.HeadCommit{
				ID: &r.HeadSHA, TreeID: &r.head.tree, Message: &r.head.message, Timestamp: stamp(r.head.committer.when),
				Author: signatureJSON(r.head.author), Committer: signatureJSON(r.head.committer),
			},
			CreatedAt: stamp(r.Created), RunStartedAt: stamp(r.Started), UpdatedAt: stamp(r.Updated),
			URL: link(""), HTMLURL: g.webLink("/actions/runs/%d", r.ID), CheckSuiteURL: g.apiLink("/check-suites/%d", r.ID),
			JobsURL: link("/jobs"), LogsURL: link("/logs"), ArtifactsURL: link("/artifacts"),
			CancelURL: link("/cancel"), RerunURL: link("/rerun"),
		},
		Path: workflow.Path, Conclusion: orNull(r.Conclusion),
		Repository: g.repositoryJSON(g.owner), HeadRepository: g.repositoryJSON(r.headOwner), PullRequests: pulls,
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
			RunID: &r.ID, RunAttempt: new(int64(j.Attempt)), WorkflowName: &r.Title, HeadBranch: &r.Branch, HeadSHA: &r.HeadSHA,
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
		body.RunnerID = idOf(j.Node)
		body.RunnerName = &j.Node
	}
	return body
}
