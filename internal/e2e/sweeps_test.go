package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/fake/bench"
	"sweepbot/internal/repo"
	"sweepbot/internal/testkit"
)

const exampleMaster = "configs/nvidia-master.yaml"

func TestForksAreCheckedButNotWrittenTo(t *testing.T) {
	w := exampleWorld(t, nil)
	check := w.open(fake.NewPullRequest{Author: "visitor", Fork: true, Head: fake.Change{Files: examples.PullRequest()}})
	w.concludes(check, fake.Failure, "wren-fp8-b200-sglang")
	w.contains(w.ask("/sweep", "waits for approval").Body, "comes from a fork")
	w.contains(w.ask("/sweep changelog", "Nothing was committed").Body, "bot check --fix --pr", "- wren-fp8-b200-sglang")
	w.expectTotals(0, 2)

	w.ok(w.hub.RerequestCheck(check.ID, fake.Maintainer))
	check = w.check(check)
	w.hub.RerequestSuite(check.HeadSHA, fake.Maintainer)
	w.concludes(w.check(check), fake.Failure)
}

func TestWhatIsNoCommandStartsNothing(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	for _, body := range []string{"> /sweep", "/sweeper", "```\n/sweep\n```"} {
		w.comment(fake.Maintainer, body)
	}
	w.ok(w.hub.EditComment(w.comment(fake.Maintainer, "Soon"), fake.Maintainer, "/sweep"))
	must(w.hub.Comment(w.hub.OpenIssue(fake.Maintainer), fake.Maintainer, "/sweep"))(w)
	w.ok(w.hub.AddLabel(w.pull, fake.Maintainer, "documentation"))
	// The help shows commands, and comes back to the bot as an event.
	w.ask("/sweep help", "/sweep heron-fp8-h200-vllm")
	w.expectTotals(0, 1)
}

func TestMistakeGetsTheCorrectedLine(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.ask("/sweep heron-fp8-h200-vlm --conc 128", "```\n/sweep heron-fp8-h200-vllm --conc 128\n```")
	w.ok(w.hub.ClosePullRequest(w.pull))
	w.ask("/sweep", "is closed")
	w.expectTotals(0, 2)
}

func TestLabelsStandForCommands(t *testing.T) {
	w := exampleWorld(t, map[string]string{repo.SettingsPath: "labels:\n  Smoke: /sweep --smoke\ninputs:\n  fail-fast: true\n"})
	w.openWith(examples.PullRequest())
	w.hub.SetPermission("triager", "triage")
	w.ok(w.hub.AddLabel(w.pull, "triager", "smoke"))
	w.botComment("<!-- sweepbot:label-", "write permission")
	w.ok(w.hub.RemoveLabel(w.pull, fake.Maintainer, "smoke"))
	w.ok(w.hub.AddLabel(w.pull, fake.Maintainer, "smoke"))
	if run := w.runs(1)[0]; len(run.Plan.Benchmarks) != 3 || run.Inputs["fail-fast"] != "true" {
		t.Errorf("%d jobs, inputs %v", len(run.Plan.Benchmarks), run.Inputs)
	}
	w.hub.Duplicate(w.hub.State().LastDelivery("pull_request", "labeled"))
	w.expectTotals(1, 2)
}

func TestStaleBranchRunsTheMergeAndOnlyItsOwnChange(t *testing.T) {
	w := exampleWorld(t, nil)
	master := examples.Base()[exampleMaster]
	w.openWith(map[string]string{exampleMaster: testkit.Replace(t, master, "heron-fp8-h200-vllm:", "conc-end: 64", "conc-end: 128")})
	moved := testkit.Replace(t, master, "wren-fp8-b200-sglang:", "v2.1.0", "v3")
	must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: map[string]string{exampleMaster: moved}}))(w)
	w.comment(fake.Maintainer, "/sweep")
	run := w.runs(1)[0]
	jobs := benchmarks([]fake.Run{run}, func(e bench.Entry) string { return fmt.Sprint(e.ExpName, " ", e.Conc) })
	if run.Branch != fake.DefaultBranch || run.Inputs["ref"] != w.head().MergeSHA || !slices.Equal(jobs, []string{"heron_1k1k 128"}) {
		t.Errorf("ran %v on %s at %s", jobs, run.Branch, run.Inputs["ref"])
	}
}

func TestMergeOfAnOlderHeadNeverRuns(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(map[string]string{"NOTES.md": "First\n"})
	w.ok(w.hub.HoldMerges(true))
	w.push(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	w.wait("a look at the old merge", func(s fake.State) bool { return s.Requests[fake.RouteGetCommit] > 0 })
	w.later(time.Minute) // Past the time that the bot waits for a merge.
	w.reply(comment, "/actions/runs/")
	if ref := w.runs(1)[0].Inputs["ref"]; ref != w.head().HeadSHA {
		t.Errorf("ran %s, want the head %s", ref, w.head().HeadSHA)
	}
}

func TestEditedWorkflowRunsOnItsOwnBranch(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(testkit.With(examples.PullRequest(), map[string]string{fake.WorkflowPath: examples.Base()[fake.WorkflowPath] + "# Edited\n"}))
	w.comment(fake.Maintainer, "/sweep")
	if run := w.runs(1)[0]; run.Branch != w.head().Branch || run.Inputs["ref"] != w.head().HeadSHA {
		t.Errorf("ran %s on %s", run.Inputs["ref"], run.Branch)
	}
}

func TestSummaryJudgesByResultsNotByConclusion(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(w *world, run int64) error
		want string
	}{
		"cancelled midway": {func(w *world, run int64) error {
			return errors.Join(w.hub.FinishJobs(run, 4, nil), w.hub.CancelRun(run))
		}, "4 of 10 points measured, 6 jobs cancelled"},
		"no aggregate": {func(w *world, run int64) error {
			return w.hub.FinishRun(run, fake.Outcome{NoAggregate: true})
		}, "10 of 10 points measured, 1 job failed"},
		"green with no artifacts": {func(w *world, run int64) error {
			return w.hub.FinishRun(run, fake.Outcome{Artifacts: []bench.Artifact{}})
		}, "❌ Sweep 1 ended with no results"},
		"expired": {func(w *world, run int64) error {
			w.hub.PauseWebhooks(true)
			defer w.hub.PauseWebhooks(false)
			w.hub.Before(fake.RouteListArtifacts, 1, func() { _ = w.hub.ExpireArtifacts(run) })
			return w.hub.FinishRun(run, fake.Outcome{})
		}, "it has expired"},
	} {
		t.Run(name, func(t *testing.T) {
			w := exampleWorld(t, nil)
			w.openWith(examples.PullRequest())
			comment := w.comment(fake.Maintainer, "/sweep")
			w.ok(c.end(w, w.runs(1)[0].ID))
			w.reply(comment, c.want)
		})
	}
}

func TestRerunReopensTheSummary(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	run := w.runs(1)[0].ID
	w.ok(w.hub.FinishRun(run, fake.Outcome{Fails: func(j fake.Job) bool { return strings.Contains(j.Name, "h200") }}))
	first := w.reply(comment, "9 of 10 points measured")
	w.ok(w.hub.DeleteComment(first.ID, fake.Maintainer))

	w.ok(w.hub.RerunFailedJobs(run))
	w.reply(comment, "9 of 10 jobs done")
	w.ok(w.hub.FinishRun(run, fake.Outcome{}))
	w.contains(w.reply(comment, "Sweep 1 finished: 10 of 10").Body, "attempt 2")
	w.expectTotals(1, 1)
}

func TestRunIsFollowedWithoutAnyEvent(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	w.reply(comment, "0 of 10")
	w.hub.DropWebhooks(true)
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{}))
	w.later(2 * time.Minute)
	w.reply(comment, "10 of 10 points measured")
}

// wideKey is a master file with a key named wide, which has this many jobs.
func wideKey(jobs int) map[string]string {
	var master strings.Builder
	master.WriteString("wide:\n  {image: i, model: m, model-prefix: m, precision: fp8, framework: vllm, runner: wide, multinode: false,\n")
	master.WriteString("  scenarios: {fixed-seq-len: [{isl: 1024, osl: 1024, search-space: [{tp: 8, conc-list: [")
	for conc := range jobs {
		fmt.Fprintf(&master, "%d, ", conc+1)
	}
	return map[string]string{"configs/wide-master.yaml": master.String() + "]}]}]}}\n"}
}

// wideWorld has a pull request on a repository with the wide key.
func wideWorld(t *testing.T, jobs int) *world {
	t.Helper()
	w := exampleWorld(t, wideKey(jobs))
	w.openWith(map[string]string{"NOTES.md": "Wide\n"})
	return w
}

func TestProgressIsWrittenInSteps(t *testing.T) {
	w := wideWorld(t, 45)
	comment := w.comment(fake.Maintainer, "/sweep wide")
	w.reply(comment, "0 of 45")
	run := w.runs(1)[0].ID
	for range 45 {
		before := w.hub.State().Requests[fake.RouteListJobs]
		w.ok(w.hub.FinishJobs(run, 1, nil))
		w.wait("a look at the jobs", func(s fake.State) bool { return s.Requests[fake.RouteListJobs] > before })
	}
	w.ok(w.hub.FinishRun(run, fake.Outcome{}))
	if edits := w.reply(comment, "45 of 45 points measured").Edits; edits < 5 || edits > 22 {
		t.Errorf("%d edits", edits)
	}
}

func TestLargeRunIsPagedAndNotReadForEachJob(t *testing.T) {
	w := wideWorld(t, 120)
	comment := w.comment(fake.Maintainer, "/sweep wide")
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{}))
	w.reply(comment, "120 of 120 points measured")
	if reads := w.hub.State().Requests[fake.RouteGetRun]; reads > 8 {
		t.Errorf("the run was read %d times", reads)
	}
}

func TestResultsOutlastPassingErrors(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	w.reply(comment, "0 of 10")
	w.hub.Fail(fake.RouteDownloadArtifact, 8*readTries, http.StatusBadGateway)
	w.hub.Fail(fake.RouteDownloadArtifact, 1, http.StatusTooManyRequests)
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{}))
	for tries := 1; tries <= 9; tries++ {
		w.wait("a download", func(s fake.State) bool { return s.Requests[fake.RouteDownloadArtifact] > (tries-1)*readTries })
		w.later(time.Duration(tries) * 20 * time.Minute)
	}
	w.reply(comment, "Sweep 1 finished: 10 of 10")
}

func TestMergeWithAnotherBaseNeverRuns(t *testing.T) {
	w := exampleWorld(t, nil)
	must(w.hub.MoveBranch("release", fake.Change{Files: map[string]string{"NOTES.md": "Release\n"}}))(w)
	w.openWith(examples.PullRequest())
	w.ok(w.hub.HoldMerges(true))
	w.ok(w.hub.ChangeBase(w.pull, "release"))
	w.comment(fake.Maintainer, "/sweep")
	stale := w.wait("a look at the old merge", func(s fake.State) bool { return s.Requests[fake.RouteGetCommit] > 0 }).PullRequest(w.pull).MergeSHA
	w.ok(w.hub.HoldMerges(false))
	if ref := w.runs(1)[0].Inputs["ref"]; ref == stale {
		t.Errorf("ran the merge with the old base, %s", ref)
	}
}
