package github

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"
	"github.com/palantir/go-githubapp/githubapp"

	"sweepbot/internal/commands"
	"sweepbot/internal/store"
)

// maxWebhookSize is the most that GitHub sends.
const maxWebhookSize = 25 << 20

// WebhookRoute is where GitHub delivers events.
const WebhookRoute = githubapp.DefaultWebhookRoute

// MergeGroup is a commit that a merge queue wants checked. Its JSON form is queued.
type MergeGroup struct {
	Base string `json:"base"`
	Head string `json:"head"`
	// Pull is the pull request at the group's head, or 0 if its branch does not tell.
	Pull          int    `json:"pull"`
	DefaultBranch string `json:"default_branch"`
	RepoURL       string `json:"repo_url"`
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
	return http.MaxBytesHandler(dispatcher, maxWebhookSize)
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
		hook = reduceCheckRun(e, delivery, now)
	case *gh.CheckSuiteEvent:
		if e.GetAction() == "rerequested" {
			hook.Event = store.Event{Commit: e.GetCheckSuite().GetHeadSHA(), Recheck: true}
		}
	case *gh.WorkflowRunEvent:
		if run := e.GetWorkflowRun(); run.GetEvent() == "workflow_dispatch" {
			hook.Event = store.Event{RunID: run.GetID()}
		}
	case *gh.WorkflowJobEvent:
		if job := e.GetWorkflowJob(); e.GetAction() == "completed" {
			hook.Event = store.Event{RunID: job.GetRunID(), OfJob: true}
		}
	case *gh.MergeGroupEvent:
		if e.GetAction() == "checks_requested" {
			hook.MergeGroup = reduceMergeGroup(e)
		}
	}
	return hook
}

// sourceOf names a request that has no id of its own. The name goes into an HTML comment.
func sourceOf(kind store.RequestKind, parts ...string) string {
	digest := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return fmt.Sprintf("%s-%x", kind, digest[:12])
}

func isPerson(user *gh.User) bool { return user.GetType() != "Bot" }

func reducePull(e *gh.PullRequestEvent) store.Event {
	pull := e.GetPullRequest()
	event := store.Event{Pull: pull.GetNumber(), Check: true}
	switch e.GetAction() {
	case "unlabeled":
	case "opened":
		event.Head = store.Head{SHA: pull.GetHead().GetSHA()}
	case "synchronize", "reopened":
		event.Head = store.Head{SHA: pull.GetHead().GetSHA(), PushedAt: pull.GetUpdatedAt().Time}
	case "edited":
		if e.GetChanges().GetBase() == nil {
			return store.Event{}
		}
	case "labeled":
		if label, head, at := e.GetLabel().GetName(), pull.GetHead().GetSHA(), pull.GetUpdatedAt().Time; isPerson(e.GetSender()) {
			// The signature does not cover the delivery's id, so the event's own fields name it.
			source := sourceOf(store.ByLabel, label, head, at.String(), e.GetSender().GetLogin())
			event.Request = &store.Request{Source: source, Kind: store.ByLabel, Actor: e.GetSender().GetLogin(), Body: label, Head: head, AskedAt: at}
		}
	default:
		return store.Event{}
	}
	return event
}

// reduceComment takes only new comments: anyone who can write can edit anyone's.
func reduceComment(e *gh.IssueCommentEvent) store.Event {
	comment := e.GetComment()
	if e.GetAction() != "created" || e.Issue == nil || !e.Issue.IsPullRequest() || !isPerson(comment.GetUser()) || !commands.MayHold(comment.GetBody()) {
		return store.Event{}
	}
	return store.Event{Pull: e.Issue.GetNumber(), Request: &store.Request{
		Source: fmt.Sprintf("comment-%d", comment.GetID()), Kind: store.ByComment, CommentID: comment.GetID(),
		Actor: comment.GetUser().GetLogin(), Body: comment.GetBody(), AskedAt: comment.GetCreatedAt().Time,
	}}
}

func reduceCheckRun(e *gh.CheckRunEvent, delivery string, now time.Time) (hook Webhook) {
	subject, ours := subjectOf(e.GetCheckRun())
	switch action := e.GetAction(); {
	case !ours:
	case action == "rerequested" && subject.QueueBase != "":
		hook.MergeGroup = mergeGroup(e.GetRepo(), subject)
	case action == "rerequested":
		hook.Event = store.Event{Pull: subject.Pull, Recheck: true}
	case action == "requested_action" && e.RequestedAction != nil && e.RequestedAction.Identifier == string(commands.Changelog):
		hook.Event = store.Event{Pull: subject.Pull, Request: &store.Request{
			Source: sourceOf(store.ByButton, delivery), Kind: store.ByButton, Actor: e.GetSender().GetLogin(),
			Body: commands.Trigger + " " + e.RequestedAction.Identifier, Head: subject.Commit, AskedAt: now,
		}}
	}
	return hook
}

var queueBranch = regexp.MustCompile(`/pr-(\d{1,9})-[0-9a-f]+$`)

func reduceMergeGroup(e *gh.MergeGroupEvent) *MergeGroup {
	group := e.GetMergeGroup()
	subject := Subject{Commit: group.GetHeadSHA(), QueueBase: group.GetBaseSHA()}
	if m := queueBranch.FindStringSubmatch(group.GetHeadRef()); m != nil {
		subject.Pull, _ = strconv.Atoi(m[1]) // The pattern allows only digits.
	}
	return mergeGroup(e.GetRepo(), subject)
}

func mergeGroup(repository *gh.Repository, s Subject) *MergeGroup {
	return &MergeGroup{Base: s.QueueBase, Head: s.Commit, Pull: s.Pull, DefaultBranch: repository.GetDefaultBranch(), RepoURL: repository.GetHTMLURL()}
}
