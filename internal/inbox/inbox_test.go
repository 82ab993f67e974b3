package inbox_test

import (
	"reflect"
	"regexp"
	"testing"
	"time"

	"sweepbot/internal/commands"
	"sweepbot/internal/github"
	"sweepbot/internal/inbox"
	"sweepbot/internal/report"
	"sweepbot/internal/store"
)

var (
	noon   = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	person = github.User{Login: "ada"}
	bot    = github.User{Login: "renovate[bot]", Bot: true}
	public = github.Repository{Identity: github.Identity{ID: 1, Installation: 10, Owner: "acme", Name: "benchmarks"}, DefaultBranch: "main"}
)

func hour(n int) time.Time { return noon.Add(time.Duration(n) * time.Hour) }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func hookOf(event github.Event) github.Webhook {
	return github.Webhook{Delivery: "guid", SentAt: hour(1), Repository: public, Event: event}
}

func pullEvent(action github.PullAction, sender github.User, label string) github.PullEvent {
	return github.PullEvent{Action: action, Pull: github.Pull{Number: 7, Head: "head", UpdatedAt: noon}, Sender: sender, Label: label}
}

func comment(changes ...func(*github.Comment)) github.Comment {
	c := github.Comment{Kind: github.IssueComment, ID: 5, Pull: 7, Author: person, Body: "/sweep", CreatedAt: noon, UpdatedAt: noon}
	for _, change := range changes {
		change(&c)
	}
	return c
}

func edited(c *github.Comment) { c.UpdatedAt = hour(1) }

func review(kind github.CommentKind) func(*github.Comment) {
	return func(c *github.Comment) {
		c.Kind = kind
		c.Commit = "reviewed"
	}
}

func TestEventOf(t *testing.T) {
	pull, pushed := store.Pull(7), store.Head{SHA: "head", PushedAt: noon}
	push := &store.Request{Kind: store.ByPush, Actor: "ada", Head: "head", AskedAt: noon}
	inReview := &store.Request{Kind: store.ByReview, Actor: "ada", Body: "/sweep", Head: "reviewed", AskedAt: noon}
	commented := func(change func(*github.Comment)) github.Event { return github.CommentEvent{Comment: comment(change)} }
	target := github.CheckTarget{Commit: "head", Pull: 7}
	button := func(verb commands.Verb) github.Event {
		return github.ButtonEvent{Target: target, Button: string(verb), Sender: person}
	}
	click := func(body string) store.Event {
		return store.Event{Subject: pull, Request: &store.Request{Kind: store.ByButton, Actor: "ada", Body: body, Head: "head", AskedAt: hour(1)}}
	}
	for name, c := range map[string]struct {
		event github.Event
		want  store.Event
	}{
		"opened":             {pullEvent(github.PullOpened, person, ""), store.Event{Subject: pull, Check: true, Head: store.Head{SHA: "head"}, Request: push}},
		"pushed":             {pullEvent(github.PullPushed, person, ""), store.Event{Subject: pull, Check: true, Head: pushed, Request: push}},
		"pushed by a bot":    {pullEvent(github.PullPushed, bot, ""), store.Event{Subject: pull, Check: true, Head: pushed}},
		"reopened":           {pullEvent(github.PullReopened, person, ""), store.Event{Subject: pull, Check: true, Head: pushed}},
		"closed":             {pullEvent(github.PullClosed, person, ""), store.Event{Subject: pull, Check: true}},
		"given another base": {pullEvent(github.PullEdited, person, ""), store.Event{Subject: pull, Check: true}},
		"a label is removed": {pullEvent(github.PullUnlabeled, person, "sweep"), store.Event{Subject: pull, Check: true}},
		"labelled by a bot":  {pullEvent(github.PullLabeled, bot, "sweep"), store.Event{Subject: pull, Check: true}},
		"labelled": {
			pullEvent(github.PullLabeled, person, "sweep"),
			store.Event{Subject: pull, Check: true, Request: &store.Request{Kind: store.ByLabel, Actor: "ada", Body: "sweep", Head: "head", AskedAt: noon}},
		},
		"a command": {
			github.CommentEvent{Comment: comment()},
			store.Event{Subject: pull, Request: &store.Request{Kind: store.ByComment, CommentID: 5, Actor: "ada", Body: "/sweep", AskedAt: noon}},
		},
		"a command in a review":           {commented(review(github.Review)), store.Event{Subject: pull, Request: inReview}},
		"a command in a review's comment": {commented(review(github.ReviewComment)), store.Event{Subject: pull, Request: inReview}},
		"prose":                           {commented(func(c *github.Comment) { c.Body = "Try /sweep later" }), store.Event{}},
		"a bot's command":                 {commented(func(c *github.Comment) { c.Author = bot }), store.Event{}},
		"a command on an issue":           {commented(func(c *github.Comment) { c.Pull = 0 }), store.Event{}},
		"the button to run":               {button(commands.Run), click("/sweep")},
		"the button to retry":             {button(commands.Retry), click("/sweep retry")},
		"the button to repair":            {button(commands.Changelog), click("/sweep changelog")},
		"a button that no check has":      {button("approve"), store.Event{}},
		"a button of no pull request":     {github.ButtonEvent{Button: string(commands.Run), Sender: person}, store.Event{}},
		"a check is re-run":               {github.CheckEvent{Target: target, Rerun: true}, store.Event{Subject: pull, Check: true, Recheck: true}},
		"a suite is re-run":               {github.CheckEvent{Target: github.CheckTarget{Commit: "head"}, Rerun: true}, store.Event{Commit: "head", Check: true, Recheck: true}},
		"a merge group": {
			github.CheckEvent{Target: github.CheckTarget{Commit: "group", Pull: 7, QueueBase: "base"}},
			store.Event{Subject: store.Subject{Kind: store.MergeGroupSubject, Pull: 7, Head: "group", Base: "base"}, Check: true},
		},
		"a job has ended": {github.JobEvent{RunID: 9}, store.Event{Run: store.RunNews{Backend: commands.DefaultBackend, ID: 9, OfJob: true}}},
		"a dispatched run": {
			github.RunEvent{Run: github.Run{ID: 9, Attempt: 2, Event: "workflow_dispatch"}},
			store.Event{Run: store.RunNews{Backend: commands.DefaultBackend, ID: 9, Attempt: 2}},
		},
		"an installation": {github.InstallationEvent{Gained: true}, store.Event{}},
	} {
		t.Run(name, func(t *testing.T) {
			got, matters := inbox.EventOf(hookOf(c.event))
			equal(t, "matters", matters, c.want != store.Event{})
			if matters {
				c.want.Repo = public.ID
				c.want.OnTime = true
			}
			if got.Request != nil {
				got.Request.Source = ""
			}
			equal(t, "request", got.Request, c.want.Request)
			got.Request = c.want.Request
			equal(t, "event", got, c.want)
		})
	}
}

func TestEachRequestHasOneSourceHoweverItIsDelivered(t *testing.T) {
	click := github.ButtonEvent{Target: github.CheckTarget{Pull: 7}, Button: string(commands.Run)}
	secondClick := hookOf(click)
	secondClick.Delivery = "another guid"
	labelledAgain := pullEvent(github.PullLabeled, person, "sweep")
	labelledAgain.Pull.UpdatedAt = hour(1)
	fitsMarker := regexp.MustCompile(`^[a-z]+(-[a-z0-9]+)+$`)
	seen := map[string]string{}
	for name, hook := range map[string]github.Webhook{
		"a comment":               hookOf(github.CommentEvent{Comment: comment()}),
		"a review with that id":   hookOf(github.CommentEvent{Comment: comment(review(github.Review))}),
		"a review's comment":      hookOf(github.CommentEvent{Comment: comment(review(github.ReviewComment))}),
		"a push":                  hookOf(pullEvent(github.PullPushed, person, "")),
		"a label":                 hookOf(pullEvent(github.PullLabeled, person, "sweep")),
		"a label that has markup": hookOf(pullEvent(github.PullLabeled, person, "--> <b>")),
		"the same label later":    hookOf(labelledAgain),
		"a click":                 hookOf(click),
		"a second click":          secondClick,
	} {
		event, _ := inbox.EventOf(hook)
		source := event.Request.Source
		if seen[source] != "" || !fitsMarker.MatchString(source) {
			t.Errorf("%s: got %q, which %q has", name, source, seen[source])
		}
		seen[source] = name

		hook.Late = true
		if event.Request.Kind != store.ByButton {
			hook.Delivery = "forged guid"
		}
		late, _ := inbox.EventOf(hook)
		equal(t, name+", late", late.Request, event.Request)
		equal(t, name+", on time", late.OnTime, false)
	}
	equal(t, "the source in replies that are already posted", seen["comment-5"], "a comment")
}

func TestRunEvent(t *testing.T) {
	repository := store.Subject{Kind: store.RepositorySubject}
	for name, c := range map[string]struct {
		run     github.Run
		ignored bool
		subject store.Subject
		// head is that of the repository's own run, and commit finds its pull requests.
		head, commit string
	}{
		"one of ours":                  {run: github.Run{Event: "workflow_dispatch", Title: "e2e Test - pr7-sweep1.1-c0ffee"}},
		"dispatched for a fork":        {run: github.Run{Event: "workflow_dispatch", Title: "e2e PR #12 @ 3f2a9c1"}, subject: store.Pull(12), head: "3f2a9c1"},
		"a title that names no commit": {run: github.Run{Event: "workflow_dispatch", Title: "PR #12 @ main"}},
		"a pull request's":             {run: github.Run{Event: "pull_request", Pull: 7}, subject: store.Pull(7), head: "sha", commit: "sha"},
		"a fork's, with such a title":  {run: github.Run{Event: "pull_request", Title: "PR #12 @ 3f2a9c1"}, head: "sha", commit: "sha"},
		"a push to the default branch": {run: github.Run{Event: "push", Branch: "main"}, subject: repository, head: "sha"},
		"a scheduled run":              {run: github.Run{Event: "schedule", Branch: "main"}, subject: repository, head: "sha"},
		"a push to another branch":     {run: github.Run{Event: "push", Branch: "topic"}, ignored: true},
		"another trigger":              {run: github.Run{Event: "issue_comment", Branch: "main"}, ignored: true},
	} {
		t.Run(name, func(t *testing.T) {
			c.run.ID = 9
			c.run.Commit = "sha"
			event := inbox.RunEvent(c.run, "main")
			head := ""
			if event.OwnRun != nil {
				head = event.OwnRun.Head
			}
			equal(t, "ignored", event == store.Event{}, c.ignored)
			equal(t, "subject", event.Subject, c.subject)
			equal(t, "head and commit", []string{head, event.Commit}, []string{c.head, c.commit})
		})
	}
}

func TestListedPullChangesStateOnlyWithWhatChecksDependOn(t *testing.T) {
	pull := github.Pull{Number: 7, Open: true, Head: "head", BaseBranch: "main", Labels: []string{"a", "b"}, CreatedAt: noon, UpdatedAt: noon}
	for name, c := range map[string]struct {
		change  func(*github.Pull)
		differs bool
	}{
		"a push":            {func(p *github.Pull) { p.Head = "pushed" }, true},
		"closing":           {func(p *github.Pull) { p.Open = false }, true},
		"merging":           {func(p *github.Pull) { p.MergedAt = noon }, true},
		"another base":      {func(p *github.Pull) { p.BaseBranch = "topic" }, true},
		"a label":           {func(p *github.Pull) { p.Labels = []string{"a"} }, true},
		"the labels' order": {func(p *github.Pull) { p.Labels = []string{"b", "a"} }, false},
		"a comment":         {func(p *github.Pull) { p.UpdatedAt = hour(1) }, false},
	} {
		changed := pull
		c.change(&changed)
		equal(t, name, inbox.ListedPullEvent(changed).State != inbox.ListedPullEvent(pull).State, c.differs)
	}
	equal(t, "never updated", inbox.ListedPullEvent(pull).Head, store.Head{SHA: "head", Inferred: true})
	pull.UpdatedAt = hour(1)
	equal(t, "any update may be a push", inbox.ListedPullEvent(pull).Head, store.Head{SHA: "head", PushedAt: hour(1), Inferred: true})
}

func TestListedCommands(t *testing.T) {
	for name, c := range map[string]struct {
		comment github.Comment
		after   time.Time
		want    int
	}{
		"a missed command":         {comment(), hour(-1), 1},
		"an edited one":            {comment(edited), hour(-1), 0},
		"one from before the time": {comment(), hour(1), 0},
		"prose":                    {comment(func(c *github.Comment) { c.Body = "Thanks" }), hour(-1), 0},
	} {
		equal(t, name, len(inbox.ListedCommands([]github.Comment{c.comment}, c.after)), c.want)
	}
}

func TestOnlyAnUntouchedLateRequestIsCarriedOut(t *testing.T) {
	type comments = []github.Comment
	typed := *inbox.CommentEvent(comment()).Request
	label := store.Request{Source: "label-1", Kind: store.ByLabel}
	reply := func(source string) github.Comment {
		return github.Comment{ID: 6, Own: true, Body: report.Marker(source) + "Started."}
	}
	copied := github.Comment{ID: 6, Body: report.Marker(typed.Source)}
	quoted := github.Comment{ID: 6, Own: true, Body: "Unknown key " + report.Marker(typed.Source)}
	for name, c := range map[string]struct {
		request  store.Request
		comments comments
		want     bool
	}{
		"an untouched command":        {typed, comments{comment()}, true},
		"an edited one":               {typed, comments{comment(edited)}, false},
		"a deleted one":               {typed, nil, false},
		"one that has a reply":        {typed, comments{comment(), reply(typed.Source)}, false},
		"another command has a reply": {typed, comments{comment(), reply("comment-55")}, true},
		"a person copied the marker":  {typed, comments{comment(), copied}, true},
		"the App quoted the marker":   {typed, comments{comment(), quoted}, true},
		"a label":                     {label, nil, true},
		"a label that has a reply":    {label, comments{reply(label.Source)}, false},
	} {
		late := inbox.LateRequest(c.request, c.comments)
		equal(t, name, late != nil && !late.Answered, c.want)
	}
}
