package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/fake/bench"
	"sweepbot/internal/testkit"
)

func (w *world) attempt(run int64, n int) {
	w.Helper()
	w.wait(fmt.Sprint("attempt ", n), func(s fake.State) bool { return s.Run(run).Attempt == n })
}

func (w *world) cancelled(run int64) {
	w.Helper()
	w.wait("the cancellation", func(s fake.State) bool { return s.Run(run).Conclusion == fake.Cancelled })
}

func TestOutsidersSweepWaitsForAWriter(t *testing.T) {
	w := exampleWorld(t, nil)
	check := w.open(fake.NewPullRequest{Author: "visitor", Fork: true, Head: fake.Change{Files: examples.PullRequest()}})
	asked := w.comment("visitor", "/sweep")
	w.contains(w.reply(asked, "waits for approval").Body, check.HeadSHA, "write permission", "from a fork", "/sweep approve 1", forgottenKey, "GPU-hours")
	w.reply(w.comment("visitor", "/sweep approve 1"), "write permission")
	w.ask("/sweep retry 1", "waits for approval")
	w.ask("/sweep approve 2", "no sweep 2")
	w.expectTotals(0, 4)

	// The base moves, and what runs is still the commit that was shown.
	planned := w.head().MergeSHA
	must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: map[string]string{"NOTES.md": "Moved\n"}}))(w)
	w.ask("/sweep approve 1", "Approved")
	if run := w.runs(1)[0]; run.Inputs["ref"] != planned || run.Branch != fake.DefaultBranch {
		t.Errorf("ran %s on %s", run.Inputs["ref"], run.Branch)
	}
	w.reply(asked, "approved by maintainer")
	w.ask("/sweep approve 1", "does not wait")
	w.expectTotals(1, 6)
}

func TestCodePushedAfterARequestNeverRunsOnItsApproval(t *testing.T) {
	for name, told := range map[string]bool{"with the push's event": true, "without it": false} {
		t.Run(name, func(t *testing.T) {
			clock := newClock(-time.Minute)
			w := newWorld(t, fake.Options{Files: examples.Base(), Now: clock.now})
			w.serve()
			w.openWith(examples.PullRequest())
			asked := w.comment("visitor", "/sweep")
			w.reply(asked, "waits for approval")
			w.hub.LoseWebhooks(!told)
			must(w.hub.Push(w.pull, fake.Change{Files: map[string]string{"NOTES.md": "Unread\n"}}))(w)
			w.hub.LoseWebhooks(false)
			clock.advance(10 * time.Second)
			w.ask("/sweep approve 1", "Nothing was started")
			w.reply(asked, "made this request void")
			w.ask("/sweep retry 1", "never allowed to run")
			w.expectTotals(0, 3)
		})
	}
}

func TestForkCannotBringItsOwnWorkflow(t *testing.T) {
	w := exampleWorld(t, nil)
	edited := map[string]string{fake.WorkflowPath: examples.Base()[fake.WorkflowPath] + "# Edited\n"}
	check := w.open(fake.NewPullRequest{Author: "visitor", Fork: true, Head: fake.Change{Files: testkit.With(examples.PullRequest(), edited)}})
	w.ok(w.hub.ClickButton(check.ID, fake.Maintainer, "run"))
	w.botComment("<!-- sweepbot:button-", "waits for approval")
	w.ask("/sweep approve 1", "Approved")
	if run := w.runs(1)[0]; run.Branch != fake.DefaultBranch {
		t.Errorf("ran on %s", run.Branch)
	}
}

func TestOutsidersFloodGetsAFewReplies(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	var comments []int64
	for _, command := range slices.Repeat([]string{"/sweep", "/sweep help", "/sweep --typo"}, 4) {
		comments = append(comments, w.comment("visitor", command))
	}
	w.reply(comments[4], "are ignored")
	w.expectTotals(0, 5)
	for range 6 {
		w.ask("/sweep status", "waits for approval")
	}
}

func TestDefaultsStopAnAccidentalFullSweep(t *testing.T) {
	w := newWorld(t, fake.Options{Files: inferenceX(t, "2025-11")})
	w.serve()
	w.openWith(map[string]string{"README.md": "Benchmarks\n"})
	w.ask("/sweep plan full-sweep", "It would wait for approval")
	w.contains(w.ask("/sweep full-sweep", "waits for approval").Body, "It has 554 jobs")
	w.expectTotals(0, 2)
	w.ask("/sweep approve 1", "Approved")
	w.runs(3)
}

func TestDailyBudgetHoldsWhatWouldPassIt(t *testing.T) {
	w := exampleWorld(t, settings("budget: {jobs-per-day: 12}\n"))
	w.openWith(examples.PullRequest())
	w.reply(w.comment("visitor", "/sweep heron-fp4-gb200-dynamo-sglang heron-fp8-h200-vllm --seq-lens 8k1k"), "waits for approval")
	w.sweep("/sweep", fake.Outcome{})

	// The first approval was given without knowing of the budget.
	w.ask("/sweep approve 1", "Approved")
	w.botComment("<!-- sweepbot:comment-", "the last 24 hours to 16 jobs")
	w.ask("/sweep approve 1", "Approved")
	w.ok(w.hub.FinishRun(w.runs(2)[1].ID, fake.Outcome{}))
	w.ask("/sweep --force", "waits for approval")
	w.later(25 * time.Hour)
	w.ask("/sweep --force", "/actions/runs/")
}

func TestSweepsWaitInLine(t *testing.T) {
	w := exampleWorld(t, settings("budget: {active-sweeps: 1}\n"))
	var pulls []int
	var comments []int64
	for _, state := range []string{"0 of 10", "place 1 in line", "place 2 in line"} {
		w.open(fake.NewPullRequest{Head: fake.Change{Files: examples.PullRequest()}})
		pulls, comments = append(pulls, w.pull), append(comments, w.comment(fake.Maintainer, "/sweep"))
		w.reply(comments[len(comments)-1], state)
	}
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{}))
	w.reply(comments[2], "place 1 in line")
	w.contains(w.runs(2)[1].Title, fmt.Sprintf("pr%d-", pulls[1]))
	w.ask("/sweep cancel", "Cancelling")
	w.reply(comments[2], "did not start")
	w.expectTotals(2, 2)
}

func TestPlansLearnFromFinishedJobs(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.ask("/sweep plan "+forgottenKey, "About 3.3 GPU-hours")
	w.sweep("/sweep "+forgottenKey, fake.Outcome{Duration: func(fake.Job) time.Duration { return 2 * time.Hour }})
	w.contains(w.ask("/sweep plan --force "+forgottenKey, "About 20 GPU-hours").Body, "from the times of 5 finished jobs")
}

func TestCancelKeepsResultsAndRetryRunsTheRest(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.ask("/sweep cancel", "nothing to cancel")
	comment := w.comment(fake.Maintainer, "/sweep")
	run := w.runs(1)[0]
	w.ok(w.hub.FinishJobs(run.ID, 4, nil))
	w.ask("/sweep retry", "is still running")
	w.ask("/sweep cancel", "Cancelling [sweep 1]")
	w.contains(w.reply(comment, "was cancelled: 4 of 10 points").Body, "cancelled by maintainer", "/sweep retry 1")

	// A retry keeps its commit, whatever has been pushed.
	w.push(w.bumped(forgottenKey, "v3"))
	w.hub.LoseReply(fake.RouteRerun, 1, http.StatusBadGateway)
	w.ask("/sweep retry", run.Inputs["ref"][:7])
	w.attempt(run.ID, 2)
	w.ok(w.hub.FinishRun(run.ID, fake.Outcome{}))
	w.lacks(w.reply(comment, "finished: 10 of 10").Body, "laky", "cancelled")
	w.ask("/sweep retry", "nothing failed")
	w.contains(w.ask("/sweep status", "| Sweep |").Body, "(earlier)", "10 of 10")
	if sent := w.hub.State().Requests[fake.RouteRerun]; sent != 1 {
		t.Errorf("%d re-runs", sent)
	}
}

func TestRunThatIgnoresCancelIsForced(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	run := w.runs(1)[0].ID
	w.ok(w.hub.StartRun(run))
	w.ok(w.hub.IgnoreCancel(run))
	w.ask("/sweep cancel 1", "Cancelling")
	w.reply(comment, "is being cancelled")
	w.later(6 * time.Minute)
	w.cancelled(run)
}

func TestRetryLeavesWhatAnotherSweepMadeUpFor(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.sweep("/sweep", failing("h200"))
	w.contains(w.sweep("/sweep", fake.Outcome{}), "1 of 1 point measured, 9 reused")
	w.ask("/sweep retry 1", "other sweeps have run")
}

func TestRetriesRunByThemselvesAndMarkWhatIsFlaky(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep --retries 2")
	run := w.runs(1)[0].ID
	for attempt, broken := range []string{"conc=128", "h200", "h200"} {
		w.attempt(run, attempt+1)
		w.ok(w.hub.FinishRun(run, failing(broken)))
	}
	summary := w.reply(comment, "9 of 10 points measured, 1 job failed, 1 flaky").Body
	_, flaky, _ := strings.Cut(summary, "**Flaky")
	w.contains(flaky, "wren_1k1k")
	w.expectTotals(1, 1)
	if attempt := w.hub.State().Run(run).Attempt; attempt != 3 {
		t.Errorf("%d attempts", attempt)
	}
}

func TestRunThatHasFailedByTheFirstLookIsRetriedToo(t *testing.T) {
	for command, runs := range map[string]int{"/sweep --retries 1": 1, "/sweep --retries 1 --canary " + forgottenKey: 2} {
		t.Run(command, func(t *testing.T) {
			w := exampleWorld(t, nil)
			w.openWith(examples.PullRequest())
			w.hub.Before(fake.RouteGetRun, 1, func() { w.ok(w.hub.FinishRun(w.hub.State().Runs[0].ID, failing("wren"))) })
			comment := w.comment(fake.Maintainer, command)
			w.attempt(w.runs(1)[0].ID, 2)
			for i := range runs {
				w.ok(w.hub.FinishRun(w.runs(i + 1)[i].ID, fake.Outcome{}))
			}
			w.contains(w.reply(comment, "Sweep 1 finished").Body, "flaky")
		})
	}
}

func TestCanaryGatesEachKeyAndNoHardwareWaitsForAnother(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep --canary "+strings.Join(changedKeys, " "))
	w.reply(comment, "waiting for its canary")
	canaries := w.runs(2)
	names := func(runs ...fake.Run) []string {
		return slices.Compact(benchmarks(runs, func(e bench.Entry) string { return e.ExpName + " " + e.Runner }))
	}
	if got := names(canaries[1]); len(canaries) != 2 || !slices.Equal(got, []string{"heron_8k1k b200", "wren_1k1k b200"}) {
		t.Fatalf("%d canaries, the second of %v", len(canaries), got)
	}
	w.ok(w.hub.FinishRun(canaries[1].ID, failing("wren")))
	if rest := w.runs(3)[2]; len(rest.Plan.Benchmarks) != 3 || !slices.Equal(names(rest), []string{"heron_8k1k b200"}) {
		t.Errorf("the rest is %d jobs of %v", len(rest.Plan.Benchmarks), names(rest))
	}
	w.reply(comment, "The canary of "+forgottenKey+" gave no result")
	w.expectTotals(3, 1)

	// Once the canary passes on a retry, its key's rest runs too.
	w.ask("/sweep retry", "Retrying")
	w.attempt(canaries[1].ID, 2)
	w.ok(w.hub.FinishRun(canaries[1].ID, fake.Outcome{}))
	w.ok(w.hub.FinishRun(canaries[0].ID, fake.Outcome{}))
	for _, run := range w.runs(5)[2:] {
		w.ok(w.hub.FinishRun(run.ID, fake.Outcome{}))
	}
	w.reply(comment, "finished: 19 of 19 points measured")
}

func TestPushCancelsARunOnlyWhenAllThatIsLeftIsStale(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	run := w.runs(1)[0].ID
	w.ok(w.hub.AddLabel(w.pull, fake.Maintainer, "documentation"))
	w.comment(fake.Maintainer, "Thanks")
	w.push(map[string]string{"NOTES.md": "Unrelated\n"})
	w.push(map[string]string{exampleMaster: "not: [yaml\n"})
	w.push(w.bumped(forgottenKey, "v3"))
	if w.hub.State().Run(run).CancelRequests != 0 {
		t.Fatal("a run with points that hold was cancelled")
	}
	w.ok(w.hub.FinishJobs(run, 6, nil))
	w.push(w.bumped(forgottenKey, "v4"))
	w.cancelled(run)
	w.reply(comment, "changed all the points that it had left")
}

func TestPushOfAWriterCanStartASmokeSweep(t *testing.T) {
	w := exampleWorld(t, settings("on-push: /sweep --smoke\n"))
	w.open(fake.NewPullRequest{Author: "visitor", Head: fake.Change{Files: examples.PullRequest()}})
	w.expectTotals(0, 0)
	w.openWith(map[string]string{"NOTES.md": "Nothing to run\n"})
	w.push(examples.PullRequest())
	w.botComment("<!-- sweepbot:push-", "0 of 3 jobs")
	w.push(map[string]string{"NOTES.md": "The same points\n"})
	w.expectTotals(1, 1)
}

func TestWideSweepMakesFewWrites(t *testing.T) {
	w := wideWorld(t, 256)
	before := w.hub.State().Writes
	comment := w.comment(fake.Maintainer, "/sweep wide")
	w.ask("/sweep approve 1", "Approved")
	runs := w.runs(2) // So many jobs do not fit the inputs of one.
	for step := range 32 {
		run := runs[min(step/22, 1)].ID
		w.ok(w.hub.FinishJobs(run, 8, func(j fake.Job) bool { return strings.Contains(j.Name, "conc=100 ") }))
		looks := w.hub.State().Requests[fake.RouteListJobs]
		w.later(time.Duration(step+1) * 10 * time.Minute)
		w.wait("a look at the jobs", func(s fake.State) bool { return s.Requests[fake.RouteListJobs] > looks })
	}
	for _, run := range runs {
		w.ok(w.hub.FinishRun(run.ID, fake.Outcome{}))
	}
	w.reply(comment, "255 of 256 points measured")
	w.idle()
	if writes := w.hub.State().Writes - before; writes < 15 || writes > 30 {
		t.Errorf("%d writes", writes)
	}
}

func TestWaitingSweepIsWeighedAgainstWhatRanMeanwhile(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	whole, part := w.comment("visitor", "/sweep"), w.comment("visitor", "/sweep "+forgottenKey)
	w.reply(part, "waits for approval")
	w.sweep("/sweep "+forgottenKey, fake.Outcome{})
	w.ask("/sweep approve 2", "Approved")
	w.reply(part, "Other sweeps have run or are running all of it")
	w.ask("/sweep approve 1", "Approved")
	w.reply(whole, "It would repeat 5 points")
	w.expectTotals(1, 5)
	w.ask("/sweep approve 1", "Approved")
	w.runs(2)
}

func TestSweepInLineYieldsToAnOwnRun(t *testing.T) {
	w := exampleWorld(t, withOwnRuns(settings("budget: {active-sweeps: 1}\n")))
	w.open(fake.NewPullRequest{Head: fake.Change{Files: examples.PullRequest()}})
	w.ask("/sweep", "0 of 10")
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	w.reply(comment, "place 1 in line")
	w.ownRun(fake.OwnSweep{Pull: w.pull, Keys: changedKeys}, fake.Outcome{})
	w.botComment("<!-- sweepbot:run-", " finished: ")
	w.ok(w.hub.FinishRun(w.runs(2)[0].ID, fake.Outcome{}))
	w.reply(comment, "Other sweeps have run or are running all of it")
	w.expectTotals(2, 2)
}

func TestPointsLeftToASweepThatFailsAreNotTakenForMeasured(t *testing.T) {
	w := measuredWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.ask("/sweep "+forgottenKey, "0 of 5")
	w.contains(firstLine(w.sweep("/sweep", fake.Outcome{})), "⚠️", "5 expected from other sweeps")
	w.ok(w.hub.FinishRun(w.runs(2)[1].ID, failing("conc=128")))
	w.contains(firstLine(w.botComment("<!-- sweepbot:comment-", "4 reused, 1 expected from other sweeps").Body), "⚠️")
}

func TestJobsThatPassedInARunBeingCancelledDoNotRunAgain(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	run := w.runs(1)[0].ID
	w.ok(w.hub.FinishJobs(run, 6, nil))
	w.ok(w.hub.IgnoreCancel(run))
	w.push(w.bumped(forgottenKey, "v4"))
	w.reply(comment, "changed all the points")
	w.ask("/sweep", "0 of 5 jobs")
}

func TestDailyBudgetIsWaivedOnlyKnowingly(t *testing.T) {
	w := exampleWorld(t, settings("budget: {jobs-per-sweep: 6, jobs-per-day: 12}\n"))
	w.openWith(examples.PullRequest())
	large := w.comment(fake.Maintainer, "/sweep heron-fp8-h200-vllm")
	w.lacks(w.reply(large, "the budget for one sweep").Body, "24 hours")
	w.sweep("/sweep "+forgottenKey, failing("conc=8 "))
	w.ask("/sweep approve 1", "Approved")
	w.reply(large, "the last 24 hours to 15 jobs")

	must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: settings("budget: {jobs-per-dya: 1}\n")}))(w)
	w.ask("/sweep retry 2", "Retrying")
	w.botComment("<!-- sweepbot:comment-", "The budget is not known")
}

func TestRerunByHandOutranksACancellation(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	run := w.runs(1)[0].ID
	w.ok(w.hub.FinishJobs(run, 4, nil))
	w.ask("/sweep cancel", "Cancelling")
	w.reply(comment, "was cancelled: 4 of 10")
	w.ok(w.hub.RerunFailedJobs(run))
	w.reply(comment, "Sweep 1: 4 of 10 jobs done")
	w.ok(w.hub.FinishRun(run, fake.Outcome{}))
	w.reply(comment, "finished: 10 of 10")
}

func TestRunThatCannotBeReadIsCancelledAllTheSame(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	end := w.hub.Outage(fake.RouteListJobs, http.StatusInternalServerError)
	comment := w.comment(fake.Maintainer, "/sweep")
	run := w.runs(1)[0].ID
	w.ask("/sweep cancel", "Cancelling")
	w.wait("the cancellation", func(s fake.State) bool { return s.Run(run).Conclusion == fake.Cancelled })
	end()
	w.reply(comment, "was cancelled")
}
