package e2e

import (
	"net/http"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/store"
)

func TestRestoreGivesNoMoreRetriesThanAsked(t *testing.T) {
	w := exampleWorld(t, nil)
	backup := w.onSQLite()
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep --retries 1")
	w.reply(comment, "/actions/runs/")
	w.backUp(backup)
	run := w.runs(1)[0].ID
	w.ok(w.hub.FinishRun(run, failing("wren")))
	w.attempt(run, 2)
	w.ok(w.hub.FinishRun(run, failing("wren")))
	w.reply(comment, " finished: ")
	w.restore(backup)
	w.age(1, time.Minute)
	w.expectAttempts(2)
}

func TestRestoreRepeatsNoRetryPipeline(t *testing.T) {
	l := newLab(t)
	backup := l.onSQLite()
	l.lab.SetWebhook("")
	l.changing(simulated.KimiShort)
	l.ask("/sweep disagg --retries 1", "/-/pipelines/")
	l.backUp(backup)
	for i, gpu := range []string{"GB200", "GB300"} {
		l.ok(l.lab.Finish(l.pipeline(1).ID, simulated.Outcome{Failed: []string{"kimi"}}, gpu))
		l.age(1, 2*time.Minute)
		l.pipeline(i + 2)
	}
	l.restore(backup)
	l.age(1, 2*time.Minute)
	if all := l.lab.State().Pipelines; len(all) != 3 {
		t.Errorf("%d pipelines, want 3", len(all))
	}
}

func TestRunFoundAfterARestoreIsCharged(t *testing.T) {
	w := exampleWorld(t, settings("budget: {jobs-per-day: 12}\n"))
	backup := w.onSQLite()
	w.openWith(examples.PullRequest())
	asked := w.comment("visitor", "/sweep")
	w.reply(asked, "waits for approval")
	w.backUp(backup)
	w.ask("/sweep approve 1", "Approved")
	w.reply(asked, "/actions/runs/")
	w.restore(backup)
	w.age(1, time.Minute)
	w.ask("/sweep --force", "Sweep 2 waits for approval")
	w.expectAttempts(1)
}

func TestSweepFromAfterTheBackupIsFound(t *testing.T) {
	w := exampleWorld(t, nil)
	backup := w.onSQLite()
	w.openWith(examples.PullRequest())
	w.idle()
	w.backUp(backup)
	comment := w.comment(fake.Maintainer, "/sweep")
	w.reply(comment, "/actions/runs/")
	w.restore(backup)
	w.caughtUp()
	w.ask("/sweep", "already running")
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{}))
	w.reply(comment, "10 of 10 points measured")
	w.expectTotals(1, 2)
}

func TestRestoreKeepsACancellation(t *testing.T) {
	for _, how := range []string{"comment", "review", "line", "close"} {
		t.Run(how, func(t *testing.T) {
			w := exampleWorld(t, settings("budget: {active-sweeps: 1}\n"))
			backup := w.onSQLite()
			_, run := w.running()
			w.open(fake.NewPullRequest{Head: fake.Change{Files: examples.PullRequest()}})
			queued := w.comment(fake.Maintainer, "/sweep")
			w.reply(queued, "place 1 in line")
			w.backUp(backup)
			switch how {
			case "comment":
				w.comment(fake.Maintainer, "/sweep cancel")
			case "review":
				must(w.hub.Review(w.pull, fake.Maintainer, w.head().HeadSHA, "/sweep cancel"))(w)
			case "line":
				must(w.hub.ReviewComment(w.pull, fake.Maintainer, "", exampleMaster, "/sweep cancel"))(w)
			case "close":
				w.ok(w.hub.ClosePullRequest(w.pull))
			}
			w.reply(queued, "did not start")
			w.ok(w.hub.FinishRun(run, fake.Outcome{}))
			w.restore(backup)
			w.age(2, time.Minute)
			w.expectAttempts(1)
		})
	}
}

func TestCanarysRestYieldsToAnOwnRun(t *testing.T) {
	w := exampleWorld(t, withOwnRuns(nil))
	w.openWith(examples.PullRequest())
	w.ask("/sweep --canary "+forgottenKey, "waiting for its canary")
	w.ownRun(fake.OwnSweep{Pull: w.pull, Keys: changedKeys}, fake.Outcome{})
	w.botComment("<!-- sweepbot:run-", " finished: ")
	w.ok(w.hub.FinishRun(w.runs(2)[0].ID, fake.Outcome{}))
	w.idle()
	w.expectAttempts(1, 1)
}

func TestPipelineIsNotLostWhileItsVariablesCannotBeRead(t *testing.T) {
	l := newLab(t)
	l.lab.SetWebhook("")
	l.changing(simulated.KimiShort)
	l.lab.LoseReply(simulated.CreatePipeline, 1, http.StatusBadGateway)
	l.lab.Outage(simulated.GetVariables, http.StatusForbidden)
	l.ask("/sweep disagg", "Sweep 1")
	l.age(2, 11*time.Minute)
	l.ask("/sweep retry", "nothing to retry yet")
	l.expectPipelines(1, 2)
}

func TestLostRunThatTurnsUpIsNotLeftBesideANewSweep(t *testing.T) {
	w := newWorld(t, fake.Options{Files: examples.Base(), Wrap: delayFirstDispatch})
	w.serve()
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	w.reply(comment, "waiting for GitHub to show the run")
	w.later(11 * time.Minute)
	w.reply(comment, "/sweep retry 1")
	w.ask("/sweep", "Sweep 2")
	w.reply(comment, "turned up after other sweeps")
	w.wait("one live run", func(s fake.State) bool {
		return len(s.Runs) == 2 && (s.Runs[0].Conclusion == "") != (s.Runs[1].Conclusion == "")
	})
}

// backUp first lets the second end in which the App was installed, as a listed comment of that second is no command.
func (w *world) backUp(backup string) {
	w.Helper()
	var since int64
	w.ok(w.connect().QueryRowContext(w.Context(), `SELECT commands_since FROM repositories`).Scan(&since))
	w.eventually("the next second", func() bool { return time.Now().Unix() > since/1000 })
	w.ok(store.Backup(w.Context(), w.database, backup))
}

// caughtUp waits until a restored bot has dealt with the commands from after its backup.
func (w *world) caughtUp() {
	w.Helper()
	db := w.connect()
	w.eventually("the catch-up", func() bool {
		var n int
		w.ok(db.QueryRowContext(w.Context(), `SELECT count(*) FROM requests WHERE answered AND decided`).Scan(&n))
		return n > 0
	})
	w.settle()
}

func TestRestoreDoesNotCancelALaterRetry(t *testing.T) {
	w := exampleWorld(t, nil)
	backup := w.onSQLite()
	w.openWith(examples.PullRequest())
	w.idle()
	w.ask("/sweep --canary "+forgottenKey, "/actions/runs/")
	run := w.runs(1)[0].ID
	w.ok(w.hub.StartRun(run))
	w.backUp(backup)
	w.ask("/sweep cancel", "Cancelling")
	w.wait("the cancellation", func(s fake.State) bool { return s.Run(run).Conclusion == fake.Cancelled })
	w.age(1, 30*time.Second)
	w.ask("/sweep retry", "")
	w.attempt(run, 2)
	w.restore(backup)
	w.caughtUp()
	w.age(1, time.Minute)
	if r := w.hub.State().Run(run); r.Conclusion != "" {
		t.Errorf("attempt %d is %s after the restore", r.Attempt, r.Conclusion)
	}
}

func TestRestoreStillForcesACancelledRun(t *testing.T) {
	w := exampleWorld(t, nil)
	backup := w.onSQLite()
	w.openWith(examples.PullRequest())
	w.idle()
	w.ask("/sweep --retries 1", "/actions/runs/")
	run := w.runs(1)[0].ID
	w.ok(w.hub.StartRun(run))
	w.ok(w.hub.IgnoreCancel(run))
	w.backUp(backup)
	w.ask("/sweep cancel", "Cancelling")
	w.restore(backup)
	w.caughtUp()
	w.age(1, 6*time.Minute)
	w.wait("the cancellation", func(s fake.State) bool { return s.Run(run).Conclusion == fake.Cancelled })
	w.expectAttempts(1)
}

func TestRestoreFindsASweepThatLeftPointsToAnother(t *testing.T) {
	for _, fails := range []string{"nothing", "wren"} {
		t.Run(fails, func(t *testing.T) {
			w := exampleWorld(t, nil)
			backup := w.onSQLite()
			w.openWith(examples.PullRequest())
			w.idle()
			first := w.comment(fake.Maintainer, "/sweep --smoke")
			w.reply(first, "/actions/runs/")
			w.backUp(backup)
			w.ask("/sweep", "/actions/runs/")
			w.ok(w.hub.FinishRun(w.runs(2)[0].ID, failing(fails)))
			w.reply(first, " finished: ")
			w.restore(backup)
			w.caughtUp()
			if n := len(w.stored(store.Pull(w.pull))); n != 2 {
				t.Errorf("%d sweeps, want 2", n)
			}
		})
	}
}

func TestRestoreFindsARetryPipeline(t *testing.T) {
	l := newLab(t)
	backup := l.onSQLite()
	l.lab.SetWebhook("")
	l.changing(simulated.KimiShort)
	l.idle()
	l.ask("/sweep disagg --gpu GB200", "/-/pipelines/")
	l.ok(l.lab.Finish(l.pipeline(1).ID, simulated.Outcome{Failed: []string{"kimi"}}))
	l.age(1, 2*time.Minute)
	l.backUp(backup)
	l.ask("/sweep retry", "")
	l.pipeline(2)
	l.restore(backup)
	l.caughtUp()
	l.ask("/sweep disagg --gpu GB200", "already running")
	l.settle()
	if n := len(l.lab.State().Pipelines); n != 2 {
		t.Errorf("%d pipelines, want 2", n)
	}
}
