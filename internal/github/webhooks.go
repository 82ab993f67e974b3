package github

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	gh "github.com/google/go-github/v60/github"
	"github.com/palantir/go-githubapp/githubapp"

	"sweepbot/internal/commands"
	"sweepbot/internal/store"
)

// MaxWebhookSize is the most that GitHub sends.
const MaxWebhookSize = 25 << 20

// WebhookRoute is where GitHub delivers events.
const WebhookRoute = githubapp.DefaultWebhookRoute

// MergeGroup is a commit that a merge queue wants checked.
type MergeGroup struct {
	Base          string `json:"base"`
	Head          string `json:"head"`
	DefaultBranch string `json:"default_branch"`
	RepoURL       string `json:"repo_url"`
	// Pull is the pull request at the group's head, or 0 if its branch does not tell.
	Pull int `json:"pull"`
}

// Webhook is a verified delivery that calls for work.
type Webhook struct {
	store.Event
	MergeGroup *MergeGroup
}

// Webhooks verifies deliveries and passes on those that call for work. GitHub
// is answered with success only once receive has returned nil.
func (a *App) Webhooks(receive func(context.Context, Webhook) error) http.Handler {
	dispatcher := githubapp.NewEventDispatcher([]githubapp.EventHandler{eventHandler(receive)}, a.secret)
	return http.MaxBytesHandler(dispatcher, MaxWebhookSize)
}

type eventHandler func(context.Context, Webhook) error

func (eventHandler) Handles() []string {
	return []string{"pull_request", "issue_comment", "check_run", "check_suite", "workflow_run", "workflow_job", "merge_group"}
}

func (receive eventHandler) Handle(ctx context.Context, kind, delivery string, payload []byte) error {
	event, err := gh.ParseWebHook(kind, payload)
	if err == nil && delivery == "" {
		err = errors.New("missing delivery id")
	}
	if err != nil {
		return githubapp.ValidationError{EventType: kind, DeliveryID: delivery, Cause: err}
	}
	hook := reduce(event, delivery, time.Now())
	source, ok := event.(interface {
		GetRepo() *gh.Repository
		GetInstallation() *gh.Installation
	})
	if !ok || hook == (Webhook{}) || source.GetInstallation().GetID() == 0 {
		return nil
	}
	repository := source.GetRepo()
	hook.Delivery = delivery
	hook.Repo = store.Repo{ID: repository.GetID(), Installation: source.GetInstallation().GetID(), Owner: repository.GetOwner().GetLogin(), Name: repository.GetName()}
	return receive(ctx, hook)
}

// reduce keeps what matters of an event, which for most is nothing.
func reduce(event any, delivery string, now time.Time) (hook Webhook) {
	switch e := event.(type) {
	case *gh.PullRequestEvent:
		hook.Event = reducePull(e)
	case *gh.IssueCommentEvent:
		hook.Event = reduceComment(e)
	case *gh.CheckRunEvent:
		hook.Event = reduceCheckRun(e, delivery, now)
	case *gh.CheckSuiteEvent:
		if e.GetAction() == "rerequested" {
			hook.Event = store.Event{Head: e.GetCheckSuite().GetHeadSHA(), Recheck: true}
		}
	case *gh.WorkflowRunEvent:
		if run := e.GetWorkflowRun(); run.GetEvent() == "workflow_dispatch" {
			hook.Event = store.Event{RunID: run.GetID(), Attempt: run.GetRunAttempt(), MayBeOurs: true}
		}
	case *gh.WorkflowJobEvent:
		if job := e.GetWorkflowJob(); e.GetAction() == "completed" {
			hook.Event = store.Event{RunID: job.GetRunID(), Attempt: int(job.GetRunAttempt())}
		}
	case *gh.MergeGroupEvent:
		if e.GetAction() == "checks_requested" {
			hook.MergeGroup = reduceMergeGroup(e)
		}
	}
	return hook
}

func isPerson(user *gh.User) bool { return user.GetType() != "Bot" }

func reducePull(e *gh.PullRequestEvent) store.Event {
	pull := e.GetPullRequest()
	event := store.Event{Pull: pull.GetNumber(), Check: true}
	switch e.GetAction() {
	case "opened", "reopened", "unlabeled":
	case "synchronize":
		event.PushedAt = pull.GetUpdatedAt().Time
	case "edited":
		if e.GetChanges().GetBase() == nil {
			return store.Event{}
		}
	case "labeled":
		if label, head, at := e.GetLabel().GetName(), pull.GetHead().GetSHA(), pull.GetUpdatedAt().Time; isPerson(e.GetSender()) {
			// The signature does not cover the delivery's id, so the event's own fields name it.
			source := fmt.Sprintf("label-%x", sha256.Sum256(fmt.Append(nil, label, "\n", head, "\n", at.Unix(), "\n", e.GetSender().GetID())))
			event.Request = &store.Request{Source: source[:30], Kind: store.ByLabel, Actor: e.GetSender().GetLogin(), Body: label, Head: head, AskedAt: at}
		}
	default:
		return store.Event{}
	}
	return event
}

// reduceComment takes only new comments: anyone who can write can edit anyone's.
func reduceComment(e *gh.IssueCommentEvent) store.Event {
	comment := e.GetComment()
	if e.GetAction() != "created" || e.Issue == nil || !e.Issue.IsPullRequest() || !isPerson(comment.GetUser()) || !commands.Addressed(comment.GetBody()) {
		return store.Event{}
	}
	return store.Event{Pull: e.Issue.GetNumber(), Request: &store.Request{
		Source: fmt.Sprintf("comment-%d", comment.GetID()), Kind: store.ByComment, CommentID: comment.GetID(),
		Actor: comment.GetUser().GetLogin(), Body: comment.GetBody(), AskedAt: comment.GetCreatedAt().Time,
	}}
}

func reduceCheckRun(e *gh.CheckRunEvent, delivery string, now time.Time) store.Event {
	var event store.Event
	var digest []byte
	if _, err := fmt.Sscanf(e.GetCheckRun().GetExternalID(), externalIDFormat, &event.Pull, &digest); err != nil || event.Pull == 0 {
		return store.Event{}
	}
	switch {
	case e.GetAction() == "rerequested":
		event.Recheck = true
	case e.GetAction() == "requested_action" && e.RequestedAction != nil && e.RequestedAction.Identifier == string(commands.Changelog):
		event.Request = &store.Request{
			Source: fmt.Sprintf("button-%x", sha256.Sum256([]byte(delivery)))[:31], Kind: store.ByButton, Actor: e.GetSender().GetLogin(),
			Body: commands.Trigger + " " + e.RequestedAction.Identifier, Head: e.GetCheckRun().GetHeadSHA(), AskedAt: now,
		}
	default:
		return store.Event{}
	}
	return event
}

var queueBranch = regexp.MustCompile(`/pr-(\d+)-[0-9a-f]+$`)

func reduceMergeGroup(e *gh.MergeGroupEvent) *MergeGroup {
	group := e.GetMergeGroup()
	reduced := &MergeGroup{Base: group.GetBaseSHA(), Head: group.GetHeadSHA(), DefaultBranch: e.GetRepo().GetDefaultBranch(), RepoURL: e.GetRepo().GetHTMLURL()}
	if m := queueBranch.FindStringSubmatch(group.GetHeadRef()); m != nil {
		reduced.Pull, _ = strconv.Atoi(m[1]) // Out of range, it names no pull request either way.
	}
	return reduced
}
