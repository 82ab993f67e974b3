package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/report"
)

// readTries is how many faults in a row it takes to fail one read.
const readTries = 2

var badBodies = map[string]int{"nothing": fake.Empty, "an empty object": fake.EmptyObject, "HTML": fake.HTML}

// expectStillRunning checks that a second /sweep starts nothing, and that the first gets its results.
func (w *world) expectStillRunning(comment, run int64) {
	w.Helper()
	w.contains(w.ask("/sweep", "").Body, "already running")
	w.lacks(w.reply(comment, "").Body, "deleted")
	w.expectRuns(1)
	w.ok(w.hub.FinishRun(run, fake.Outcome{}))
	w.reply(comment, "finished: 10 of 10 points measured")
}

func TestOne404DoesNotEndALiveRun(t *testing.T) {
	for _, route := range []fake.Route{fake.RouteListJobs, fake.RouteGetRun} {
		t.Run(string(route), func(t *testing.T) {
			w, clock := clockedWorld(t, fake.Options{Files: examples.Base()})
			comment, run := w.running()
			w.stop()
			w.pass(clock, 15*time.Minute) // A run that is new gets the benefit of the doubt anyway.
			w.hub.Fail(route, 1, http.StatusNotFound)
			w.restart()
			w.ok(w.hub.StartRun(run))
			w.faultsFired()
			w.expectStillRunning(comment, run)
		})
	}
}

func TestRunOutlastsItsRepositoryLeavingTheInstallation(t *testing.T) {
	for name, told := range map[string]bool{"with the events": true, "without them": false} {
		t.Run(name, func(t *testing.T) {
			w, clock := clockedWorld(t, fake.Options{Files: examples.Base()})
			comment, run := w.running()
			w.hub.LoseWebhooks(!told)
			w.hub.RemoveFromInstallation()
			w.wait("the webhooks", fake.State.Delivered)
			// That is longer than a run that is gone from a visible repository gets.
			for range 2 {
				w.stop()
				w.pass(clock, 15*time.Minute)
				before := w.hub.State()
				w.restart()
				w.wait("a look at the repository", func(s fake.State) bool {
					looks := func(s fake.State) int {
						return s.Requests[fake.RouteGetRun] + s.Requests[fake.RouteGetPull] + s.Requests[fake.RouteGetRepository]
					}
					// A bot that was told need not look.
					return looks(s) > looks(before) || told && s.Requests[fake.RouteListRepositories] > before.Requests[fake.RouteListRepositories]
				})
			}
			w.stop()
			w.hub.AddToInstallation()
			w.hub.LoseWebhooks(false)
			w.pass(clock, 15*time.Minute)
			w.restart()
			w.expectStillRunning(comment, run)
		})
	}
}

func TestRunThatWasDeletedEnds(t *testing.T) {
	w := exampleWorld(t, settings("budget: {active-sweeps: 1}\n"))
	comment, run := w.running()
	w.stop()
	w.hub.LoseWebhooks(true)
	w.ok(w.hub.CancelRun(run))
	w.ok(w.hub.DeleteRun(run))
	w.hub.LoseWebhooks(false)
	for step := 1; step <= 3; step++ {
		w.stop()
		looks := w.hub.State().Requests[fake.RouteGetRun]
		w.serveAhead(time.Duration(step) * 15 * time.Minute)
		w.wait("a look at the run", func(s fake.State) bool { return s.Requests[fake.RouteGetRun] > looks || w.says(s, comment, "deleted") })
	}
	w.lacks(firstLine(w.reply(comment, "deleted").Body), "⏳")
	w.ask("/sweep", "/actions/runs/")
}

func TestBadReplyForAPullRequestCancelsNothing(t *testing.T) {
	for name, status := range badBodies {
		t.Run(name, func(t *testing.T) {
			w := exampleWorld(t, nil)
			comment, run := w.running()
			w.hub.Fail(fake.RouteGetPull, readTries, status)
			must(w.hub.Push(w.pull, fake.Change{Files: map[string]string{"NOTES.md": "Unrelated\n"}}))(w)
			w.faultsFired()
			w.expectRuns(1)
			if w.hub.State().Run(run).CancelRequests > 0 {
				t.Fatalf("the run was cancelled:\n%s", w.reply(comment, "").Body)
			}
			w.check(fake.CheckRun{})
			w.expectStillRunning(comment, run)
		})
	}
}

func TestBadReplyForTheCodeIsNoPassAndIsNotKept(t *testing.T) {
	for name, status := range badBodies {
		for _, route := range []fake.Route{fake.RouteGetTree, fake.RouteCompare, fake.RouteGetBlob} {
			t.Run(fmt.Sprintf("%s to %s", name, route), func(t *testing.T) {
				w := exampleWorld(t, nil)
				w.idle()
				w.hub.Fail(route, readTries, status)
				check := w.openWith(examples.PullRequest())
				if strings.Contains(check.Title, "Could not evaluate") {
					check = w.check(check)
				}
				w.concludes(check, fake.Failure, "No changelog entry covers "+forgottenKey)
				w.ok(w.hub.RerequestCheck(check.ID, fake.Maintainer))
				w.concludes(w.check(check), fake.Failure, "No changelog entry covers "+forgottenKey)
				for _, published := range w.hub.State().Checks {
					if published.Name == report.CheckName && published.Conclusion == fake.Success {
						t.Errorf("a check passed: %s", published.Title)
					}
				}
			})
		}
	}
}

func TestRefusedRerunIsNotBlamedOnPermissions(t *testing.T) {
	w := exampleWorld(t, nil)
	comment, run := w.running()
	w.ok(w.hub.FinishRun(run, failing("h200")))
	w.reply(comment, "9 of 10 points measured")
	w.ok(w.hub.RefuseRerun(run))
	w.comment(fake.Maintainer, "/sweep retry")
	w.lacks(strings.ToLower(w.botComment("", "cannot be retried").Body), "permission")
}

func TestGitLabs429HoldsUpOnlyItsRun(t *testing.T) {
	for name, started := range map[string]bool{"at the start": false, "while it runs": true} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.changing(simulated.KimiShort)
			l.idle()
			var lift func()
			if !started {
				lift = l.lab.Throttle(10 * time.Minute)
			}
			comment := l.comment(fake.Maintainer, "/sweep disagg --gpu GB200")
			if started {
				l.reply(comment, "/-/pipelines/")
				lift = l.lab.Throttle(10 * time.Minute)
				l.ok(l.lab.Advance(l.pipeline(1).ID, "GB200", "scm", simulated.Outcome{}))
			}
			l.until("the 429", func(s simulated.State) bool { return s.FaultsFired })

			l.ask("/sweep status", "| Sweep |")
			l.push(map[string]string{"NOTES.md": "Another change\n"})
			l.ask("/sweep help", "")

			lift()
			l.later(11 * time.Minute)
			l.ok(l.lab.Finish(l.pipeline(1).ID, simulated.Outcome{}))
			l.later(20 * time.Minute)
			l.reply(comment, "finished: GB200 passed")
			l.expectPipelines(1, 4) // The fourth reply tells that a long sweep has ended.
		})
	}
}
