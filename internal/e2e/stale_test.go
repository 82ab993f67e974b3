package e2e

import (
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/report"
	"sweepbot/internal/testkit"
)

func TestRerunOfPassedJobsOutlastsALaggingList(t *testing.T) {
	w, clock := strictWorld(t)
	w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
	w.idle()
	w.openWith(examples.PullRequest())
	w.contains(w.sweep("/sweep", fake.Outcome{}), exampleHolds)
	w.idle()
	w.pass(clock, time.Minute)
	run := w.runs(2)[1].ID
	w.ok(w.hub.RerunAllJobs(run))
	w.botComment("", "jobs done")
	w.hub.LagArtifacts(1)
	w.ok(w.hub.FinishRun(run, slowed("", 0.5)))
	w.contains(firstLine(w.botComment("", " finished: ").Body), "🔻")
	w.concludes(w.sweepCheckAtRest(), fake.Failure)
}

// editedScripts has every key's own script edited.
func editedScripts() map[string]string {
	files := map[string]string{}
	for path, text := range examples.Base() {
		if strings.HasPrefix(path, "benchmarks/") && strings.HasSuffix(path, ".sh") && !strings.HasSuffix(path, "_lib.sh") {
			files[path] = text + "export SLOW=1\n"
		}
	}
	return files
}

func TestOwnRunOfOtherCodeDoesNotCount(t *testing.T) {
	for _, name := range []string{"the base moved", "another pull request", "retargeted", "fast-forward"} {
		t.Run(name, func(t *testing.T) {
			w, clock := strictWorld(t)
			first := w.hub.State().Branches[fake.DefaultBranch]
			must(w.hub.MoveBranch("release/1", fake.Change{Commit: first}))(w)
			next := must(w.hub.MoveBranch("next", fake.Change{Commit: first, Files: editedScripts()}))(w)
			spec := fake.NewPullRequest{Head: fake.Change{Commit: first, Files: examples.PullRequest()}}
			if name == "another pull request" || name == "retargeted" {
				must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Commit: next}))(w)
			}
			if name == "retargeted" {
				spec.Base = "release/1"
			}
			w.open(spec)
			w.idle()
			w.stop()
			w.pass(clock, time.Minute)
			ranOn := w.pull
			if name == "another pull request" {
				ranOn = must(w.hub.OpenPullRequest(fake.NewPullRequest{Base: "release/1", Branch: w.head().Branch}))(w).Number
			}
			// In every case this run has the scripts as they were.
			w.ownRun(fake.OwnSweep{Pull: ranOn, Keys: changedKeys}, fake.Outcome{})
			w.pass(clock, time.Minute)
			switch name {
			case "the base moved":
				must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: editedScripts()}))(w)
			case "another pull request":
				w.ok(w.hub.ClosePullRequest(ranOn))
			case "retargeted":
				w.ok(w.hub.ChangeBase(w.pull, fake.DefaultBranch))
			case "fast-forward":
				must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Commit: next}))(w)
			}
			w.restart()
			w.idle()
			w.concludes(w.sweepCheckAtRest(), fake.Failure)
		})
	}
}

func TestBaselineThatCameWhileClosedCountsOnReopening(t *testing.T) {
	w, clock := strictWorld(t)
	w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
	w.idle()
	w.pass(clock, time.Minute)
	w.moveMain(tunedLibrary())
	w.openWith(examples.PullRequest())
	w.contains(w.sweep("/sweep", fake.Outcome{}), "Could not tell")
	w.ok(w.hub.ClosePullRequest(w.pull))
	w.idle()
	w.ownRun(fake.OwnSweep{Keys: changedKeys}, slowed("", 2))
	w.idle()
	w.ok(w.hub.Reopen(w.pull))
	w.concludes(w.sweepCheckAtRest(), fake.Failure, "regressed")
	w.contains(firstLine(w.botComment("", " finished: ").Body), "🔻")
}

func TestMergeGroupIsJudgedAnew(t *testing.T) {
	for _, name := range []string{"a baseline comes", "its pull request measures slower"} {
		t.Run(name, func(t *testing.T) {
			w := exampleWorld(t, withOwnRuns(settings(strictCheck)))
			if name != "a baseline comes" {
				w.ownRun(fake.OwnSweep{Keys: changedKeys}, slowed("", 0.5))
				w.idle()
			}
			w.openWith(examples.PullRequest())
			w.sweep("/sweep", slowed("", 0.5))
			queued := must(w.hub.EnqueueMerge(w.pull))(w)
			w.idle()
			if name == "a baseline comes" {
				w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
			} else {
				w.sweep("/sweep --force", slowed("", 0.2))
			}
			w.concludes(w.sweepCheckAtRest(), fake.Failure, "regressed")
			w.concludes(w.hub.State().Check(queued, report.SweepCheckName), fake.Failure)
		})
	}
}

func TestSweepCheckFollowsTheBase(t *testing.T) {
	w, clock := clockedWorld(t, fake.Options{Files: testkit.With(examples.Base(), settings(strictCheck))})
	w.openWith(examples.PullRequest())
	w.sweep("/sweep", fake.Outcome{})
	w.idle()
	w.pass(clock, time.Minute)
	must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: editedScripts()}))(w)
	w.restart()
	w.concludes(w.sweepCheckAtRest(), fake.Failure, "No result for 10")
}

func TestSweepsPageShowsNoBaselineFromAfterGoingPrivate(t *testing.T) {
	w, clock := clockedWorld(t, fake.Options{Files: testkit.With(examples.Base(), withOwnRuns(nil))})
	w.config.PublicURL = publicURL
	w.restart()
	w.openWith(examples.PullRequest())
	link := pageLink.FindStringSubmatch(w.sweep("/sweep", fake.Outcome{}))[1]
	_, before := w.get(w.address + link)
	w.lacks(before, "regressed")
	w.pass(clock, time.Minute)
	w.hub.SetPrivate(true)
	w.restart()
	w.idle()
	w.pass(clock, time.Minute)
	w.ownRun(fake.OwnSweep{Keys: changedKeys}, slowed("", 2))
	w.idle()
	w.botComment("", "regressed")
	_, after := w.get(w.address + link)
	w.contains(after, "10 of 10 points measured")
	w.lacks(after, "regressed")
}

func TestSharedHeadShowsARegressionThatOnlyWarns(t *testing.T) {
	w := measuredWorld(t, settings("sweep-check: {enabled: true}\n"))
	release := must(w.hub.MoveBranch("release/1", fake.Change{Files: examples.PullRequest()}))(w)
	w.open(fake.NewPullRequest{Base: "release/1", Head: fake.Change{Commit: release, Files: map[string]string{"NOTES.md": "Notes\n"}}})
	w.pull = must(w.hub.OpenPullRequest(fake.NewPullRequest{Branch: w.head().Branch}))(w).Number
	w.contains(w.sweep("/sweep", slowed("", 0.5)), "🔻")
	w.contains(w.sweepCheckAtRest().Title, "regressed")
}

func TestSharedHeadComesToRest(t *testing.T) {
	w := exampleWorld(t, settings("sweep-check: {enabled: true}\n"))
	release := must(w.hub.MoveBranch("release/1", fake.Change{Files: examples.PullRequest()}))(w)
	w.open(fake.NewPullRequest{Base: "release/1", Head: fake.Change{Commit: release, Files: map[string]string{"NOTES.md": "Notes\n"}}})
	w.pull = must(w.hub.OpenPullRequest(fake.NewPullRequest{Branch: w.head().Branch}))(w).Number
	w.idle()
	w.sweep("/sweep", fake.Outcome{})
	w.concludes(w.sweepCheckAtRest(), fake.Success)
}
