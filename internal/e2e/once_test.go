package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/testkit"
)

func TestRedeliveredCommentRunsOnce(t *testing.T) {
	w := newWorld(t, fake.Options{Files: examples.Base()})
	bot := w.spawn()
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	var delivery fake.Delivery
	for _, d := range w.hub.State().Deliveries {
		if d.Event == "issue_comment" && delivery.GUID == "" {
			delivery = d
		}
	}
	again := func() {
		w.hub.Redeliver(delivery)
		w.hub.Duplicate(delivery)
		w.expectTotals(1, 1)
	}
	again()

	// The run ends first, so that nothing but the record of the comment prevents a second.
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{}))
	w.reply(comment, "finished")
	if err := bot.stop(syscall.SIGTERM); err != nil {
		t.Errorf("after SIGTERM: %v", err)
	}
	w.spawn()
	again()
}

func TestKillDuringDispatchRunsOnce(t *testing.T) {
	w := newWorld(t, fake.Options{Files: examples.Base()})
	bot := w.spawn()
	w.openWith(examples.PullRequest())
	w.hub.Before(fake.RouteDispatch, 1, func() { _ = bot.stop(os.Kill) })
	comment := w.comment(fake.Maintainer, "/sweep")
	run := w.runs(1)[0]

	// Its events are lost too, so only the restarted bot's own search can find the run.
	w.hub.DropWebhooks(true)
	w.ok(w.hub.FinishRun(run.ID, fake.Outcome{}))
	w.hub.DropWebhooks(false)
	w.spawn()
	w.reply(comment, "10 of 10 points measured")
	w.expectTotals(1, 1)
}

func TestUnknownOutcomeIsFoundNotResent(t *testing.T) {
	for name, options := range map[string]struct {
		noDetails bool
		status    int
	}{"server error": {status: http.StatusBadGateway}, "hangup": {status: fake.Hangup}, "no run id": {noDetails: true}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fake.Options{Files: examples.Base(), NoRunDetails: options.noDetails})
			w.serve()
			w.openWith(examples.PullRequest())
			if options.status != 0 {
				w.hub.LoseReply(fake.RouteDispatch, 1, options.status)
			}
			w.ask("/sweep", "/actions/runs/")
			w.expectTotals(1, 1)
		})
	}
}

func TestRunsWithoutATokenAreToldApart(t *testing.T) {
	w := newWorld(t, fake.Options{Files: inferenceX(t, "2025-11"), NoRunDetails: true})
	w.serve()
	w.openWith(map[string]string{"README.md": "Benchmarks\n"})
	command := "test-config --key dsr1-fp8-h200-sglang --seq-lens 1k1k --config-files .github/configs/nvidia-master.yaml --runner-config .github/configs/runners.yaml"
	must(w.hub.StartOwnRun("e2e-tests.yml", w.head().Branch, map[string]string{"generate-cli-command": command}))(w)

	// A person's run and the first sweep's have the same title as one of the second sweep's.
	for n, comment := range []string{"/sweep " + command, "/sweep dsr1-fp8-h200-sglang dsr1-fp8-b200-sglang --seq-lens 1k1k --force"} {
		id := w.comment(fake.Maintainer, comment)
		ours := w.runs(2 + 2*n)[1+n:]
		for _, run := range ours {
			w.ok(w.hub.FinishRun(run.ID, fake.Outcome{}))
		}
		summary := w.reply(id, "finished").Body
		for _, run := range ours {
			w.contains(summary, fmt.Sprintf("/actions/runs/%d)", run.ID))
		}
	}
	w.expectTotals(4, 2)
}

func TestDispatchThatNeverArrivedIsReportedNotResent(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.hub.Fail(fake.RouteDispatch, 1, http.StatusBadGateway)
	comment := w.comment(fake.Maintainer, "/sweep")
	w.reply(comment, "waiting for GitHub to show the run")
	w.later(11 * time.Minute)
	w.contains(w.reply(comment, "may not have started").Body, "It was not sent again")
	if sent := w.hub.State().Requests[fake.RouteDispatch]; sent != 1 {
		t.Errorf("%d dispatches", sent)
	}
}

func TestThrottledDispatchIsSentLater(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.hub.Fail(fake.RouteDispatch, 1, http.StatusTooManyRequests)
	comment := w.comment(fake.Maintainer, "/sweep")
	w.sent()
	w.later(2 * time.Minute)
	w.reply(comment, "/actions/runs/")
	w.expectTotals(1, 1)
}

func TestRefusedDispatchIsExplained(t *testing.T) {
	w := newWorld(t, fake.Options{Files: examples.Base(), Permissions: map[string]string{"actions": "read"}})
	w.serve()
	w.openWith(examples.PullRequest())
	w.contains(w.ask("/sweep", "did not start").Body, "403", "permissions")
	w.expectTotals(0, 1)
}

func TestLostReplyToACommentLeavesOneComment(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.hub.LoseReply(fake.RouteCreateComment, 1, http.StatusBadGateway)
	comment := w.comment(fake.Maintainer, "/sweep")
	// Anyone can copy the marker, so only the bot's own comment may count.
	decoy := w.comment("visitor", fmt.Sprintf("<!-- sweepbot:comment-%d -->\nMine", comment))
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{}))
	w.reply(comment, "finished")
	w.expectTotals(1, 1)
	if w.hub.State().Comment(decoy).Edits != 0 {
		t.Error("the bot edited someone else's comment")
	}
}

func TestRepeatingARunningCommandPointsToIt(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	first := w.comment(fake.Maintainer, "/sweep")
	run := w.runs(1)[0]
	must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: map[string]string{"NOTES.md": "The base moves.\n"}}))(w)
	w.ask("/sweep", "already running")
	w.ask("/sweep "+forgottenKey+" --fail-fast", "already running")
	w.ok(w.hub.FinishRun(run.ID, fake.Outcome{}))
	w.reply(first, "finished")
	w.ask("/sweep", "10 points: measured in [sweep 1]")
	w.contains(w.ask("/sweep --smoke --force", "Sweep 2").Body, "repeats 3 points")
	w.expectTotals(2, 5)
}

func TestLateCommentSeesTheSweepOfALaterOne(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.hub.DropWebhooks(true)
	first := w.comment(fake.Maintainer, "/sweep")
	late := w.hub.State().LastDelivery("issue_comment", "created")
	w.hub.DropWebhooks(false)
	w.ask("/sweep", "/actions/runs/")
	w.hub.Redeliver(late)
	w.reply(first, "already running")
	w.expectTotals(1, 2)
}

func TestCommentNeverAppliesToALaterPush(t *testing.T) {
	for name, pushIsTold := range map[string]bool{"with its event": true, "without its event": false} {
		t.Run(name, func(t *testing.T) {
			var behind atomic.Int64
			behind.Store(int64(10 * time.Second))
			w := newWorld(t, fake.Options{Files: examples.Base(), Now: func() time.Time { return time.Now().Add(-time.Duration(behind.Load())) }})
			w.serve()
			w.openWith(examples.PullRequest())
			w.idle()
			w.hub.Before(fake.RouteGetPull, 1, func() {
				behind.Store(0)
				w.hub.DropWebhooks(!pushIsTold)
				defer w.hub.DropWebhooks(false)
				if _, err := w.hub.Push(w.pull, fake.Change{Files: map[string]string{"NOTES.md": "Unseen\n"}}); err != nil {
					t.Error(err)
				}
			})
			w.ask("/sweep", "The head may have moved")
			w.expectTotals(0, 1)
			w.ask("/sweep", "/actions/runs/")
		})
	}
}

func TestRunIsNotLostWhileItCannotBeLookedFor(t *testing.T) {
	w := newWorld(t, fake.Options{Files: inferenceX(t, "2025-11"), NoRunDetails: true})
	w.serve()
	w.openWith(map[string]string{"README.md": "Benchmarks\n"})
	w.hub.DropWebhooks(true)
	comment := w.comment(fake.Maintainer, "/sweep dsr1-fp8-h200-sglang")
	w.hub.Fail(fake.RouteListRuns, 2, http.StatusForbidden)
	w.hub.Redeliver(w.hub.State().LastDelivery("issue_comment", "created"))
	w.reply(comment, "waiting for GitHub to show the run")
	w.later(11 * time.Minute)
	w.reply(comment, "/actions/runs/")
}

func TestDeferredDispatchIsDroppedOnceClosed(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.hub.Fail(fake.RouteDispatch, 1, http.StatusTooManyRequests)
	comment := w.comment(fake.Maintainer, "/sweep")
	w.sent()
	w.ok(w.hub.ClosePullRequest(w.pull))
	w.later(2 * time.Minute)
	w.reply(comment, "The pull request was closed")
	w.expectTotals(0, 1)
}

func TestBranchThatMovesUnderADispatch(t *testing.T) {
	w := newWorld(t, fake.Options{Files: inferenceX(t, "2025-11")})
	w.serve()
	w.openWith(map[string]string{"README.md": "Benchmarks\n"})
	w.hub.Before(fake.RouteDispatch, 1, func() {
		if _, err := w.hub.Push(w.pull, fake.Change{Files: map[string]string{"README.md": "Unseen\n"}}); err != nil {
			t.Error(err)
		}
	})
	w.ask("/sweep dsr1-fp8-h200-sglang", "The branch moved")
	w.wait("the cancellation", func(s fake.State) bool { return s.Runs[0].Conclusion == fake.Cancelled })
}

func TestBadSignatureChangesNothing(t *testing.T) {
	w := newWorld(t, fake.Options{Files: examples.Base()})
	bot := w.spawn()
	w.openWith(examples.PullRequest())
	w.hub.DropWebhooks(true)
	comment := w.comment(fake.Maintainer, "/sweep")
	w.hub.DropWebhooks(false)
	delivery := w.hub.State().LastDelivery("issue_comment", "created")
	for _, signature := range []string{"", "sha256=" + strings.Repeat("0", 64), "sha256=zz"} {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, bot.hook, strings.NewReader(delivery.Payload)))(w)
		request.Header = http.Header{
			"Content-Type": {"application/json"}, "X-Github-Event": {delivery.Event},
			"X-Github-Delivery": {delivery.GUID}, "X-Hub-Signature-256": {signature},
		}
		if status, _ := w.send(request); status != http.StatusBadRequest {
			t.Errorf("signature %q: status %d", signature, status)
		}
	}
	w.expectTotals(0, 0)

	// The forgeries have not used up the delivery's id.
	w.hub.Redeliver(delivery)
	w.reply(comment, "/actions/runs/")
}

func TestOperationalRoutes(t *testing.T) {
	w := newWorld(t, fake.Options{Files: examples.Base()})
	root := strings.TrimSuffix(w.spawn().hook, "/api/github/hook")
	for _, route := range []string{"/healthz", "/readyz", "/metrics"} {
		if status, _ := w.get(root + route); status != http.StatusOK {
			t.Errorf("%s: status %d", route, status)
		}
	}
}

func TestEmptySecretStopsTheServer(t *testing.T) {
	w := newWorld(t, fake.Options{Files: examples.Base()})
	cmd := exec.CommandContext(t.Context(), testkit.Bot(w), "serve", "--listen", "127.0.0.1:0", "--database", w.database)
	cmd.Env = append(w.hub.Env(), "GITHUB_APP_WEBHOOK_SECRET=")
	out, _ := cmd.CombinedOutput()
	w.contains(string(out), "set GITHUB_APP_WEBHOOK_SECRET")
	if _, err := os.Stat(w.database); cmd.ProcessState.ExitCode() != 2 || err == nil {
		t.Errorf("exit status %d; database: %v", cmd.ProcessState.ExitCode(), err)
	}
}
