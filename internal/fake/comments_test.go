package fake_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-github/v60/github"

	"sweepbot/internal/fake"
)

func TestComments(t *testing.T) {
	w := start(t, fake.Options{})
	issues, number := w.client.Issues, w.openSample().Number
	command := must(w.Comment(number, fake.Maintainer, "/sweep"))
	equal(t, "reaction", status(w.client.Reactions.CreateIssueCommentReaction(w.ctx, owner, name, command, "eyes")), 201)
	equal(t, "repeated reaction", status(w.client.Reactions.CreateIssueCommentReaction(w.ctx, owner, name, command, "eyes")), 200)
	equal(t, "reactions", w.State().Comment(command).Reactions, []string{"eyes"})

	text := func(length int) *github.IssueComment {
		return &github.IssueComment{Body: new(strings.Repeat("é", length))}
	}
	equal(t, "too long", status(issues.CreateComment(w.ctx, owner, name, number, text(65_537))), 422)
	reply := got(issues.CreateComment(w.ctx, owner, name, number, text(65_536))).GetID()
	equal(t, "too long an edit", status(issues.EditComment(w.ctx, owner, name, reply, text(65_537))), 422)
	got(issues.EditComment(w.ctx, owner, name, reply, text(1)))
	equal(t, "edited body", got(issues.GetComment(w.ctx, owner, name, reply)).GetBody(), "é")
	equal(t, "edits", w.State().BotComments(number)[0].Edits, 1)

	for offset, want := range map[time.Duration]int{-time.Hour: 2, time.Hour: 0} {
		since := &github.IssueListCommentsOptions{Since: new(time.Now().Add(offset))}
		equal(t, "the repository's comments", len(got(issues.ListComments(w.ctx, owner, name, 0, since))), want)
	}
	w.check(w.EditComment(command, "lead", "/sweep cancel"))
	w.check(w.DeleteComment(reply, fake.Maintainer))
	equal(t, "deleted", status(issues.EditComment(w.ctx, owner, name, reply, text(1))), 404)
	must(w.Comment(w.OpenIssue("visitor"), "visitor", "/sweep"))

	sent := events[github.IssueCommentEvent](w)
	equal(t, "events", pluck(sent, func(e *github.IssueCommentEvent) string { return e.GetAction() + " " + e.GetSender().GetLogin() }), []string{
		"created maintainer", "created sweepbot[bot]", "edited sweepbot[bot]", "edited lead", "deleted maintainer", "created visitor",
	})
	equal(t, "on a pull request", []bool{sent[0].GetIssue().IsPullRequest(), sent[5].GetIssue().IsPullRequest()}, []bool{true, false})
}
