package e2e

import (
	"net/http"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/store"
)

// together holds the bot in a pass while things happen, so that its next pass meets them all at once.
func (w *world) together(happen func()) {
	w.Helper()
	held, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	w.hub.Before(fake.RouteReact, 1, func() {
		close(held)
		<-release
	})
	w.comment(fake.Maintainer, "/sweep help")
	<-held
	happen()
	w.wait("the webhooks", fake.State.Delivered)
}

// delayed makes a comment, and returns its id and a function that delivers its webhook.
func (w *world) delayed(body string) (comment int64, deliver func()) {
	w.Helper()
	w.hub.DropWebhooks(true)
	defer w.hub.DropWebhooks(false)
	comment = w.comment(fake.Maintainer, body)
	delivery := w.hub.State().LastDelivery("issue_comment", "created")
	return comment, func() { w.hub.Redeliver(delivery) }
}

// expectAttempts checks, once the bot is at rest, how often each run has been started.
func (w *world) expectAttempts(want ...int) {
	w.Helper()
	w.ask("/sweep status", "| Sweep |")
	var got []int
	for _, run := range w.hub.State().Runs {
		got = append(got, run.Attempt)
	}
	if !slices.Equal(got, want) {
		w.Fatalf("the runs are at the attempts %v, want %v", got, want)
	}
}

func TestSweepAndApprovalOfTheSamePointsRunThemOnce(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.reply(w.comment("visitor", "/sweep"), "waits for approval")
	var second int64
	w.together(func() {
		second = w.comment(fake.Maintainer, "/sweep")
		w.comment(fake.Maintainer, "/sweep approve 1")
	})
	w.reply(second, "Other sweeps have run or are running all of it")
	w.expectAttempts(1)
}

func TestCommandThatMeetsAFailureKnowsOfItsRetry(t *testing.T) {
	for command, c := range map[string]struct {
		reply   string
		attempt int
	}{"/sweep": {"already running", 2}, "/sweep cancel": {"Cancelling", 1}} {
		t.Run(command, func(t *testing.T) {
			w := exampleWorld(t, nil)
			w.openWith(examples.PullRequest())
			w.ask("/sweep --retries 1", "/actions/runs/")
			var comment int64
			w.together(func() {
				w.ok(w.hub.FinishRun(w.runs(1)[0].ID, failing("wren")))
				comment = w.comment(fake.Maintainer, command)
			})
			w.reply(comment, c.reply)
			w.expectAttempts(c.attempt)
		})
	}
}

func TestRetryThatHasWaitedRepeatsNoOtherSweep(t *testing.T) {
	w := exampleWorld(t, settings("budget: {jobs-per-day: 10}\n"))
	w.openWith(examples.PullRequest())
	w.sweep("/sweep", failing("wren"))
	w.ask("/sweep retry", "Retrying")
	w.ask("/sweep", "waits for approval")
	w.ask("/sweep approve 2", "Approved")
	w.ask("/sweep approve 1", "Approved")
	w.botComment("", "Other sweeps have run or are running all of it")
	w.expectAttempts(1, 1)
}

func TestRetryThatRepeatsAPartAsksFirst(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.sweep("/sweep", failing("b200"))
	w.ask("/sweep "+forgottenKey, "/actions/runs/")
	w.ask("/sweep retry 1", "Retrying")
	w.botComment("", "It would repeat 5 points")
	w.expectAttempts(1, 1)
	w.ask("/sweep approve 1", "Approved")
	w.expectAttempts(2, 1)
}

func TestCanaryThatPassedElsewhereLetsTheRestRun(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep --canary "+forgottenKey)
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, failing("wren")))
	w.reply(comment, "gave no result")
	w.sweep("/sweep --smoke "+forgottenKey, fake.Outcome{})
	w.ask("/sweep retry 1", "Retrying")
	if rest := w.runs(3)[2]; len(rest.Plan.Benchmarks) != 4 {
		t.Errorf("the rest is %d jobs", len(rest.Plan.Benchmarks))
	}
	w.expectAttempts(1, 1, 1)
}

func TestCancelThatOvertakesItsSweepStillStopsIt(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	sweep, deliver := w.delayed("/sweep")
	cancel := w.comment(fake.Maintainer, "/sweep cancel")
	w.reply(cancel, "nothing to cancel")
	deliver()
	w.reply(sweep, "cancelled by")
	w.reply(cancel, "Cancelling")
	w.expectTotals(0, 2)
}

func TestLateCancelSparesALaterRetry(t *testing.T) {
	clock := newClock(0)
	w := newWorld(t, fake.Options{Files: examples.Base(), Now: clock.now})
	w.serve()
	w.openWith(examples.PullRequest())
	sweep := w.comment(fake.Maintainer, "/sweep")
	run := w.runs(1)[0].ID
	cancel, deliver := w.delayed("/sweep cancel")
	w.ok(w.hub.CancelRun(run))
	w.reply(sweep, "ended (cancelled)")
	clock.advance(2 * time.Second)
	w.ask("/sweep retry", "Retrying")
	w.attempt(run, 2)
	deliver()
	w.reply(cancel, "nothing to cancel")
}

func TestSecondApprovalWaivesNoBudgetThatItsAuthorWasNotShown(t *testing.T) {
	w := exampleWorld(t, settings("budget: {jobs-per-day: 12}\n"))
	w.openWith(examples.PullRequest())
	w.reply(w.comment("visitor", "/sweep heron-fp4-gb200-dynamo-sglang heron-fp8-h200-vllm --seq-lens 8k1k"), "waits for approval")
	w.sweep("/sweep", fake.Outcome{})
	second := make(chan int64, 1)
	w.hub.Before(fake.RouteReact, 1, func() {
		second <- w.comment(fake.Maintainer, "/sweep approve 1")
		w.wait("the webhooks", fake.State.Delivered)
	})
	w.ask("/sweep approve 1", "Approved")
	w.reply(<-second, "held for another reason")
	w.expectAttempts(1)
}

func TestRefusedDispatchSpendsNoBudget(t *testing.T) {
	w := exampleWorld(t, settings("budget: {jobs-per-day: 12}\n"))
	w.openWith(examples.PullRequest())
	w.hub.Fail(fake.RouteDispatch, 1, http.StatusUnprocessableEntity)
	w.ask("/sweep", "did not start")
	w.ask("/sweep", "/actions/runs/")
}

func TestReRunByHandTakesItsSweepOutOfTheLine(t *testing.T) {
	w := exampleWorld(t, settings("budget: {active-sweeps: 1}\n"))
	w.openWith(examples.PullRequest())
	w.sweep("/sweep", failing("wren"))
	w.ask("/sweep heron-fp8-h200-vllm --force", "/actions/runs/")
	w.ask("/sweep retry 1", "Retrying")
	w.botComment("", "place 1 in line")
	w.ok(w.hub.RerunFailedJobs(w.runs(1)[0].ID))
	w.botComment("", "attempt 2")
	w.ask("/sweep heron-fp4-gb200-dynamo-sglang --force", "place 1 in line")
}

func TestReRunByHandThatNoWebhookToldIsNotRepeated(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.sweep("/sweep", failing("wren"))
	w.idle()
	w.hub.DropWebhooks(true)
	w.ok(w.hub.RerunFailedJobs(w.runs(1)[0].ID))
	w.hub.DropWebhooks(false)
	w.ask("/sweep", "already running")
	w.expectAttempts(2)
}

func TestRunThatCannotBeReadIsExplained(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	w.reply(comment, "/actions/runs/")
	w.hub.Fail(fake.RouteGetRun, 2, http.StatusForbidden)
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{}))
	w.reply(comment, "keeps trying: GitHub answered 403")
	w.lacks(w.reply(comment, "10 of 10 points measured").Body, "403")
}

func TestCommandThatIsCaughtUpOnMustStillStand(t *testing.T) {
	clock := newClock(0)
	w := newWorld(t, fake.Options{Files: examples.Base(), Now: clock.now})
	w.database = filepath.Join(t.TempDir(), "sweepbot.db")
	w.serve()
	w.openWith(examples.PullRequest())
	w.idle()
	backup := filepath.Join(t.TempDir(), "backup.db")
	w.ok(store.Backup(t.Context(), w.database, backup))
	answered, _ := w.delayed("/sweep")
	edited, _ := w.delayed("/sweep --force")
	clock.advance(2 * time.Second)
	w.ok(w.hub.EditComment(edited, fake.Maintainer, "Never mind"))
	w.later(0)
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{}))
	w.reply(answered, "finished")
	w.stop()
	w.database = backup
	w.serve()
	w.idle()
	w.expectTotals(1, 1)
}

func TestButtonPressedInAnOutageYieldsToALaterCancel(t *testing.T) {
	for name, cancel := range map[string]func(*world){
		"that was answered": func(w *world) { w.ask("/sweep cancel", "") },
		"whose delivery failed too": func(w *world) {
			w.hub.DropWebhooks(true)
			defer w.hub.DropWebhooks(false)
			w.comment(fake.Maintainer, "/sweep cancel")
		},
		"that no webhook told": func(w *world) {
			w.hub.LoseWebhooks(true)
			defer w.hub.LoseWebhooks(false)
			w.comment(fake.Maintainer, "/sweep cancel")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, clock := clockedWorld(t, fake.Options{Files: examples.Base()})
			check := w.openWith(examples.PullRequest())
			w.idle()
			w.pass(clock, time.Minute)
			w.hub.DropWebhooks(true)
			w.ok(w.hub.ClickButton(check.ID, fake.Maintainer, "run"))
			w.hub.DropWebhooks(false)
			w.pass(clock, time.Minute)
			cancel(w)
			w.pass(clock, time.Minute)
			w.restart()
			w.botComment("<!-- sweepbot:button-", "")
			w.expectRuns(0)
			w.idle()
		})
	}
}
