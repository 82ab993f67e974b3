package main

import (
	"bytes"
	"strings"
	"testing"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/testkit"
)

func converse(t *testing.T, o options, typed string, wantInOrder ...string) {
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
}

func TestExampleShowsTheMainJob(t *testing.T) {
	t.Parallel()
	converse(t, options{Fail: "h200"}, "hello\r\n\n/sweep\n/sweep retry\n/sweep changelog",
		"measurements are simulated", "Check perf-changelog", "failure", "wren-fp8-b200-sglang", "Type a comment",
		"stays quiet", "0 of 10 jobs done", "1 of 2 curves regressed", "9 of 10 points measured, 1 job failed", "/pages/sweep/", "throughput (tok/s/GPU)",
		"Retrying", "10 of 10 points measured, 1 flaky",
		"Updated `perf-changelog.yaml`", "Check perf-changelog", "success")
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
	converse(t, options{Repo: r.Dir, PR: 42, Slow: "wren"}, "/sweep baseline\n/sweep\n/sweep changelog\nlabel\n",
		"Check perf-changelog", "failure", "wren-fp8-h200-sglang", "The base commit is measured",
		"1 of 1 curve regressed", "5 of 5 points measured", "Check perf-changelog", "success",
		"adds the label", "6 of 6 points measured", "The repository's own run")
}
