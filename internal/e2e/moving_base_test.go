package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/testkit"
)

// behind opens the example pull request on a branch that lacks the base's edit of all scripts.
func (w *world) behind(c *clock) {
	first := w.hub.State().Branches[fake.DefaultBranch]
	must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: editedScripts()}))(w)
	w.pass(c, time.Minute)
	w.open(fake.NewPullRequest{Head: fake.Change{Commit: first, Files: examples.PullRequest()}})
	w.idle()
}

func TestOwnRunOfABranchThatIsBehindCountsAndIsPromoted(t *testing.T) {
	for _, name := range []string{"plain", "canary", "re-run after a cancelled set-up", "jobs unreadable for a minute"} {
		t.Run(name, func(t *testing.T) {
			w, clock := strictWorld(t)
			w.behind(clock)
			end := func() {}
			if name == "jobs unreadable for a minute" {
				end = w.hub.Outage(fake.RouteListJobs, 502)
			}
			run := must(w.hub.StartOwnSweep(fake.OwnSweep{Pull: w.pull, Keys: changedKeys, Canary: name == "canary"}))(w)
			w.settle()
			if name == "re-run after a cancelled set-up" {
				w.ok(w.hub.CancelRun(run))
				w.settle()
			}
			w.pass(clock, time.Minute)
			end()
			if name == "re-run after a cancelled set-up" {
				w.ok(w.hub.RerunFailedJobs(run))
			} else {
				w.ok(w.hub.StartRun(run))
			}
			w.settle()
			w.pass(clock, 5*time.Minute)
			w.ok(w.hub.FinishRun(run, fake.Outcome{}))
			w.botComment("<!-- sweepbot:run-", " finished: ")
			w.concludes(w.sweepCheckAtRest(), fake.Success)
			w.pass(clock, time.Minute)
			must(w.hub.Squash(w.pull))(w)
			w.idle()
			w.openWithNote()
			w.contains(firstLine(w.sweep("/sweep "+forgottenKey, slowed("", 0.5))), "🔻")
		})
	}
}

func TestOwnRunFromJustBeforeARetargetDoesNotCount(t *testing.T) {
	w, clock := strictWorld(t)
	first := w.hub.State().Branches[fake.DefaultBranch]
	must(w.hub.MoveBranch("release/1", fake.Change{Commit: first}))(w)
	must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: editedScripts()}))(w)
	w.open(fake.NewPullRequest{Base: "release/1", Head: fake.Change{Commit: first, Files: examples.PullRequest()}})
	w.idle()
	w.pass(clock, time.Minute)
	w.hub.PauseWebhooks(true)
	run := must(w.hub.StartOwnSweep(fake.OwnSweep{Pull: w.pull, Keys: changedKeys}))(w)
	w.pass(clock, 20*time.Second)
	w.ok(w.hub.ChangeBase(w.pull, fake.DefaultBranch))
	w.hub.PauseWebhooks(false)
	w.settle()
	w.ok(w.hub.FinishRun(run, fake.Outcome{}))
	w.botComment("<!-- sweepbot:run-", " finished: ")
	w.concludes(w.sweepCheckAtRest(), fake.Failure)
}

func TestSweepCheckWaitsForTheTestMergeWithAMovedBase(t *testing.T) {
	for conclusion, files := range map[string]map[string]string{
		fake.Success: {"NOTES.md": "Notes\n"},
		fake.Failure: strictFiles(), // This undoes the edit of the scripts.
	} {
		t.Run(conclusion, func(t *testing.T) {
			w, clock := strictWorld(t)
			w.behind(clock)
			w.sweep("/sweep", fake.Outcome{})
			w.concludes(w.sweepCheckAtRest(), fake.Success)
			w.stop()
			w.ok(w.hub.HoldMerges(true))
			must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: files}))(w)
			w.pass(clock, 10*time.Minute)
			w.restart()
			w.sweepCheck("Waiting for GitHub to merge")
			w.settle()
			w.ok(w.hub.HoldMerges(false))
			w.pass(clock, time.Minute)
			w.concludes(w.sweepCheckAtRest(), conclusion)
		})
	}
}

func TestRunEndsThoughItsBaseHasVanished(t *testing.T) {
	var gone atomic.Pointer[string]
	gone.Store(new("none"))
	wrap := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/commits/"+*gone.Load()) {
				http.Error(w, `{"message":"Not Found"}`, http.StatusNotFound)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
	w, _ := clockedWorld(t, fake.Options{Files: testkit.With(examples.Base(), settings("budget: {active-sweeps: 1}\n")), Wrap: wrap})
	comment, run := w.running()
	gone.Store(new(w.hub.State().Branches[fake.DefaultBranch]))
	must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: map[string]string{"NOTES.md": "x\n"}}))(w)
	w.restart()
	w.ok(w.hub.FinishRun(run, fake.Outcome{}))
	w.age(9, 2*time.Minute)
	w.lacks(w.reply(comment, " finished: ").Body, "✅")
	w.reply(comment, "ould not compare the results")
}
