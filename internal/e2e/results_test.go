package e2e

import (
	"fmt"
	"html"
	"net/http"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/report"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
	"sweepbot/internal/testkit"
)

var changedKeys = []string{"heron-fp8-h200-vllm", "heron-fp4-b200-sglang", forgottenKey}

// withOwnRuns adds a workflow by which the repository starts benchmarks itself.
func withOwnRuns(more map[string]string) map[string]string {
	return testkit.With(more, map[string]string{fake.SweepWorkflowPath: fake.ExampleSweepWorkflow()})
}

func (w *world) ownRun(spec fake.OwnSweep, outcome fake.Outcome) {
	w.Helper()
	w.ok(w.hub.FinishRun(must(w.hub.StartOwnSweep(spec))(w), outcome))
}

// measuredWorld has the results of a push to the default branch.
func measuredWorld(t *testing.T, more map[string]string) *world {
	t.Helper()
	w := exampleWorld(t, withOwnRuns(more))
	w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
	w.idle()
	return w
}

// exampleHolds is the best that the example pull request can get, since it adds a point.
const exampleHolds = "No slowdown found in 2 curves; no baseline for 1 more"

func firstLine(summary string) string { return strings.Split(summary, "\n")[1] }

func TestSummaryOpensWithTheVerdict(t *testing.T) {
	w := measuredWorld(t, nil)
	base := w.hub.State().Branches[fake.DefaultBranch]
	w.openWith(examples.PullRequest())
	summary := w.sweep("/sweep", slowed("wren", 0.85))
	w.contains(firstLine(summary), "🔻 1 of 2 curves regressed")
	unfolded, _, _ := strings.Cut(summary, "<details>")
	w.contains(unfolded, "Wren-30B", "**regressed**", "(default)", base[:7])
	w.contains(firstLine(w.sweep("/sweep --force", fake.Outcome{})), exampleHolds)
}

func TestEveryMeasurementIsStoredWithWhereItCameFrom(t *testing.T) {
	files := inferenceX(t, "2026-08")
	w := newWorld(t, fake.Options{Files: files})
	w.serve()
	w.openWith(map[string]string{"NOTES.md": "Stored\n"})
	comment := w.comment(fake.Maintainer, "/sweep dsr1-fp8-h200-trt dsr1-fp8-b200-dynamo-sglang dsv4-fp4-b200-vllm-agentic-mtp --evals")
	ran, runs := map[string]bool{}, map[string]bool{}
	for _, run := range w.runs(2) { // The agentic eval is a run of its own.
		w.ok(w.hub.FinishRun(run.ID, fake.Outcome{}))
	}
	w.reply(comment, " finished: ")
	w.stop()
	for _, run := range w.runs(2) {
		runs[fmt.Sprint(run.ID)] = true
		for _, job := range run.Jobs {
			ran[job.Node] = true
		}
	}
	db := must(store.Open(t.Context(), w.database))(t)
	defer db.Close()
	kinds := map[string]int{}
	w.ok(db.EachResult(t.Context(), fake.Repository, func(r store.Result) error {
		kinds[r.Key+" "+r.Task()]++
		if r.Task() == "" && (r.Node == "" || !ran[r.Node] || r.Labels["image"] == "") || r.Fingerprint == "" || r.Standing != results.Proposed ||
			r.Commit != w.head().HeadSHA || r.CommitTime.IsZero() || !runs[path.Base(r.URL)] {
			t.Errorf("%s on %q at %q: %+v", r.Row, r.Node, r.Fingerprint, r.Origin)
		}
		return nil
	}))
	if len(kinds) != 6 {
		t.Errorf("want the benchmarks and the evals of three keys, got %v", kinds)
	}
}

func TestBaselinesComeFromMergedCodeAlone(t *testing.T) {
	w := exampleWorld(t, withOwnRuns(nil))
	w.openWith(w.bumped(forgottenKey, "broken"))
	w.sweep("/sweep", slowed("wren", 2))
	w.push(examples.PullRequest())
	w.contains(firstLine(w.sweep("/sweep", fake.Outcome{})), "No baseline")
	first := w.pull

	// The first pull request is not merged, and then it is but only after this one's base.
	w.open(fake.NewPullRequest{Head: fake.Change{Files: map[string]string{"NOTES.md": "Second\n"}}})
	w.contains(firstLine(w.sweep("/sweep "+forgottenKey, fake.Outcome{})), "No baseline")
	merge := must(w.hub.Squash(first))(w)
	w.idle()

	// Twice the speed was measured on a head that was not the one merged.
	w.open(fake.NewPullRequest{Head: fake.Change{Files: map[string]string{"NOTES.md": "Third\n"}}})
	summary := w.sweep("/sweep "+forgottenKey, fake.Outcome{})
	w.contains(summary, "✅ Nothing got slower", merge[:7])
}

func TestResultsOfLaterCommitsAreNoBaseline(t *testing.T) {
	clock := newClock(-time.Hour)
	w := newWorld(t, fake.Options{Files: withOwnRuns(examples.Base()), Now: clock.now})
	w.serve()
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	run := w.runs(1)[0].ID
	clock.advance(time.Minute)
	must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: map[string]string{"NOTES.md": "Later\n"}}))(w)
	w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
	w.wait("the push's results", func(s fake.State) bool { return s.Requests[fake.RouteDownloadArtifact] > 0 })
	w.later(0)
	w.ok(w.hub.FinishRun(run, fake.Outcome{}))
	w.reply(comment, "No baseline to compare with. Sweep 1 finished")
}

func TestInstallingBringsInEarlierResultsAndReplaysNothing(t *testing.T) {
	clock := newClock(-time.Hour)
	w := newWorld(t, fake.Options{Files: withOwnRuns(examples.Base()), Uninstalled: true, Now: clock.now})
	w.ownRun(fake.OwnSweep{Scheduled: true, Keys: []string{"heron-fp4-b200-sglang"}}, fake.Outcome{})
	merged := must(w.hub.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Files: examples.PullRequest()}}))(w).Number
	w.ownRun(fake.OwnSweep{Pull: merged, Keys: []string{forgottenKey}}, fake.Outcome{})
	// Upstream merges on a run of an earlier head, once the changelog has been repaired.
	must(w.hub.Push(merged, fake.Change{Files: map[string]string{changelog: examples.PullRequest()[changelog] + entry(merged, forgottenKey)}}))(w)
	must(w.hub.Merge(merged))(w)
	w.pull = must(w.hub.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Files: map[string]string{"NOTES.md": "Open\n"}}}))(w).Number
	w.comment(fake.Maintainer, "/sweep "+forgottenKey)

	clock.advance(time.Hour)
	w.serve()
	w.idle()
	w.hub.Install()
	w.concludes(w.check(fake.CheckRun{}), fake.Success)
	w.idle()
	if comments := w.hub.State().BotComments(merged); len(comments) != 0 {
		t.Errorf("the merged pull request got %+v", comments)
	}
	w.expectTotals(2, 0)
	w.contains(firstLine(w.sweep("/sweep heron-fp4-b200-sglang "+forgottenKey, slowed("", 0.8))),
		"1 of 2 curves regressed", "could not tell for 1 more") // The merge has changed heron's image since it was measured.
}

func TestBaselineCommandGivesEarlierSweepsTheirVerdict(t *testing.T) {
	w := exampleWorld(t, nil)
	base := w.hub.State().Branches[fake.DefaultBranch]
	w.openWith(examples.PullRequest())
	first := w.comment(fake.Maintainer, "/sweep")
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, slowed("wren", 0.8)))
	w.reply(first, "/sweep baseline")
	w.contains(w.ask("/sweep plan baseline", "Plan: 9 jobs").Body, "Left out 1 point that the base commit does not have")
	w.contains(w.sweep("/sweep baseline", fake.Outcome{}), "The base commit is measured")
	if run := w.runs(2)[1]; run.Inputs["ref"] != base || len(run.Plan.Benchmarks) != 9 || run.Plan.Benchmarks[0].Entry.Image != "registry.example.com/sglang:v2.1.0" {
		t.Errorf("ran %d jobs of %s", len(run.Plan.Benchmarks), run.Inputs["ref"])
	}
	w.reply(first, "1 of 2 curves regressed")
	w.ask("/sweep baseline", "Nothing was started")
}

func TestResultsOutlastWhatLeavesTheirFingerprints(t *testing.T) {
	w := measuredWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.sweep("/sweep", slowed("heron_8k1k", 0.8))
	w.moveMain(map[string]string{library: examples.Base()[library] + "# A remark.\nunused() { export TUNED=1; }\n"})
	for _, move := range []func(int) (string, error){w.hub.UpdateBranch, w.hub.Rebase} {
		must(move(w.pull))(w)
		w.check(fake.CheckRun{})
	}
	w.push(map[string]string{changelog: examples.PullRequest()[changelog] + entry(w.pull, forgottenKey)})
	w.contains(w.ask("/sweep", "Nothing was started").Body, "10 points: measured in [sweep 1]", "saves about")

	w.push(w.bumped(forgottenKey, "v2.3.0"))
	summary := w.sweep("/sweep", fake.Outcome{})
	// The regression is in points that this sweep did not run.
	w.contains(firstLine(summary), "regressed", "5 of 5 points measured, 5 reused")
	w.contains(w.sweep("/sweep --force", fake.Outcome{}), exampleHolds, "10 of 10")
}

func TestResultsOfAShortenedRunCountForNothingElse(t *testing.T) {
	w := newWorld(t, fake.Options{Files: inferenceX(t, "2026-08")})
	w.serve()
	w.openWith(map[string]string{"NOTES.md": "Fast\n"})
	const command = "/sweep dsv4-fp4-b200-vllm-agentic-mtp --smoke"
	w.sweep(command+" --agentx-fast", fake.Outcome{})
	w.lacks(w.sweep(command, fake.Outcome{}), "reused")
	w.ask(command, "Nothing was started")
}

func (w *world) sweepCheck(title string) (check fake.CheckRun) {
	w.Helper()
	w.wait("a sweep check with "+title, func(s fake.State) bool {
		check = s.Check(s.PullRequest(w.pull).HeadSHA, report.SweepCheckName)
		return strings.Contains(check.Title, title)
	})
	return check
}

func TestSweepCheckFollowsTheResults(t *testing.T) {
	w := measuredWorld(t, settings("sweep-check: {enabled: true}\n"))
	w.openWith(map[string]string{"NOTES.md": "Nothing\n"})
	w.concludes(w.sweepCheck("No benchmark is affected"), fake.Success)
	w.push(examples.PullRequest())
	check := w.sweepCheck("No result for 10 of 10")
	w.concludes(check, fake.Failure, "1k1k TP4 conc 128")

	w.ok(w.hub.ClickButton(check.ID, fake.Maintainer, "run"))
	w.concludes(w.sweepCheck("Waiting for 10 of 10"), "")
	run := w.runs(2)[1].ID
	w.ok(w.hub.FinishRun(run, failing("h200")))
	w.ok(w.hub.ClickButton(w.sweepCheck("No result for 1 of 10").ID, fake.Maintainer, "retry"))
	w.attempt(run, 2)
	w.ok(w.hub.FinishRun(run, fake.Outcome{}))
	w.concludes(w.sweepCheck(exampleHolds), fake.Success)

	w.push(map[string]string{"NOTES.md": "Still holds\n"})
	w.concludes(w.sweepCheck("10 points measured"), fake.Success)
	queued := must(w.hub.EnqueueMerge(w.pull))(w)
	state := w.wait("the merge queue's check", func(s fake.State) bool { return s.Check(queued, report.SweepCheckName).Conclusion != "" })
	w.concludes(state.Check(queued, report.SweepCheckName), fake.Success)
	w.push(w.bumped(forgottenKey, "v3"))
	w.concludes(w.sweepCheck("No result for 5 of 10"), fake.Failure)
}

func TestRegressionFailsTheSweepCheckWhereThatIsSet(t *testing.T) {
	for weight, conclusion := range map[string]string{"warning": fake.Success, "failure": fake.Failure} {
		t.Run(weight, func(t *testing.T) {
			w := measuredWorld(t, settings("sweep-check: {enabled: true, regressions: "+weight+"}\n"))
			w.openWith(examples.PullRequest())
			w.ownRun(fake.OwnSweep{Pull: w.pull, Keys: changedKeys}, slowed("wren", 0.8))
			w.concludes(w.sweepCheck("regressed"), conclusion)
		})
	}
}

func TestOnlyALongSweepNotifiesItsAsker(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.sweep("/sweep --smoke", fake.Outcome{})
	comment := w.comment(fake.Maintainer, "/sweep")
	w.reply(comment, "0 of 7")
	w.later(time.Hour)
	w.ok(w.hub.FinishRun(w.runs(2)[1].ID, fake.Outcome{}))
	w.contains(w.botComment("<!-- sweepbot:notice-", "@"+fake.Maintainer).Body, "Sweep 2 finished: 7 of 7", "#issuecomment-")
	w.hub.Duplicate(w.hub.State().LastDelivery("workflow_run", "completed"))
	w.expectTotals(2, 3)
}

func TestPagesOpenOnlyThroughTheirLinks(t *testing.T) {
	const public, hostile = "https://bot.example.com", "RuntimeError: <script>@octocat | ```"
	w := newWorld(t, fake.Options{Files: withOwnRuns(testkit.With(examples.Base(), settings("sweep-check: {enabled: true}\n"))), Private: true})
	w.config.PublicURL = public
	w.serve()
	w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
	w.idle()
	w.openWith(examples.PullRequest())
	outcome := slowed("wren", 0.8)
	outcome.Fails, outcome.Log = failing("h200").Fails, func(fake.Job) string { return hostile }
	summary := w.sweep("/sweep", outcome)
	path := regexp.MustCompile(`\(` + public + `(/pages/[^)]+)\)`).FindStringSubmatch(summary)[1]
	if details := w.sweepCheck("No result for 1 of").DetailsURL; details != public+path {
		t.Errorf("the check links to %q", details)
	}

	w.later(0) // A link outlasts a restart.
	_, page := w.get(w.address + path)
	w.contains(page, "regressed", "<svg", html.EscapeString(hostile), "1k1k TP4 conc 128")
	history := regexp.MustCompile(`href="[./]*(key/[^"]+` + forgottenKey + `)"`).FindStringSubmatch(page)[1]
	_, page = w.get(w.address + "/pages/" + html.UnescapeString(history))
	w.contains(page, w.hub.State().Branches[fake.DefaultBranch][:7])
	if status, _ := w.get(w.address + path[:strings.LastIndex(path, "/")+1] + strings.Repeat("0", 32)); status != http.StatusNotFound {
		t.Errorf("a guessed link gives %d", status)
	}
}
