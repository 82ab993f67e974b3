package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/report"
	"sweepbot/internal/testkit"
)

// clock is GitHub's. It runs at an offset from the real one.
type clock struct{ offset atomic.Int64 }

func newClock(offset time.Duration) *clock {
	c := new(clock)
	c.advance(offset)
	return c
}

func (c *clock) now() time.Time           { return time.Now().Add(time.Duration(c.offset.Load())) }
func (c *clock) advance(by time.Duration) { c.offset.Add(int64(by)) }

// outageWorld has a pull request that the bot checked before it went down. That was a day ago.
func outageWorld(t *testing.T, more map[string]string) (*world, *clock) {
	t.Helper()
	clock := newClock(-25 * time.Hour)
	w := newWorld(t, fake.Options{Files: withOwnRuns(testkit.With(examples.Base(), more)), Now: clock.now})
	w.serveAhead(-25 * time.Hour)
	w.openWith(examples.PullRequest())
	w.idle()
	w.stop()
	clock.advance(time.Minute)
	return w, clock
}

func TestADayOfDowntimeNeedsNoHumanAction(t *testing.T) {
	for name, listed := range map[string]bool{"failed deliveries": true, "events never sent": false} {
		t.Run(name, func(t *testing.T) {
			w, clock := outageWorld(t, nil)
			w.hub.LoseWebhooks(!listed)
			w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
			asked, quiet := w.comment(fake.Maintainer, "/sweep"), w.pull

			w.pull = must(w.hub.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Files: examples.PullRequest()}}))(w).Number
			w.ownRun(fake.OwnSweep{Pull: w.pull, Keys: []string{forgottenKey}}, fake.Outcome{})
			overtaken := w.comment(fake.Maintainer, "/sweep")
			edited := w.comment(fake.Maintainer, "Soon")
			clock.advance(time.Minute)
			w.ok(w.hub.EditComment(edited, fake.Maintainer, "/sweep --force"))
			must(w.hub.Push(w.pull, fake.Change{Files: map[string]string{"NOTES.md": "Unread\n"}}))(w)
			w.hub.LoseWebhooks(false)
			clock.advance(25*time.Hour - 2*time.Minute)

			w.serve()
			w.check(fake.CheckRun{})
			w.reply(overtaken, "The head may have moved")
			w.botComment("<!-- sweepbot:run-", "5 of 5 points measured")
			w.expectTotals(3, 3) // The third reply tells that the own run has ended.
			w.pull = quiet
			w.ok(w.hub.FinishRun(w.runs(3)[2].ID, fake.Outcome{}))
			w.reply(asked, exampleHolds)
		})
	}
}

func TestMissedLabelAndCloseAreCaughtUpOn(t *testing.T) {
	w, clock := outageWorld(t, settings("labels: {smoke: /sweep --smoke}\n"))
	w.ok(w.hub.AddLabel(w.pull, fake.Maintainer, "smoke"))
	clock.advance(25*time.Hour - time.Minute)
	w.serve()
	w.botComment("<!-- sweepbot:label-", "0 of 3 jobs")
	w.hub.LoseWebhooks(true)
	w.ok(w.hub.ClosePullRequest(w.pull))
	w.later(0)
	w.cancelled(w.runs(1)[0].ID)
}

func TestRestoredDatabaseRepeatsNoCommand(t *testing.T) {
	w, clock := outageWorld(t, nil)
	backup := w.database
	w.database = testkit.Database(t)
	clock.advance(25*time.Hour - 2*time.Minute)
	w.serve()
	w.idle()
	w.sweep("/sweep", fake.Outcome{})
	w.database = backup
	w.later(0)
	w.idle()
	w.expectTotals(1, 1)
}

// delayFirstDispatch answers it with an error, and lets it through just before the second.
func delayFirstDispatch(next http.Handler) http.Handler {
	var first atomic.Pointer[http.Request]
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/dispatches") {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			held := r.Clone(context.WithoutCancel(r.Context()))
			held.Body = io.NopCloser(bytes.NewReader(body))
			if first.CompareAndSwap(nil, held) {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			next.ServeHTTP(httptest.NewRecorder(), first.Load())
		}
		next.ServeHTTP(w, r)
	})
}

func TestRetryOfALostDispatchKeepsTheOlderRun(t *testing.T) {
	w := newWorld(t, fake.Options{Files: examples.Base(), Wrap: delayFirstDispatch})
	w.serve()
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	w.reply(comment, "waiting for GitHub to show the run")
	w.later(11 * time.Minute)
	w.reply(comment, "/sweep retry 1")
	w.ask("/sweep retry", "Retrying")
	runs := w.runs(2)
	w.cancelled(runs[1].ID)
	w.ok(w.hub.FinishRun(runs[0].ID, fake.Outcome{}))
	w.contains(w.reply(comment, "10 of 10 points measured").Body, fmt.Sprint(runs[0].ID), "the newer of the two runs was cancelled")
}

func TestThrottledRepositoryHoldsUpNoOther(t *testing.T) {
	w := exampleWorld(t, nil)
	other := must(w.hub.AddRepository(t.Context(), fake.Options{Repository: "other/benchmarks", Files: examples.Base()}))(w)
	w.openWith(examples.PullRequest())
	w.idle()
	w.hub.ExhaustRateLimit(time.Now().Add(time.Hour))
	for range 20 {
		w.comment(fake.Maintainer, "/sweep status")
	}
	w.wait("the limit", func(s fake.State) bool { return s.Limited > 0 })
	elsewhere := &world{T: t, hub: other}
	elsewhere.openWith(examples.PullRequest())
	elsewhere.ask("/sweep", "/actions/runs/")
	if refused := w.hub.State().Limited; refused > 2 {
		t.Errorf("%d requests were made into the limit", refused)
	}
}

func TestHangingRepositoryHoldsUpNoOther(t *testing.T) {
	w := exampleWorld(t, nil)
	other := must(w.hub.AddRepository(t.Context(), fake.Options{Repository: "other/benchmarks", Files: examples.Base()}))(w)
	const pulls = 16
	answer := w.hub.Stall(fake.RouteGetPull)
	defer answer()
	var heads []string
	for i := range pulls {
		pull := must(w.hub.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Files: map[string]string{"NOTES.md": fmt.Sprint(i)}}}))(w)
		heads = append(heads, pull.HeadSHA)
	}
	w.wait("its webhooks", fake.State.Delivered)
	elsewhere := &world{T: t, hub: other}
	elsewhere.openWith(examples.PullRequest())
	if asked := w.hub.State().Requests[fake.RouteGetPull]; asked >= pulls {
		t.Errorf("the other repository waited until %d requests had hung", asked)
	}
	answer()
	w.later(time.Minute)
	w.wait("the checks that were put off", func(s fake.State) bool {
		return !slices.ContainsFunc(heads, func(head string) bool { return s.Check(head, report.CheckName).Conclusion == "" })
	})
}

func TestOwnerOffTheAllowListIsNotServed(t *testing.T) {
	w := newWorld(t, fake.Options{Files: examples.Base()})
	other := must(w.hub.AddRepository(t.Context(), fake.Options{Repository: "stranger/benchmarks", Files: examples.Base()}))(w)
	w.config.Credentials.AllowedOwners = []string{"ACME"}
	w.serve()
	pull := must(other.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Files: examples.PullRequest()}}))(w)
	must(other.Comment(pull.Number, fake.Maintainer, "/sweep"))(w)
	(&world{T: t, hub: other}).wait("its webhooks", fake.State.Delivered)
	w.openWith(examples.PullRequest())
	w.idle()
	if state := other.State(); state.Check(pull.HeadSHA, report.CheckName).ID != 0 || len(state.Runs) != 0 {
		t.Errorf("the stranger got %+v", state.Checks)
	}
}

func TestWebhookIsRefusedWhileTheDatabaseIsGone(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.idle()
	w.ok(w.bot.Close())
	comment := w.comment(fake.Maintainer, "/sweep")
	if status := w.wait("the delivery", fake.State.Delivered).LastDelivery("issue_comment", "created").Status; status < http.StatusInternalServerError {
		t.Errorf("the webhook was answered with %d", status)
	}
	if status, body := w.get(w.address + "/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(body, "database") {
		t.Errorf("/readyz gives %d", status)
	}
	w.later(0)
	w.reply(comment, "Sweep 1")
}
