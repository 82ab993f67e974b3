package fake

import (
	"slices"

	"github.com/google/go-github/v60/github"
)

// payload has the fields of all events.
type payload struct {
	Action          string                    `json:"action,omitempty"`
	Number          int                       `json:"number,omitempty"`
	Ref             string                    `json:"ref,omitempty"`
	Before          string                    `json:"before,omitempty"`
	After           string                    `json:"after,omitempty"`
	Changes         *github.EditChange        `json:"changes,omitempty"`
	Label           *labelJSON                `json:"label,omitempty"`
	PullRequest     *pullJSON                 `json:"pull_request,omitempty"`
	Issue           *github.Issue             `json:"issue,omitempty"`
	Comment         any                       `json:"comment,omitempty"` // An issue's or a review's, by the event.
	Review          *github.PullRequestReview `json:"review,omitempty"`
	CheckRun        *checkJSON                `json:"check_run,omitempty"`
	CheckSuite      *suiteJSON                `json:"check_suite,omitempty"`
	RequestedAction *github.RequestedAction   `json:"requested_action,omitempty"`
	MergeGroup      *github.MergeGroup        `json:"merge_group,omitempty"`
	Workflow        *github.Workflow          `json:"workflow,omitempty"`
	WorkflowRun     *runJSON                  `json:"workflow_run,omitempty"`
	WorkflowJob     *jobJSON                  `json:"workflow_job,omitempty"`
	Repository      repositoryJSON            `json:"repository"`
	Sender          *github.User              `json:"sender"`
	Installation    github.Installation       `json:"installation"`
}

// emit queues an event, if the App can see the repository and subscribes to it.
func (g *GitHub) emit(event, sender string, p payload) {
	if !g.visible() || !slices.Contains(g.app.Events, event) {
		return
	}
	id := g.installation.id
	p.Repository = g.repositoryJSON(g.owner)
	p.Sender = g.userJSON(sender)
	p.Installation = github.Installation{ID: &id, NodeID: nodeID(id)}
	g.post(Delivery{Event: event, Action: p.Action, installation: id, repository: g.RepositoryID()}, p)
}
