package fake_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/google/go-github/v60/github"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/fake/fault"
)

func TestChaosInRequestsIsSeeded(t *testing.T) {
	const writes = 60
	play := func() (statuses []int) {
		w := start(t, fake.Options{})
		number := w.openSample().Number
		write := func() int {
			_, response, err := w.client.Issues.CreateComment(w.ctx, owner, name, number, &github.IssueComment{Body: new("Hello")})
			code := status(0, response, err)
			if code == http.StatusTooManyRequests {
				equal(t, "Retry-After", response.Header.Get("Retry-After"), "1")
			}
			return code
		}
		write() // It gets the token.
		w.SetChaos(fake.Chaos{Seed: 1, Requests: 0.5})
		for range writes {
			statuses = append(statuses, write())
		}
		w.SetChaos(fake.Chaos{})
		equal(t, "afterwards", write(), 201)
		state := w.State()
		equal(t, "kinds of mishap", len(state.Mishaps), 3)
		equal(t, "429s", count(statuses, 429), state.Mishaps[fault.TooManyRequests])
		equal(t, "comments", len(state.Comments), 2+count(statuses, 201)+state.Mishaps[fault.LostReply])
		return statuses
	}
	equal(t, "a second time", play(), play())
}

func TestChaosInWebhooks(t *testing.T) {
	const comments = 60
	w := start(t, fake.Options{})
	issue := w.OpenIssue("visitor")
	w.SetChaos(fake.Chaos{Seed: 1, Webhooks: 0.5})
	for range comments {
		must(w.Comment(issue, "visitor", "Hello"))
	}
	ids := pluck(events[github.IssueCommentEvent](w), func(e *github.IssueCommentEvent) int64 { return e.GetComment().GetID() })
	mishaps := w.State().Mishaps
	equal(t, "kinds of mishap", len(mishaps), 3)
	equal(t, "received", len(ids), comments-mishaps[fake.Dropped]+mishaps[fake.Duplicated])
	equal(t, "in order", slices.IsSorted(ids), false)
}

func TestReceiversTakeTurns(t *testing.T) {
	w := start(t, fake.Options{})
	up := httptest.NewServer(http.HandlerFunc(w.receive))
	defer up.Close()
	down := httptest.NewServer(nil)
	down.Close()
	w.SetWebhookURLs(up.URL, down.URL)
	issue := w.OpenIssue("visitor")
	for range 3 {
		must(w.Comment(issue, "visitor", "Hello"))
	}
	state := must(w.Wait(w.ctx, fake.State.Delivered))
	equal(t, "statuses", pluck(state.Deliveries, func(d fake.Delivery) int { return d.Status }), []int{200, 0, 200})
}

// BenchmarkState copies the state at the end of a long fault test.
func BenchmarkState(b *testing.B) {
	hub := must(fake.Start(b.Context(), fake.Options{Files: examples.Base()}))
	defer hub.Close()
	for i := range 50 {
		pull := must(hub.OpenPullRequest(fake.NewPullRequest{Head: files("a", fmt.Sprint(i))}))
		for range 10 {
			must(hub.Comment(pull.Number, fake.Maintainer, "/sweep"))
			id := must(hub.StartOwnRun(workflow, "main", map[string]string{"jobs": jobList(11)}))
			if err := hub.FinishRun(id, fake.Outcome{}); err != nil {
				b.Fatal(err)
			}
		}
	}
	for b.Loop() {
		hub.State()
	}
	b.ReportMetric(float64(len(hub.State().Deliveries)), "deliveries")
}
