package fake_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-github/v60/github"

	"sweepbot/examples"
	"sweepbot/internal/fake"
)

func TestCloseNamesAFaultThatNeverFired(t *testing.T) {
	for name, inject := range map[string]func(*fake.GitHub){
		"Fail":         func(g *fake.GitHub) { g.Fail(fake.RouteListArtifacts, 1, http.StatusNotFound) },
		"LoseReply":    func(g *fake.GitHub) { g.LoseReply(fake.RouteListArtifacts, 1, fake.HTML) },
		"Before":       func(g *fake.GitHub) { g.Before(fake.RouteListArtifacts, 1, func() {}) },
		"LagArtifacts": func(g *fake.GitHub) { g.LagArtifacts(1) },
		"Outage":       func(g *fake.GitHub) { g.Outage(fake.RouteListArtifacts, fake.Empty)() },
		"Stall":        func(g *fake.GitHub) { g.Stall(fake.RouteListArtifacts) },
	} {
		hub := must(fake.Start(t.Context(), fake.Options{Files: examples.Base()}))
		inject(hub)
		if err := hub.Close(); err == nil || !strings.Contains(err.Error(), string(fake.RouteListArtifacts)) {
			t.Errorf("%s: Close returns %v", name, err)
		}
	}
}

// call sends a request with the installation's token, follows no redirect, and returns the status, the body and where it points.
func (w *world) call(method, path string) (status int, body, location string) {
	request := must(http.NewRequestWithContext(w.ctx, method, w.URL()+path, nil))
	response, err := w.client.Client().Transport.RoundTrip(request)
	w.check(err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))), response.Header.Get("Location")
}

func TestBadRepliesLastAsLongAsTheirOutage(t *testing.T) {
	w := start(t, fake.Options{})
	for status, want := range map[int]string{fake.Empty: "200 ", fake.EmptyObject: "200 {}", fake.HTML: "200 <!DOCTYPE html>", 404: `404 {"message":"Not Found"`} {
		end := w.Outage(fake.RouteGetRepository, status)
		for range 2 {
			code, body, _ := w.call(http.MethodGet, "/repos/"+fake.Repository)
			have := fmt.Sprint(code, " ", body)
			if !strings.HasPrefix(have, want) || status == fake.Empty && body != "" {
				t.Errorf("got %q, want %q", have, want)
			}
		}
		end()
		equal(t, "afterwards", got(w.client.Repositories.Get(w.ctx, owner, name)).GetName(), name)
	}
}

func TestFormerNameRedirects(t *testing.T) {
	w := start(t, fake.Options{})
	w.check(w.Rename("inference"))
	w.check(w.RenameDefaultBranch("trunk"))
	w.SetPrivate(true)
	for method, want := range map[string]int{http.MethodGet: 301, http.MethodPost: 307} {
		code, _, location := w.call(method, "/repos/"+fake.Repository+"/pulls?state=all")
		equal(t, method, code, want)
		equal(t, "location", location, fmt.Sprintf("%s/repositories/%d/pulls?state=all", w.URL(), w.RepositoryID()))
	}
	repository := got(w.client.Repositories.Get(w.ctx, owner, name))
	equal(t, "id", repository.GetID(), w.RepositoryID())
	equal(t, "name", repository.GetFullName(), "acme/inference")
	equal(t, "default branch", repository.GetDefaultBranch(), "trunk")
	equal(t, "private", repository.GetPrivate(), true)
}

func TestRepositoryOutOfTheInstallation(t *testing.T) {
	w := start(t, fake.Options{})
	issue := w.OpenIssue("visitor")
	w.RemoveFromInstallation()
	must(w.Comment(issue, "visitor", "Unheard"))
	equal(t, "its route", status(w.client.Repositories.Get(w.ctx, owner, name)), 404)
	equal(t, "listed", got(w.client.Apps.ListRepos(w.ctx, nil)).GetTotalCount(), 0)
	w.AddToInstallation()
	equal(t, "its route afterwards", status(w.client.Repositories.Get(w.ctx, owner, name)), 200)
	equal(t, "comments told", len(events[github.IssueCommentEvent](w)), 0)
	equal(t, "events", pluck(events[github.InstallationRepositoriesEvent](w), func(e *github.InstallationRepositoriesEvent) string {
		return fmt.Sprintln(e.GetAction(), len(e.RepositoriesAdded), len(e.RepositoriesRemoved))
	}), []string{"removed 0 1\n", "added 1 0\n"})
}

func TestReviewsNameTheirCommit(t *testing.T) {
	w := start(t, fake.Options{})
	pull := w.openSample()
	must(w.Push(pull.Number, files("NOTES.md", "Later")))
	must(w.Review(pull.Number, "visitor", pull.HeadSHA, "/sweep"))
	must(w.ReviewComment(pull.Number, "visitor", pull.HeadSHA, "NOTES.md", "/sweep plan"))
	equal(t, "reviews", pluck(events[github.PullRequestReviewEvent](w), func(e *github.PullRequestReviewEvent) string {
		return e.Review.GetCommitID() + e.Review.GetBody()
	}), []string{pull.HeadSHA + "/sweep", pull.HeadSHA})
	comment := events[github.PullRequestReviewCommentEvent](w)[0].Comment
	equal(t, "comment", comment.GetCommitID()+comment.GetBody(), pull.HeadSHA+"/sweep plan")
}

func TestDeliveryIsListedAtTheTimeOfItsAttempt(t *testing.T) {
	began := time.Now().Truncate(time.Second)
	var hours atomic.Int64
	w := start(t, fake.Options{Now: func() time.Time { return began.Add(time.Duration(hours.Load()) * time.Hour) }})
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hours.Add(1) }))
	defer slow.Close()
	w.SetWebhookURL("")
	must(w.Comment(w.OpenIssue("visitor"), "visitor", "Hello"))
	hours.Add(1)
	w.SetWebhookURL(slow.URL)
	must(w.Wait(w.ctx, fake.State.Delivered))
	equal(t, "delivered after", got(w.app.Apps.ListHookDeliveries(w.ctx, nil))[0].GetDeliveredAt().Sub(began), time.Hour)
}
