package main

import (
	"bytes"
	"strings"
	"testing"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/testkit"
)

func converse(t *testing.T, o options, typed string, wantInOrder ...string) string {
	t.Helper()
	var out, logs bytes.Buffer
	if err := run(t.Context(), o, strings.NewReader(typed), &out, &logs); err != nil || logs.Len() > 0 {
		t.Fatalf("%v\n%s", err, &logs)
	}
	rest := out.String()
	for _, want := range wantInOrder {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		if !found {
			t.Fatalf("no %q in its place in:\n%s", want, &out)
		}
	}
	return out.String()
}

func TestExampleShowsTheMainJob(t *testing.T) {
	t.Parallel()
	converse(t, options{Fail: "h200"}, "hello\r\n\n/sweep\n/sweep retry\n/sweep changelog",
		"measurements are simulated", "Check perf-changelog", "failure", "wren-fp8-b200-sglang", "Type a comment",
		"stays quiet", "0 of 10 jobs done", "1 of 2 curves regressed", "9 of 10 points measured, 1 job failed", "/pages/sweep/", "throughput (tok/s/GPU)",
		"Retrying", "10 of 10 points measured, 1 flaky",
		"Updated `perf-changelog.yaml`", "Check perf-changelog", "success")
}

func TestExampleShowsTheWayToAPublishedResult(t *testing.T) {
	t.Parallel()
	converse(t, options{}, "/sweep changelog\n/sweep official\nuse\nbase\n/sweep changelog\npush\n/sweep ready\n/sweep official\nuse\nmerge\n",
		"Next, comment `/use 5", "Ready to merge", "Only the changelog conflicts", "Merged the base", "is outdated", "Not ready to merge",
		"Next, comment `/use 5", "Ready to merge", "which measured the head")
}

func TestExampleShowsHowACauseIsFound(t *testing.T) {
	t.Parallel()
	converse(t, options{}, "/sweep\n/sweep confirm\nslip\n/sweep bisect wren-fp8-mi355x-vllm-agentic\n",
		"1 of 2 curves regressed", "Confirmed for 1 curve", "one of them slows", "one of 6 candidates", "verifying the ends", "to r6 (#49)", "In question: 6 → ")
}

func TestExampleShowsThePipeline(t *testing.T) {
	t.Parallel()
	converse(t, options{Fail: "GB300", Slow: "GB200"}, "/sweep disagg\n/sweep retry --gpu GB300\n",
		"1 of 1 curve regressed", "GB200 passed, GB300 failed", "Retrying", "GB200 passed, GB300 passed")
}

func TestLocalCloneWithUncommittedChangesAndNoWorkflow(t *testing.T) {
	t.Parallel()
	files := examples.Base()
	delete(files, fake.WorkflowPath)
	r := testkit.NewRepo(t, files)
	r.Write(examples.PullRequest())
	converse(t, options{Repo: r.Dir, PR: 42}, "/sweep\n", "a stand-in", "pull request #42", "wren-fp8-b200-sglang", "test-config", "10 of 10 points measured")
}

func TestCloneWithRecipesInAFolder(t *testing.T) {
	t.Parallel()
	files := testkit.Recipes(t)
	r := testkit.NewRepo(t, files)
	r.Write(testkit.Edited(t, files, testkit.Swap(testkit.NvidiaMaster, "sglang:v1.4.0", "sglang:v1.5.0")))
	converse(t, options{Repo: r.Dir, PR: 42, Slow: "wren"}, "/sweep baseline\n/sweep\n/sweep changelog\nlabel\npush\nbase\n",
		"Check perf-changelog", "failure", "wren-fp8-h200-sglang", "The base commit is measured",
		"1 of 1 curve regressed", "5 of 5 points measured", "Check perf-changelog", "success",
		"adds the label", "6 of 6 points measured", "The repository's own run",
		"a new image for wren-fp8-h200-sglang", "6 of 6 points measured", "now conflicts")
}

func TestExamplePublishesTheAuthorisedRun(t *testing.T) {
	t.Parallel()
	converse(t, options{}, "use\nlabel\npush\nuse\nmerge\npush\n",
		"type label first", "adds the label full-sweep-fail-fast", "The repository's own run",
		"pushes a new image for heron-fp8-h200-vllm", "work through \"Run Sweep", "comments: /use 5", "which measured the head", "is merged")
}

func TestExamplePublishesOldResultsAfterAPush(t *testing.T) {
	t.Parallel()
	converse(t, options{}, "label\nuse\npush\nmerge\n", "comments: /use 5", "skips the benchmarks", "and not the head")
}

func TestExampleLosesResultsWithAWrongAuthorisation(t *testing.T) {
	t.Parallel()
	out := converse(t, options{}, "label\nlabel\n/reuse-sweep-run\n/use 7\nmerge\n", "and adds it again", "its ingest fails: there is no run 7")
	if strings.Contains(out, "stays quiet") {
		t.Errorf("an authorisation was taken for chatter:\n%s", out)
	}
}

func TestAMovedBaseStopsTheSweepAndTheMerge(t *testing.T) {
	t.Parallel()
	converse(t, options{}, "base\nbase\nlabel\nmerge\n", "#43 merges into main", "#42 now conflicts", "#44 merges into main", "No run starts", "GitHub refuses")
}

func TestACloneHasTheRulesThatItsFilesShow(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		files map[string]string
		typed string
		want  []string
	}{
		"August":            {fake.PublishingFiles(fake.AugustRules), "label\nuse\nmerge\n", []string{"comments: /reuse-sweep-run 5", "which measured the head"}},
		"August, with none": {fake.PublishingFiles(fake.AugustRules), "merge\n", []string{"the whole sweep again"}},
		"no gate": {
			map[string]string{fake.SweepWorkflowPath: fake.ExampleSweepWorkflow()}, "label\npush\nmerge\n",
			[]string{"adds the label that starts", "The repository's own run", "The head is now", "has no gate"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := testkit.NewRepo(t, testkit.With(examples.Base(), c.files))
			r.Write(examples.PullRequest())
			converse(t, options{Repo: r.Dir, PR: 42}, c.typed, c.want...)
		})
	}
}
