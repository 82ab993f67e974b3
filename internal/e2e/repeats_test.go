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
	w.ok(store.Backup(t.Context(), w.database, backup))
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
	l.ok(store.Backup(t.Context(), l.database, backup))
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
	w.ok(store.Backup(t.Context(), w.database, backup))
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
	w.ok(store.Backup(t.Context(), w.database, backup))
	comment := w.comment(fake.Maintainer, "/sweep")
	w.reply(comment, "/actions/runs/")
	w.restore(backup)
	w.eventually("the catch-up", func() bool { return len(w.stored(store.Pull(w.pull))) > 0 })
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
			w.ok(store.Backup(t.Context(), w.database, backup))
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
