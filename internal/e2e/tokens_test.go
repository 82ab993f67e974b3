package e2e

import (
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/store"
)

func TestRunIsFoundByItsTokenThoughOurClockIsAhead(t *testing.T) {
	for name, told := range map[string]bool{"with the run's events": true, "without them": false} {
		t.Run(name, func(t *testing.T) {
			const ahead = 90 * time.Second
			w := newWorld(t, fake.Options{Files: examples.Base()})
			w.serveAhead(ahead)
			w.openWith(examples.PullRequest())
			w.hub.LoseReply(fake.RouteDispatch, 1, http.StatusBadGateway)
			comment, deliver := w.delayed("/sweep")
			w.hub.LoseWebhooks(!told)
			deliver()
			w.runs(1)
			w.reply(comment, "Sweep 1")
			w.hub.LoseWebhooks(false)

			// By now a run that was not found counts as lost, and a retry would send it again.
			w.later(ahead + 11*time.Minute)
			w.wait("the search's end", func(s fake.State) bool {
				return w.says(s, comment, "/actions/runs/") || w.says(s, comment, "may not have started")
			})
			w.ask("/sweep retry", "")
			w.reply(comment, "/actions/runs/")
			w.expectRuns(1)
		})
	}
}

// onSQLite restarts the bot on an empty file, since only that can be backed up. It returns a path for the backup.
func (w *world) onSQLite() (backup string) {
	w.stop()
	w.database = filepath.Join(w.TempDir(), "sweepbot.db")
	w.serve()
	return filepath.Join(w.TempDir(), "backup.db")
}

// restore starts the bot on a backup, past any lease or pause that the copy caught.
func (w *world) restore(backup string) {
	w.stop()
	w.database = backup
	w.serveAhead(5 * time.Minute)
}

func TestRestoredBackupSendsNothingAgain(t *testing.T) {
	// Each takes a backup on the way to a run, and returns the command's comment.
	for name, sweep := range map[string]func(w *world, backUp func()) int64{
		"from before the send": func(w *world, backUp func()) int64 {
			w.hub.Fail(fake.RouteDispatch, 1, http.StatusTooManyRequests)
			comment := w.comment(fake.Maintainer, "/sweep")
			w.sent()
			w.stop()
			backUp()
			w.serveAhead(2 * time.Minute)
			w.reply(comment, "/actions/runs/")
			return comment
		},
		"from before the decision": func(w *world, backUp func()) int64 {
			w.hub.Before(fake.RouteReact, 1, backUp)
			comment := w.comment(fake.Maintainer, "/sweep")
			w.reply(comment, "/actions/runs/")
			return comment
		},
		"from before the command, whose reply is gone": func(w *world, backUp func()) int64 {
			backUp()
			comment := w.comment(fake.Maintainer, "/sweep")
			delivery := w.hub.State().LastDelivery("issue_comment", "created")
			reply := w.reply(comment, "/actions/runs/")
			w.stop()
			w.ok(w.hub.DeleteComment(reply.ID, fake.Maintainer))
			w.hub.Redeliver(delivery)
			return comment
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := exampleWorld(t, nil)
			backup := w.onSQLite()
			w.openWith(examples.PullRequest())
			w.idle()
			comment := sweep(w, func() {
				if err := store.Backup(t.Context(), w.database, backup); err != nil {
					t.Error(err)
				}
			})
			w.restore(backup)
			w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{}))
			w.wait("the results, or a second run", func(s fake.State) bool { return len(s.Runs) > 1 || w.says(s, comment, "10 of 10 points") })
			w.expectTotals(1, 1)
		})
	}
}

func TestRestoredBackupStartsNoSecondPipeline(t *testing.T) {
	l := newLab(t)
	l.lab.SetWebhook("")
	backup := l.onSQLite()
	l.changing(simulated.KimiShort)
	l.lab.Fail(simulated.CreatePipeline, 1, http.StatusTooManyRequests)
	comment := l.comment(fake.Maintainer, "/sweep disagg --gpu GB200")
	l.until("the 429", func(s simulated.State) bool { return s.FaultsFired })
	l.stop()
	l.ok(store.Backup(t.Context(), l.database, backup))
	l.serveAhead(2 * time.Minute)
	l.reply(comment, "/-/pipelines/")
	l.stop()
	l.ok(l.lab.Finish(l.pipeline(1).ID, simulated.Outcome{}))
	l.restore(backup)
	l.eventually("the results, or a second pipeline", func() bool {
		return len(l.lab.State().Pipelines) > 1 || l.says(l.hub.State(), comment, "finished: GB200 passed")
	})
	l.expectPipelines(1, 1)
}
