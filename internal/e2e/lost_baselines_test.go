package e2e

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/report"
	"sweepbot/internal/testkit"
)

func strictFiles() map[string]string {
	return testkit.With(examples.Base(), withOwnRuns(settings(strictCheck)))
}

// strictWorld has runs of its own, and a sweep check that a regression fails.
func strictWorld(t *testing.T) (*world, *clock) {
	t.Helper()
	return clockedWorld(t, fake.Options{Files: strictFiles()})
}

func (w *world) sweepCheckAtRest() fake.CheckRun {
	w.Helper()
	w.idle()
	return w.hub.State().Check(w.head().HeadSHA, report.SweepCheckName)
}

// expectRegression sweeps the example pull request at a speed, and wants it called slower.
func (w *world) expectRegression(speed float64) {
	w.Helper()
	w.openWith(examples.PullRequest())
	w.contains(firstLine(w.sweep("/sweep", slowed("", speed))), "🔻")
	w.concludes(w.sweepCheckAtRest(), fake.Failure)
}

func TestOneEmptyListOfRunsLosesNoBackfill(t *testing.T) {
	s := &spoiler{}
	clock := newClock(-time.Hour)
	w := newWorld(t, fake.Options{Files: strictFiles(), Wrap: s.wrap, Now: clock.now})
	s.arm(t, "event=push", 1, noRuns)
	w.hub.LoseWebhooks(true)
	w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
	w.hub.LoseWebhooks(false)
	clock.advance(time.Hour)
	w.serve()
	w.idle()
	w.pass(clock, 2*time.Minute)
	w.restart()
	w.idle()
	w.expectRegression(0.5)
}

func TestOneEmptyListOfJobsLosesNoOwnRun(t *testing.T) {
	for _, total := range []string{"0", "14"} {
		t.Run("of "+total, func(t *testing.T) {
			w, _, s := spoiltWorld(t, strictFiles())
			w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
			w.openWith(examples.PullRequest())
			w.idle()
			w.stop()
			w.ownRun(fake.OwnSweep{Pull: w.pull, Keys: changedKeys}, slowed("", 0.5))
			s.arm(t, "/jobs", 1, answering(http.StatusOK, `{"total_count":`+total+`,"jobs":[]}`))
			w.restart()
			w.concludes(w.sweepCheckAtRest(), fake.Failure, "regressed")
		})
	}
}

func TestBrief404DoesNotCostABaselineItsTime(t *testing.T) {
	w, clock := strictWorld(t)
	w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
	w.idle()
	w.pass(clock, time.Minute)
	w.moveMain(tunedLibrary())
	w.hub.Fail(fake.RouteGetCommit, 2, http.StatusNotFound)
	w.ownRun(fake.OwnSweep{Keys: changedKeys, Scheduled: true}, slowed("", 2))
	w.idle()
	w.pass(clock, time.Minute)
	w.expectRegression(1)
}

func TestBriefRefusalLosesNoRunOfTheDefaultBranch(t *testing.T) {
	for name, inject := range map[string]func(*fake.GitHub){
		"two 404s on run":    func(h *fake.GitHub) { h.Fail(fake.RouteGetRun, 2, 404) },
		"one 403 on run":     func(h *fake.GitHub) { h.Fail(fake.RouteGetRun, 1, 403) },
		"two 404s on commit": func(h *fake.GitHub) { h.Fail(fake.RouteGetCommit, 2, 404) },
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := strictWorld(t)
			w.idle()
			inject(w.hub)
			w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
			w.idle()
			w.expectRegression(0.5)
		})
	}
}

func TestBriefRefusalAtAMergeLosesNoPromotion(t *testing.T) {
	for name, inject := range map[string]func(*fake.GitHub){
		"two 404s on commit": func(h *fake.GitHub) { h.Fail(fake.RouteGetCommit, 2, 404) },
		"one 403 on tree":    func(h *fake.GitHub) { h.Fail(fake.RouteGetTree, 1, 403) },
	} {
		t.Run(name, func(t *testing.T) {
			w, clock := clockedWorld(t, fake.Options{Files: testkit.With(examples.Base(), withOwnRuns(nil))})
			w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
			w.idle()
			w.openWith(examples.PullRequest())
			w.sweep("/sweep", slowed("", 2))
			w.idle()
			w.pass(clock, time.Minute)
			inject(w.hub)
			must(w.hub.Squash(w.pull))(w)
			w.idle()
			w.openWithNote()
			w.contains(firstLine(w.sweep("/sweep "+forgottenKey, fake.Outcome{})), "🔻")
		})
	}
}

func TestCommandLineTakesTheFormerName(t *testing.T) {
	w := measuredWorld(t, nil)
	export := func() int {
		out, err := exec.CommandContext(t.Context(), testkit.Bot(t), "results", "export", "--database", w.database, "--repository", fake.Repository).CombinedOutput()
		w.ok(err)
		return strings.Count(string(out), "\n")
	}
	before := export()
	w.ok(w.hub.Rename("inference"))
	w.restart()
	w.idle()
	if after := export(); after != before {
		t.Errorf("the export has %d lines, and had %d", after, before)
	}
}

func TestBaselineFromUnderTheDefaultBranchsFormerName(t *testing.T) {
	for _, name := range []string{"re-run", "merge"} {
		t.Run(name, func(t *testing.T) {
			w, clock := strictWorld(t)
			switch name {
			case "re-run":
				w.ownRun(fake.OwnSweep{Keys: changedKeys}, failing(""))
				w.idle()
				w.ok(w.hub.RenameDefaultBranch("trunk"))
				w.ok(w.hub.RerunFailedJobs(w.runs(1)[0].ID))
				w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{}))
			case "merge":
				w.openWith(examples.PullRequest())
				w.sweep("/sweep", fake.Outcome{})
				w.stop()
				must(w.hub.Squash(w.pull))(w)
				w.ok(w.hub.RenameDefaultBranch("trunk"))
			}
			w.pass(clock, 5*time.Minute)
			w.restart()
			w.idle()
			w.openWithNote()
			w.contains(firstLine(w.sweep("/sweep "+forgottenKey, slowed("", 0.5))), "🔻")
		})
	}
}
