package e2e

import (
	"fmt"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
)

// reviews each write a text about a commit, and return the marker of its reply.
var reviews = map[string]func(w *world, user, commit, body string) string{
	"in the body": func(w *world, user, commit, body string) string {
		return fmt.Sprintf("<!-- sweepbot:review-%d -->", must(w.hub.Review(w.pull, user, commit, body))(w))
	},
	"on a line": func(w *world, user, commit, body string) string {
		return fmt.Sprintf("<!-- sweepbot:review-comment-%d -->", must(w.hub.ReviewComment(w.pull, user, commit, exampleMaster, body))(w))
	},
}

func TestCommandInAReviewRunsTheReviewedCommit(t *testing.T) {
	for name, review := range reviews {
		t.Run(name, func(t *testing.T) {
			w := exampleWorld(t, nil)
			w.openWith(examples.PullRequest())
			reviewed := w.head()
			review(w, fake.Maintainer, reviewed.HeadSHA, "Looks good")
			marker := review(w, fake.Maintainer, reviewed.HeadSHA, "Let us measure it.\r\n\r\n/sweep")
			run := w.runs(1)[0]
			if run.Inputs["ref"] != reviewed.MergeSHA {
				t.Errorf("ran %s, want %s", run.Inputs["ref"], reviewed.MergeSHA)
			}
			w.ok(w.hub.FinishRun(run.ID, fake.Outcome{}))
			w.botComment(marker, "10 of 10 points measured")
			w.botComment(review(w, "visitor", reviewed.HeadSHA, "/sweep --force"), "waits for approval")
			w.expectTotals(1, 2)
		})
	}
}

func TestCommandInAReviewOfAnEarlierHeadRunsNothing(t *testing.T) {
	for name, review := range reviews {
		t.Run(name, func(t *testing.T) {
			w, clock := clockedWorld(t, fake.Options{Files: examples.Base()})
			reviewed := w.openWith(examples.PullRequest()).HeadSHA
			w.push(map[string]string{"NOTES.md": "Unread\n"})
			// The review is submitted well after the push, so only its commit tells.
			w.pass(clock, time.Minute)
			w.botComment(review(w, fake.Maintainer, reviewed, "/sweep"), "head moved")
			w.expectTotals(0, 1)
		})
	}
}
