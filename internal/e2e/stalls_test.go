package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/testkit"
)

func TestCanaryDoesNotWaitForASweepThatWaitsForItsSlot(t *testing.T) {
	w := exampleWorld(t, settings("budget: {active-sweeps: 1}\n"))
	w.openWith(examples.PullRequest())
	w.ask("/sweep --canary "+forgottenKey, "waiting for its canary")
	w.ask("/sweep --smoke --force "+forgottenKey, "place 1 in line")
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, failing("wren")))
	w.runs(2)
}

func TestFailureThatMeetsAPushIsRetried(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.ask("/sweep --retries 1", "/actions/runs/")
	w.together(func() {
		must(w.hub.Push(w.pull, fake.Change{Files: map[string]string{"NOTES.md": "More\n"}}))(w)
		w.ok(w.hub.FinishRun(w.runs(1)[0].ID, failing("wren")))
	})
	w.attempt(w.runs(1)[0].ID, 2)
}

func TestFailureThatMeetsACloseIsNotRetried(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.ask("/sweep --retries 1", "/actions/runs/")
	w.together(func() {
		w.ok(w.hub.ClosePullRequest(w.pull))
		w.ok(w.hub.FinishRun(w.runs(1)[0].ID, failing("wren")))
	})
	w.idle()
	w.ok(w.hub.Reopen(w.pull))
	w.expectAttempts(1)
}

func TestDeletedRunThatIsBeingCancelledEnds(t *testing.T) {
	w := exampleWorld(t, nil)
	comment, run := w.running()
	w.hub.LoseWebhooks(true)
	w.ok(w.hub.CancelRun(run))
	w.ok(w.hub.DeleteRun(run))
	w.hub.LoseWebhooks(false)
	w.ask("/sweep cancel", "Cancelling")
	w.age(2, 3*time.Minute)
	w.reply(comment, "ended (deleted)")
}

func TestSendThatCannotBeLookedForCanBeCancelled(t *testing.T) {
	for _, status := range []int{403, 404} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			w := exampleWorld(t, nil)
			w.openWith(examples.PullRequest())
			w.hub.Fail(fake.RouteDispatch, 1, http.StatusBadGateway)
			comment := w.comment(fake.Maintainer, "/sweep")
			w.reply(comment, "waiting for GitHub to show the run")
			w.hub.Outage(fake.RouteListRuns, status)
			w.ask("/sweep cancel", "Cancelling")
			w.age(1, 11*time.Minute)
			w.reply(comment, "may not have started")
		})
	}
}

func TestUnreadablePullRequestDoesNotBlockTheLine(t *testing.T) {
	var gone atomic.Int64
	wrap := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, fmt.Sprintf("/pulls/%d", gone.Load())) {
				http.Error(w, `{"message":"Not Found"}`, http.StatusNotFound)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
	files := testkit.With(examples.Base(), settings("budget: {active-sweeps: 1}\n"))
	w := newWorld(t, fake.Options{Files: files, Wrap: wrap})
	w.serve()
	var pulls []int
	for _, state := range []string{"0 of 10", "place 1 in line", "place 2 in line"} {
		w.open(fake.NewPullRequest{Head: fake.Change{Files: examples.PullRequest()}})
		pulls = append(pulls, w.pull)
		w.ask("/sweep", state)
	}
	gone.Store(int64(pulls[1]))
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{}))
	w.age(6, 2*time.Minute)
	w.runs(2)
}

func TestCancelWorksWhileThePullRequestCannotBeRead(t *testing.T) {
	w := exampleWorld(t, settings("budget: {active-sweeps: 1}\n"))
	_, run := w.running()
	w.ask("/sweep --force", "place 1 in line")
	end := w.hub.Outage(fake.RouteGetPull, http.StatusBadGateway)
	w.ask("/sweep cancel", "Cancelling")
	w.wait("the cancellation", func(s fake.State) bool { return s.Run(run).Conclusion == fake.Cancelled })
	end()
	w.age(1, time.Minute)
	w.expectAttempts(1)
}

func TestLabelOutlastsAnOutage(t *testing.T) {
	w := exampleWorld(t, settings("labels: {smoke: /sweep --smoke}\n"))
	w.openWith(examples.PullRequest())
	w.idle()
	end := w.hub.Outage(fake.RouteGetPull, http.StatusBadGateway)
	w.ok(w.hub.AddLabel(w.pull, fake.Maintainer, "smoke"))
	w.age(7, 2*time.Minute)
	end()
	w.age(1, 10*time.Minute)
	w.runs(1)
}

func TestJobRetriedInGitLabOutranksACancellation(t *testing.T) {
	for _, cancel := range []string{"/sweep cancel", "/sweep cancel --gpu GB200"} {
		t.Run(cancel, func(t *testing.T) {
			l := newLab(t)
			l.changing(simulated.KimiShort)
			l.ask("/sweep disagg --gpu GB200", "/-/pipelines/")
			id := l.pipeline(1).ID
			l.ask(cancel, "Cancelling")
			l.until("the cancellation", func(s simulated.State) bool { return s.Pipeline(id).Status() == simulated.Canceled })
			l.age(1, 2*time.Minute)
			l.ok(l.lab.Retry(id, "GB200", "test", "artifacts"))
			l.until("its webhooks", simulated.State.Delivered)
			l.age(1, time.Minute)
			if l.lab.State().Pipeline(id).Status() == simulated.Canceled {
				t.Error("the bot cancelled a person's retry")
			}
		})
	}
}

func TestDeletedOwnRunHoldsUpACommandOnlyForAWhile(t *testing.T) {
	w, _ := strictWorld(t)
	w.openWith(examples.PullRequest())
	w.idle()
	run := must(w.hub.StartOwnSweep(fake.OwnSweep{Pull: w.pull, Keys: changedKeys}))(w)
	w.settle()
	w.hub.LoseWebhooks(true)
	w.ok(w.hub.CancelRun(run))
	w.ok(w.hub.DeleteRun(run))
	w.hub.LoseWebhooks(false)
	comment := w.comment(fake.Maintainer, "/sweep")
	w.age(1, 150*time.Second)
	w.reply(comment, "/actions/runs/")
}

func TestCommandAfterACancelThatOvertookAnotherRuns(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.idle()
	end := w.hub.Outage(fake.RouteGetPull, 502)
	first := w.comment(fake.Maintainer, "/sweep")
	w.comment(fake.Maintainer, "/sweep cancel")
	w.settle()
	second := w.comment(fake.Maintainer, "/sweep")
	w.settle()
	end()
	w.age(1, time.Minute)
	w.reply(first, "did not start")
	w.reply(second, "/actions/runs/")
	w.expectRuns(1)
}

func TestColleaguesPipelineDoesNotHideOurs(t *testing.T) {
	l := newLab(t)
	l.lab.SetWebhook("")
	var theirs atomic.Int64
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(l.lab.URL()))(t))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, fmt.Sprintf("/pipelines/%d/variables", theirs.Load())) {
			http.Error(w, `{"message":"403 Forbidden"}`, http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	env := l.lab.Env(fake.Repository)
	env["SWEEPBOT_GITLAB_URL"] = front.URL
	l.config.GitLab = must(gitlab.SettingsFromEnv(func(name string) string { return env[name] }))(t)
	l.restart()
	l.changing(simulated.KimiShort)
	// The first pipeline stands for a colleague's, whose variables a developer's token may not read.
	l.ask("/sweep disagg --gpu GB300", "/-/pipelines/")
	theirs.Store(l.pipeline(1).ID)
	l.lab.LoseReply(simulated.CreatePipeline, 1, http.StatusBadGateway)
	comment := l.comment(fake.Maintainer, "/sweep disagg --gpu GB200")
	ours := l.pipeline(2).ID
	l.reply(comment, fmt.Sprint("/-/pipelines/", ours))
}
